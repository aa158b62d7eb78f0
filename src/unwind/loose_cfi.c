#include "unwind/loose_cfi.h"

#include <string.h>

/*
 * CFI that is meant for every instruction gets back to its first row wherever a function returns.
 * Reading code costs far more than a row does, so such a function is taken at its word, as is one
 * that never has a frame.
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

struct cfi {
	struct pu_table *table;
	const struct pu_arch *arch;
};

static bool find_call_row(const void *table, uint64_t vaddr, struct pu_row *row)
{
	const struct cfi *cfi = table;
	struct pu_function function;

	return pu_table_find_function(cfi->table, vaddr, &function) &&
	       pu_function_row(&function, cfi->arch, vaddr, row);
}

bool pu_correct_loose_cfi(struct pu_guesser *guesser, const struct pu_stance *stance,
			  struct pu_table *table, struct pu_row *row)
{
	const struct pu_call_rows calls = { find_call_row, &(struct cfi){ table, stance->arch } };
	enum pu_cfi_trust trust = stance->arch->cfi_trust;
	struct pu_function function;
	struct pu_step by_table, by_code;
	struct pu_row read;

	if (trust == PU_CFI_HOLDS || stance->is_call ||
	    !pu_table_find(table, stance->place->location.elf_vaddr, &function, &by_table) ||
	    by_table.kind == PU_STEP_STOP || by_table.kind == PU_STEP_PLT ||
	    by_table.flags & PU_STEP_SIGNAL ||
	    (trust == PU_CFI_HOLDS_IF_IT_HAS_EPILOGUES && !omits_epilogues(table, &function)) ||
	    !pu_guess_row_between_calls(guesser, stance, &calls, &read))
		return false;
	by_code = pu_step_compile(&read, stance->arch, PU_METHOD_CFI);
	if (by_code.kind != PU_STEP_FULL && memcmp(&by_code, &by_table, sizeof(by_code)) == 0)
		return false;
	memcpy(row, &read, pu_row_size(&read));
	return true;
}
