#include "symbol/line_table.h"

#include <dwarf.h>

struct reader {
	struct pu_line_table *table;
	const struct pu_dwarf_sections *sections;
	const struct pu_elf *elf;
	struct pu_cursor header, program;
	unsigned version, offset_size;
	uint8_t instruction_size, line_range, opcode_base;
	int line_base;
	const uint8_t *operand_counts; /* Of each standard opcode, from 1. */
	struct pu_line_row row;
};

static const struct pu_line_row first_row = { .file = 1, .line = 1 };

/* ---- The header ---- */

static bool read_parameters(struct reader *reader)
{
	struct pu_cursor *header = &reader->header, *program = &reader->program;

	reader->version = pu_cursor_u16(program);
	pu_cursor_take(program, reader->version >= 5 ? 2 : 0); /* Address and segment sizes. */
	*header = pu_cursor_split(program, pu_cursor_uint(program, reader->offset_size));
	reader->instruction_size = pu_cursor_u8(header);
	pu_cursor_take(header, reader->version >= 4 ? 2 : 1); /* VLIW's, and default_is_stmt. */
	reader->line_base = pu_cursor_int(header, 1);
	reader->line_range = pu_cursor_u8(header);
	reader->opcode_base = pu_cursor_u8(header);
	reader->operand_counts = pu_cursor_take(header, (uint64_t)reader->opcode_base - 1);
	return !header->failed && reader->version >= 2 && reader->version <= 5 &&
	       reader->line_range;
}

/* Before version 5, both lists count from 1 and end with an empty name. */
static bool read_old_list(struct reader *reader, struct pu_source_files *list, bool are_files)
{
	struct pu_source_file entry = {};

	do {
		if (!pu_array_push(list, entry))
			return false;
		entry.name = pu_cursor_string(&reader->header);
		if (are_files && entry.name[0]) {
			entry.folder = pu_cursor_uleb(&reader->header);
			pu_cursor_uleb(&reader->header); /* The time. */
			pu_cursor_uleb(&reader->header); /* The size. */
		}
	} while (entry.name[0]);
	return true;
}

/* Yields text or a number. Every form takes a byte at least. */
static const char *read_form(struct reader *reader, uint64_t form, uint64_t *number)
{
	struct pu_cursor *header = &reader->header;

	switch (form) {
	case DW_FORM_string:
		return pu_cursor_string(header);
	case DW_FORM_strp:
	case DW_FORM_line_strp:
		return pu_dwarf_string(
			reader->sections
				->of[form == DW_FORM_strp ? PU_DWARF_STR : PU_DWARF_LINE_STR],
			pu_cursor_uint(header, reader->offset_size));
	case DW_FORM_udata:
		*number = pu_cursor_uleb(header);
		break;
	case DW_FORM_data1:
	case DW_FORM_data2:
		*number = pu_cursor_uint(header, form == DW_FORM_data1 ? 1 : 2);
		break;
	case DW_FORM_data4:
	case DW_FORM_data8:
		*number = pu_cursor_uint(header, form == DW_FORM_data4 ? 4 : 8);
		break;
	case DW_FORM_data16:
		pu_cursor_take(header, 16);
		break;
	case DW_FORM_block:
		pu_cursor_take(header, pu_cursor_uleb(header));
		break;
	default:
		pu_cursor_fail(header);
	}
	return nullptr;
}

static struct pu_source_file read_entry(struct reader *reader, struct pu_cursor format,
					unsigned field_count)
{
	struct pu_source_file entry = {};

	for (unsigned i = 0; i < field_count; i++) {
		uint64_t content = pu_cursor_uleb(&format), number = 0;
		const char *text = read_form(reader, pu_cursor_uleb(&format), &number);

		if (content == DW_LNCT_path)
			entry.name = text;
		else if (content == DW_LNCT_directory_index)
			entry.folder = number;
	}
	return entry;
}

static bool read_list(struct reader *reader, struct pu_source_files *list, bool are_files)
{
	struct pu_cursor *header = &reader->header, format;
	unsigned field_count;

	if (reader->version < 5)
		return read_old_list(reader, list, are_files);
	field_count = pu_cursor_u8(header);
	format = *header;
	for (unsigned i = 0; i < 2 * field_count; i++)
		pu_cursor_uleb(header);
	for (uint64_t left = pu_cursor_uleb(header); left && field_count; left--) {
		struct pu_source_file entry = read_entry(reader, format, field_count);

		if (header->failed)
			break;
		if (!pu_array_push(list, entry))
			return false;
	}
	return true;
}

/* ---- The program ---- */

static size_t sequence_start(const struct pu_line_table *table, size_t sequence)
{
	return sequence ? table->sequence_ends.items[sequence - 1] : 0;
}

