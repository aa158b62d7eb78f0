/*
 * libdw, shown only the bytes that we choose. Given a real file it would inflate every section, set
 * up every unit before the one that is wanted, and open any path that the file names. Given a view
 * of one unit it does none of that, and units can be read by different threads at once.
 */
#pragma once

#include "binary/elf_symbols.h"

#include <elfutils/libdw.h>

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

struct pu_dwarf_sections {
	struct pu_cursor of[PU_DWARF_SECTION_COUNT];
};

/* One thread at a time. All zeros is a closed view. It must not move while open. */
struct pu_view {
	Dwarf *dwarf;
	Elf *elf;
	struct pu_empty_elf {
		Elf64_Ehdr header;
		Elf64_Shdr null_section;
	} image;
	struct pu_cursor info;
};

/* `suffix` is "" or ".dwo". Sections that the file lacks are left empty. */
struct pu_dwarf_sections pu_dwarf_sections_of(struct pu_elf *elf, const char *suffix,
					      bool with_lines);

/* False if memory has run out. Close the view either way. .debug_info must not be empty. */
PU_MUST_CHECK bool pu_view_open(struct pu_view *view, const struct pu_dwarf_sections *sections);
void pu_view_close(struct pu_view *view);

/* Calls a function that uses views. False if libdw ran out of memory, which would end the process.
 */
PU_MUST_CHECK bool pu_view_guard(void (*function)(void *data), void *data);

/* The bytes from a place in .debug_info, such as an attribute's value, to the end of the view. */
struct pu_cursor pu_view_bytes_at(const struct pu_view *view, const void *place);

/* Steps over the next unit of a section. Yields what follows its length, and its offsets' size. */
struct pu_cursor pu_dwarf_next_unit(struct pu_cursor *section, unsigned *offset_size);
