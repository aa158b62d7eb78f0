/* The sections of DWARF that names come from, and what all readers of their bytes need. */
#pragma once

#include "binary/elf_symbols.h"

enum pu_dwarf_section {
	PU_DWARF_INFO,
	PU_DWARF_ABBREV,
	PU_DWARF_STR,
	PU_DWARF_STR_OFFSETS,
	PU_DWARF_LINE_STR,
	PU_DWARF_ADDR,
	PU_DWARF_RANGES,
	PU_DWARF_RNGLISTS,
	PU_DWARF_LINE, /* Last, as it is loaded only for lines. */
	PU_DWARF_SECTION_COUNT,
};

enum { PU_SECTION_NAME_SIZE = 24 };

/* The last is ".shstrtab", so that the whole array can serve as that section. */
extern const char pu_dwarf_section_names[PU_DWARF_SECTION_COUNT + 1][PU_SECTION_NAME_SIZE];

struct pu_dwarf_sections {
	struct pu_cursor of[PU_DWARF_SECTION_COUNT];
};

/* `suffix` is "" or ".dwo". Sections that the file lacks are left empty. */
struct pu_dwarf_sections pu_dwarf_sections_of(struct pu_elf *elf, const char *suffix,
					      bool with_lines);

/* Steps over the next unit of a section. Yields what follows its length, and its offsets' size. */
struct pu_cursor pu_dwarf_next_unit(struct pu_cursor *section, unsigned *offset_size);

/* NULL unless a whole string is there. */
const char *pu_dwarf_string(struct pu_cursor strings, uint64_t offset);

/*
 * Whether a range is one of real code. Linkers leave the DWARF of a function that they discard, and
 * put it at address 0, 1 or -1, where it may overlap others.
 */
bool pu_dwarf_has_code(const struct pu_elf *elf, uint64_t start, uint64_t end);
