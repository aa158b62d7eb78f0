/*
 * libdw, shown only the bytes that we choose. Given a real file it would inflate every section, set
 * up every unit before the one that is wanted, and open any path that the file names. Given a view
 * of one unit it does none of that, and units can be read by different threads at once.
 */
#pragma once

#include "symbol/sections.h"

#include <elfutils/libdw.h>

/* One thread at a time. All zeros is a closed view. It must not move while open. */
struct pu_dwarf_view {
	Dwarf *dwarf;
	Elf *elf;
	struct pu_view_image {
		Elf64_Ehdr header;
		Elf64_Shdr sections[1 + PU_COUNT(pu_dwarf_section_names)];
		char names[sizeof(pu_dwarf_section_names)];
	} image;
	struct pu_cursor info;
};

/* False if memory has run out. Close the view either way. .debug_info must not be empty. */
[[nodiscard]] bool pu_dwarf_view_open(struct pu_dwarf_view *view,
				      const struct pu_dwarf_sections *sections);
void pu_dwarf_view_close(struct pu_dwarf_view *view);

/* Calls a function that uses views. False if libdw ran out of memory, at which it would exit. */
[[nodiscard]] bool pu_dwarf_view_guard(void (*function)(void *data), void *data);

/* The bytes from a place in .debug_info, such as an attribute's value, to the end of the view. */
struct pu_cursor pu_dwarf_view_bytes_at(const struct pu_dwarf_view *view, const void *place);
