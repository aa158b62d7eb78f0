#include "symbol/lines.h"

#include <dwarf.h>

static bool number_of(Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
	Dwarf_Attribute attribute;

	return !dwarf_formudata(dwarf_attr(die, name, &attribute), number);
}

static struct pu_line_table *table_of(struct pu_unit *unit)
{
	enum pu_status status = PU_OK;
	Dwarf_Word offset;

	if (!unit->has_read_lines && number_of(&unit->root, DW_AT_stmt_list, &offset))
		status = pu_line_table_read(&unit->lines, &unit->file->sections, offset,
					    unit->file->owner->elf);
	unit->has_read_lines = true;
	if (status == PU_ERR_NOMEM)
		pu_out_of_memory(unit->context);
	else if (status != PU_OK)
		pu_unit_report_damage(unit);
	return &unit->lines;
}

static const char *in_folder(struct pu_unit *unit, const char *folder, const char *path)
{
	char *joined;

	if (!path || path[0] == '/' || !folder || !folder[0])
		return path;
	joined = pu_arena_alloc(&unit->arena, strlen(folder) + strlen(path) + 2);
	if (!joined)
		return pu_out_of_memory(unit->context);
	stpcpy(stpcpy(stpcpy(joined, folder), "/"), path);
	return joined;
}

static const char *source_path(struct pu_unit *unit, uint64_t index)
{
	struct pu_line_table *table = table_of(unit);
	struct pu_source_file *file;
	const char *folder = nullptr;

	if (index >= table->files.count)
		return nullptr;
	file = &table->files.items[index];
	if (file->path)
		return file->path;
	if (file->folder && file->folder < table->folders.count)
		folder = table->folders.items[file->folder].name;
	file->path = in_folder(unit, pu_unit_text(unit, &unit->root, DW_AT_comp_dir),
			       in_folder(unit, folder, file->name));
	return file->path;
}

void pu_unit_line_of_address(struct pu_unit *unit, uint64_t vaddr, struct pu_scope *scope)
{
	const struct pu_line_row *row = pu_line_table_find(table_of(unit), vaddr);

	if (!row)
		return;
	scope->file = source_path(unit, row->file);
	scope->line = row->line;
}

void pu_unit_line_of_call(struct pu_unit *unit, const struct pu_inlined_call *call,
			  struct pu_scope *caller)
{
	Dwarf_Word number;
	Dwarf_Die die;

	if (!dwarf_offdie(unit->entries->dwarf, call->offset, &die))
		return;
	if (number_of(&die, DW_AT_call_line, &number))
		caller->line = number;
	if (number_of(&die, DW_AT_call_file, &number))
		caller->file = source_path(unit, number);
}
