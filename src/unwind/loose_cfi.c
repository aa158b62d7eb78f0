#include "unwind/loose_cfi.h"

#include <string.h>

/*
 * CFI that is meant for every instruction gets back to its first row wherever a function returns.
 * Reading code costs a hundred times what a row does, so such a function is taken at its word, as
 * is one that never has a frame.
 */
static bool omits_epilogues(struct pu_table *table, const struct pu_function *function)
{
	const struct pu_compact_rows *rows = pu_table_rows(table, function);

	if (!rows || rows->count < 2 ||
	    pu_table_step(table, rows->rows[1].step).kind == PU_STEP_STOP)
		return false;
	for (size_t i = 1; i < rows->count; i++)
		if (rows->rows[i].step == rows->rows[0].step)
			return false;
	return true;
}

bool pu_correct_loose_cfi(struct pu_guesser *guesser, const struct pu_stance *stance,
			  struct pu_table *table, struct pu_row *row, enum pu_method *method)
{
	struct pu_function function;
	struct pu_step by_table, by_code;
	struct pu_row read;

	if (!stance->arch->has_loose_cfi || stance->is_call ||
	    !pu_table_find(table, stance->place->location.elf_vaddr, &function, &by_table) ||
	    by_table.kind != PU_STEP_PLAIN || by_table.flags & PU_STEP_SIGNAL ||
	    !omits_epilogues(table, &function) || !pu_guess_row(guesser, stance, &read, method))
		return false;
	by_code = pu_step_compile(&read, stance->arch, PU_METHOD_CFI);
	if (memcmp(&by_code, &by_table, sizeof(by_code)) == 0)
		return false;
	memcpy(row, &read, pu_row_size(&read));
	return true;
}
