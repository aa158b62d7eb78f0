#include "symbol/lines.h"

#include <dwarf.h>

/* libdw puts a file's folder before its name, but that folder may itself be relative. */
static const char *whole_path(struct pu_unit *unit, const char *path)
{
	const char *folder = pu_unit_text(unit, &unit->root, DW_AT_comp_dir);
	size_t length = folder ? strlen(folder) : 0;
	char *whole;

	if (path[0] == '/' || !length || (!strncmp(path, folder, length) && path[length] == '/'))
		return path;
	whole = pu_arena_alloc(&unit->arena, length + strlen(path) + 2);
	if (!whole)
		return pu_out_of_memory(unit->context);
	stpcpy(stpcpy(stpcpy(whole, folder), "/"), path);
	return whole;
}

static const char *source_path(struct pu_unit *unit, const char *path)
{
	const char *whole;

	if (!path)
		return NULL;
	whole = pu_map_get_pointer(&unit->paths, (uintptr_t)path, 0);
	if (whole)
		return whole;
	whole = whole_path(unit, path);
	if (whole && !pu_map_put_pointer(&unit->paths, (uintptr_t)path, 0, whole))
		return pu_out_of_memory(unit->context);
	return whole;
}

void pu_unit_line_of_address(struct pu_unit *unit, uint64_t vaddr, struct pu_scope *scope)
{
	Dwarf_Line *row = dwarf_getsrc_die(&unit->root, vaddr);
	int line;

	if (dwarf_lineno(row, &line))
		return;
	scope->file = source_path(unit, dwarf_linesrc(row, NULL, NULL));
	scope->line = line;
}

void pu_unit_line_of_call(struct pu_unit *unit, const struct pu_inlined_call *call,
			  struct pu_scope *caller)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word number;
	Dwarf_Die die;

	if (!dwarf_offdie(unit->entries->dwarf, call->offset, &die))
		return;
	if (!dwarf_formudata(dwarf_attr(&die, DW_AT_call_line, &attribute), &number))
		caller->line = number;
	if (!dwarf_formudata(dwarf_attr(&die, DW_AT_call_file, &attribute), &number) &&
	    !dwarf_getsrcfiles(&unit->root, &files, NULL))
		caller->file = source_path(unit, dwarf_filesrc(files, number, NULL, NULL));
}
