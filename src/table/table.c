#include "table/table.h"

#include "base/map.h"
#include "base/once.h"
#include "table/program.h"

enum { EH_FRAME, DEBUG_FRAME, DEBUG_FILE };

/* Every table has these, for when it has run out of step numbers. */
enum { FULL_STEP, FULL_SIGNAL_STEP, NO_TABLE_STEP, DAMAGED_STEP, ROOT_STEP, FIXED_STEPS };

struct section {
	struct pu_cfi cfi;
	struct pu_once loaded;
	_Atomic(const struct pu_compact_rows *) *rows; /* For each FDE; NULL until compiled. */
};

struct pu_table {
	struct pu_binary *binary;
	const struct pu_jit_code *jit_code;
	const struct pu_arch *arch;
	struct section sections[PU_TABLE_SECTIONS];

	pthread_mutex_t lock; /* For the rest. */
	PU_ARRAY(struct pu_step) steps;
	struct pu_map step_numbers;
	struct pu_arena arena;
};

/* A function's rows, before they share the table's steps. */
struct draft_row {
	uint32_t offset;
	struct pu_step step;
};

struct draft {
	PU_ARRAY(struct draft_row) rows;
	bool failed;
};

static bool read_section(const struct pu_table *table, size_t section, struct pu_cfi *cfi)
{
	const struct pu_jit_code *code = table->jit_code;
	struct pu_elf *elf;

	if (code)
		return section != EH_FRAME ||
		       pu_cfi_from_memory(cfi, &code->eh_frame, table->arch->word_size, code->swap);
	elf = section == DEBUG_FILE ? pu_binary_debug_elf(table->binary) :
				      pu_binary_elf(table->binary);
	if (!elf)
		return true;
	return section == EH_FRAME ? pu_cfi_from_eh_frame(cfi, elf) :
				     pu_cfi_from_debug_frame(cfi, elf);
}

const struct pu_cfi *pu_table_section(struct pu_table *table, size_t section)
{
	struct section *own = &table->sections[section];

	if (pu_once_begin(&own->loaded)) {
		if (read_section(table, section, &own->cfi))
			own->rows = calloc(own->cfi.fde_count + 1, sizeof(*own->rows));
		if (!own->rows) {
			pu_out_of_memory(table->binary->context);
			own->cfi.fde_count = 0;
		}
		pu_once_end(&own->loaded);
	}
	return &own->cfi;
}

static void add_row(struct draft *draft, uint64_t offset, struct pu_step step)
{
	size_t count = draft->rows.count;

	if (count && memcmp(&draft->rows.items[count - 1].step, &step, sizeof(step)) == 0)
		return;
	if (!pu_array_push(&draft->rows, (struct draft_row){ offset, step }))
		draft->failed = true;
}

static void draft_rows(const struct pu_function *function, const struct pu_arch *arch,
		       struct draft *draft)
{
	size_t next = function->index + 1;
	struct pu_program program;
	struct pu_fde fde;

	if (!pu_cfi_fde(function->cfi, function->index, &fde)) {
		add_row(draft, 0, pu_step_stop(PU_STOP_BAD_TABLE));
		return;
	}
	pu_program_start(&program, &fde, arch);
	while (pu_program_next(&program))
		add_row(draft, program.start - fde.start,
			pu_step_compile(&program.row, arch, PU_METHOD_CFI));
	if (pu_program_is_damaged(&program) && program.start < fde.end)
		add_row(draft, program.start - fde.start, pu_step_stop(PU_STOP_BAD_TABLE));
	if (next == function->cfi->fde_count ||
	    pu_cfi_position(function->cfi, next).start > fde.end || !draft->rows.count)
		add_row(draft, fde.end - fde.start, pu_step_stop(PU_STOP_NO_TABLE));
}

/* Returns -1 if memory has run out. */
static int number_step(struct pu_table *table, const struct pu_step *step)
{
	uint64_t key[2] = {};
	uint64_t found;

	memcpy(key, step, sizeof(*step));
	found = pu_map_get(&table->step_numbers, key[0], key[1]);
	if (found)
		return found - 1;
	if (table->steps.count > UINT16_MAX)
		return step->flags & PU_STEP_SIGNAL ? FULL_SIGNAL_STEP : FULL_STEP;
	if (!pu_array_push(&table->steps, *step) ||
	    !pu_map_put(&table->step_numbers, key[0], key[1], table->steps.count))
		return -1;
	return table->steps.count - 1;
}

static const struct pu_compact_rows *store_rows(struct pu_table *table, const struct draft *draft)
{
	struct pu_compact_rows *stored = pu_arena_alloc(
		&table->arena, sizeof(*stored) + draft->rows.count * sizeof(stored->rows[0]));

	for (size_t i = 0; stored && i < draft->rows.count; i++) {
		int step = number_step(table, &draft->rows.items[i].step);

		if (step < 0)
			return nullptr;
		stored->rows[stored->count++] =
			(struct pu_compact_row){ draft->rows.items[i].offset, step };
	}
	return stored;
}