/* Of the rows at one address only the last counts, and optimised code has many. */
static bool add_row(struct pu_line_table *table, struct pu_line_row row)
{
	if (table->rows.count > sequence_start(table, table->sequence_ends.count)) {
		const struct pu_line_row *last = &table->rows.items[table->rows.count - 1];

		if (last->line == row.line && last->file == row.file)
			return true;
		table->rows.count -= last->vaddr == row.vaddr;
	}
	return pu_array_push(&table->rows, row);
}

static bool end_sequence(struct reader *reader)
{
	struct pu_line_table *table = reader->table;
	struct pu_range range = { .end = reader->row.vaddr, .value = table->sequence_ends.count };
	size_t first = sequence_start(table, range.value);

	reader->row = first_row;
	if (table->rows.count > first)
		range.start = table->rows.items[first].vaddr;
	if (pu_dwarf_has_code(reader->elf, range.start, range.end))
		return pu_array_push(&table->sequence_ends, table->rows.count) &&
		       pu_array_push(&table->sequences.ranges, range);
	table->rows.count = first;
	return true;
}

static bool run_extended(struct reader *reader)
{
	struct pu_cursor operation =
		pu_cursor_split(&reader->program, pu_cursor_uleb(&reader->program));
	uint8_t opcode = pu_cursor_u8(&operation);

	if (opcode == DW_LNE_set_address)
		reader->row.vaddr = pu_cursor_uint(&operation, reader->elf->word_size);
	return opcode != DW_LNE_end_sequence || end_sequence(reader);
}

static void advance(struct reader *reader, uint64_t instructions)
{
	reader->row.vaddr += instructions * reader->instruction_size;
}

/* False if memory has run out. */
static bool run(struct reader *reader, uint8_t opcode)
{
	struct pu_cursor *program = &reader->program;

	if (opcode >= reader->opcode_base) {
		opcode -= reader->opcode_base;
		advance(reader, opcode / reader->line_range);
		reader->row.line += reader->line_base + opcode % reader->line_range;
		return add_row(reader->table, reader->row);
	}
	switch (opcode) {
	case 0:
		return run_extended(reader);
	case DW_LNS_copy:
		return add_row(reader->table, reader->row);
	case DW_LNS_advance_pc:
		advance(reader, pu_cursor_uleb(program));
		break;
	case DW_LNS_const_add_pc:
		advance(reader, (UINT8_MAX - reader->opcode_base) / reader->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		reader->row.vaddr += pu_cursor_u16(program);
		break;
	case DW_LNS_advance_line:
		reader->row.line += (uint32_t)pu_cursor_sleb(program);
		break;
	case DW_LNS_set_file:
		reader->row.file = pu_cursor_uleb(program);
		break;
	default:
		for (unsigned i = 0; i < reader->operand_counts[opcode - 1]; i++)
			pu_cursor_uleb(program);
	}
	return true;
}

enum pu_status pu_line_table_read(struct pu_line_table *table,
				  const struct pu_dwarf_sections *sections, uint64_t offset,
				  const struct pu_elf *elf)
{
	struct reader reader = { table, sections, elf, .row = first_row };
	struct pu_cursor section = sections->of[PU_DWARF_LINE];
	bool has_memory;

	pu_cursor_take(&section, offset);
	reader.program = pu_dwarf_next_unit(&section, &reader.offset_size);
	if (!read_parameters(&reader))
		return PU_ERR_MALFORMED;
	has_memory = read_list(&reader, &table->folders, false) &&
		     read_list(&reader, &table->files, true);
	while (has_memory && reader.program.left)
		has_memory = run(&reader, pu_cursor_u8(&reader.program));
	pu_range_map_finish(&table->sequences);
	if (!has_memory)
		return PU_ERR_NOMEM;
	return reader.header.failed || reader.program.failed ? PU_ERR_MALFORMED : PU_OK;
}

void pu_line_table_free(struct pu_line_table *table)
{
	pu_array_free(&table->folders);
	pu_array_free(&table->files);
	pu_array_free(&table->rows);
	pu_array_free(&table->sequence_ends);
	pu_array_free(&table->sequences.ranges);
}

const struct pu_line_row *pu_line_table_find(const struct pu_line_table *table, uint64_t vaddr)
{
	size_t first, before;
	uint64_t sequence;

	if (!pu_range_map_find(&table->sequences, vaddr, &sequence))
		return nullptr;
	first = sequence_start(table, sequence);
	before = pu_count_at_most(table->rows.items + first,
				  table->sequence_ends.items[sequence] - first,
				  sizeof(*table->rows.items), vaddr);
	return before ? &table->rows.items[first + before - 1] : nullptr;
}
