#include "symbol/sections.h"

#include <stdio.h>

const char pu_dwarf_section_names[PU_DWARF_SECTION_COUNT + 1][PU_SECTION_NAME_SIZE] = {
	[PU_DWARF_INFO] = ".debug_info",	 [PU_DWARF_ABBREV] = ".debug_abbrev",
	[PU_DWARF_STR] = ".debug_str",		 [PU_DWARF_STR_OFFSETS] = ".debug_str_offsets",
	[PU_DWARF_LINE_STR] = ".debug_line_str", [PU_DWARF_ADDR] = ".debug_addr",
	[PU_DWARF_RANGES] = ".debug_ranges",	 [PU_DWARF_RNGLISTS] = ".debug_rnglists",
	[PU_DWARF_LINE] = ".debug_line",	 [PU_DWARF_SECTION_COUNT] = ".shstrtab",
};

static void end_at_nul(struct pu_cursor *strings)
{
	while (strings->left && strings->next[strings->left - 1])
		strings->left--;
}

struct pu_dwarf_sections pu_dwarf_sections_of(struct pu_elf *elf, const char *suffix,
					      bool with_lines)
{
	struct pu_dwarf_sections sections = {};

	for (size_t i = 0; i < (with_lines ? PU_DWARF_SECTION_COUNT : PU_DWARF_LINE); i++) {
		char name[2 * PU_SECTION_NAME_SIZE];

		snprintf(name, sizeof(name), "%.*s%s", PU_SECTION_NAME_SIZE,
			 pu_dwarf_section_names[i], suffix);
		sections.of[i] = pu_elf_section_cursor(elf, name);
	}
	end_at_nul(&sections.of[PU_DWARF_STR]);
	end_at_nul(&sections.of[PU_DWARF_LINE_STR]);
	return sections;
}

struct pu_cursor pu_dwarf_next_unit(struct pu_cursor *section, unsigned *offset_size)
{
	uint64_t length = pu_cursor_u32(section);

	*offset_size = length == UINT32_MAX ? 8 : 4;
	return pu_cursor_split(section, *offset_size == 8 ? pu_cursor_u64(section) : length);
}

const char *pu_dwarf_string(struct pu_cursor strings, uint64_t offset)
{
	const char *text;

	pu_cursor_take(&strings, offset);
	text = pu_cursor_string(&strings);
	return strings.failed ? nullptr : text;
}

bool pu_dwarf_has_code(const struct pu_elf *elf, uint64_t start, uint64_t end)
{
	if (start <= 1 || start >= end)
		return false;
	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct pu_segment *segment = &elf->segments[i];

		if (segment->type == PT_LOAD && segment->flags & PF_X && start >= segment->vaddr &&
		    end - segment->vaddr <= segment->file_size)
			return true;
	}
	return false;
}