const struct pu_compact_rows *pu_table_rows(struct pu_table *table,
					    const struct pu_function *function)
{
	const struct section *section = PU_CONTAINER(function->cfi, struct section, cfi);
	const struct pu_compact_rows *rows = section->rows[function->index];
	struct draft draft = {};

	if (rows)
		return rows;
	/* Outside the lock: two threads seldom want one function, and then get equal rows. */
	draft_rows(function, table->arch, &draft);
	pthread_mutex_lock(&table->lock);
	rows = draft.failed ? nullptr : store_rows(table, &draft);
	pthread_mutex_unlock(&table->lock);
	pu_array_free(&draft.rows);
	if (!rows)
		return pu_out_of_memory(table->binary->context);
	section->rows[function->index] = rows;
	return rows;
}

struct pu_step pu_table_step(struct pu_table *table, uint16_t step)
{
	struct pu_step copy;

	pthread_mutex_lock(&table->lock);
	copy = table->steps.items[step];
	pthread_mutex_unlock(&table->lock);
	return copy;
}

size_t pu_table_step_count(struct pu_table *table)
{
	size_t count;

	pthread_mutex_lock(&table->lock);
	count = table->steps.count;
	pthread_mutex_unlock(&table->lock);
	return count;
}

/* The only function of a section that can cover the address. */
static bool find_candidate(struct pu_table *table, size_t section, uint64_t vaddr,
			   struct pu_function *function)
{
	const struct pu_cfi *cfi = pu_table_section(table, section);
	size_t count = pu_cfi_count_up_to(cfi, vaddr);

	if (count)
		*function = (struct pu_function){ cfi, count - 1,
						  pu_cfi_position(cfi, count - 1).start };
	return count;
}

static uint16_t step_at_offset(const struct pu_compact_rows *rows, uint64_t offset)
{
	const struct pu_compact_row *row = rows->rows;

	for (size_t count = rows->count; count > 1; count -= count / 2)
		if (row[count / 2].offset <= offset)
			row += count / 2;
	return row->step;
}

bool pu_table_find(struct pu_table *table, uint64_t vaddr, struct pu_function *function,
		   struct pu_step *step)
{
	for (size_t section = 0; section < PU_TABLE_SECTIONS; section++) {
		const struct pu_compact_rows *rows;
		uint16_t number;

		if (!find_candidate(table, section, vaddr, function))
			continue;
		rows = pu_table_rows(table, function);
		number = rows ? step_at_offset(rows, vaddr - function->start) : NO_TABLE_STEP;
		if (number != NO_TABLE_STEP) {
			*step = pu_table_step(table, number);
			return true;
		}
	}
	return false;
}

bool pu_table_find_function(struct pu_table *table, uint64_t vaddr, struct pu_function *function)
{
	struct pu_fde fde;

	for (size_t section = 0; section < PU_TABLE_SECTIONS; section++)
		if (find_candidate(table, section, vaddr, function) &&
		    (!pu_cfi_fde(function->cfi, function->index, &fde) || vaddr < fde.end))
			return true;
	return false;
}

bool pu_function_row(const struct pu_function *function, const struct pu_arch *arch, uint64_t vaddr,
		     struct pu_row *row)
{
	struct pu_fde fde;

	return pu_cfi_fde(function->cfi, function->index, &fde) &&
	       pu_fde_row(&fde, arch, vaddr, row);
}

struct pu_table *pu_table_new(struct pu_binary *binary, const struct pu_jit_code *jit_code,
			      const struct pu_arch *arch)
{
	const struct pu_step fixed[FIXED_STEPS] = {
		[FULL_STEP] = pu_step_full(&(struct pu_row){ .is_signal = false }, PU_METHOD_CFI),
		[FULL_SIGNAL_STEP] =
			pu_step_full(&(struct pu_row){ .is_signal = true }, PU_METHOD_CFI),
		[NO_TABLE_STEP] = pu_step_stop(PU_STOP_NO_TABLE),
		[DAMAGED_STEP] = pu_step_stop(PU_STOP_BAD_TABLE),
		[ROOT_STEP] = pu_step_stop(PU_STOP_WHOLE),
	};
	struct pu_table *table = calloc(1, sizeof(*table));

	if (!table)
		return nullptr;
	table->binary = binary;
	table->jit_code = jit_code;
	table->arch = arch;
	pthread_mutex_init(&table->lock, nullptr);
	for (size_t i = 0; i < FIXED_STEPS; i++) {
		if (number_step(table, &fixed[i]) < 0) {
			pu_table_free(table);
			return nullptr;
		}
	}
	return table;
}

void pu_table_free(struct pu_table *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < PU_TABLE_SECTIONS; i++) {
		pu_cfi_free(&table->sections[i].cfi);
		free(table->sections[i].rows);
	}
	pu_array_free(&table->steps);
	pu_map_free(&table->step_numbers);
	pu_arena_free(&table->arena);
	free(table);
}
