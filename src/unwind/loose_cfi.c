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

/*
 * No function keeps its return address in its caller's frame. glibc's lazy binder for aarch64 says
 * so, because its CFI does not count the two words that the PLT has pushed.
 */
static void include_return_slot(struct pu_row *row, const struct pu_arch *arch)
{
	const struct pu_rule *slot = pu_row_find(row, row->return_column);
	int32_t missing = 2 * arch->word_size;

	if (!slot || slot->kind != PU_RULE_AT_CFA || slot->offset != arch->word_size ||
	    row->cfa.kind != PU_RULE_REGISTER || row->cfa.offset > INT32_MAX - missing)
		return;
	row->cfa.offset += missing;
	for (struct pu_rule *rule = row->rules; rule < row->rules + row->rule_count; rule++)
		if (rule->kind == PU_RULE_AT_CFA && rule->offset >= INT32_MIN + missing)
			rule->offset -= missing;
}

/*
 * Nor does one keep it in a frame pointer that it has not saved. That is how glibc marks the start
 * of a context on riscv64, where makecontext() has cleared the register.
 */
static void mark_root(struct pu_row *row, const struct pu_arch *arch)
{
	struct pu_rule *rule = row->rules;

	if (row->rule_count == 1 && rule->column == row->return_column &&
	    rule->kind == PU_RULE_REGISTER && rule->base == arch->fp_column)
		rule->kind = PU_RULE_UNDEFINED;
}

struct cfi {
	struct pu_table *table;
	const struct pu_arch *arch;
};

static bool find_call_row(const void *table, uint64_t vaddr, struct pu_row *row)
{
	const struct cfi *cfi = table;
	struct pu_function function;

	if (!pu_table_find_function(cfi->table, vaddr, &function) ||
	    !pu_function_row(&function, cfi->arch, vaddr, row))
		return false;
	include_return_slot(row, cfi->arch);
	mark_root(row, cfi->arch);
	return true;
}

static bool may_not_hold(const struct cfi *cfi, const struct pu_function *function,
			 struct pu_step step)
{
	return cfi->arch->cfi_trust == PU_CFI_MAY_NOT_HOLD || step.return_offset > 0 ||
	       omits_epilogues(cfi->table, function);
}

static bool correct_between_calls(struct pu_guesser *guesser, const struct pu_stance *stance,
				  const struct cfi *cfi, struct pu_step by_table,
				  struct pu_row *row)
{
	const struct pu_call_rows calls = { find_call_row, cfi };
	struct pu_step by_code;
	struct pu_row read;

	if (!pu_guess_row_between_calls(guesser, stance, &calls, &read))
		return false;
	by_code = pu_step_compile(&read, cfi->arch, PU_METHOD_CFI);
	if (by_code.kind != PU_STEP_FULL && memcmp(&by_code, &by_table, sizeof(by_code)) == 0)
		return false;
	memcpy(row, &read, pu_row_size(&read));
	return true;
}

bool pu_correct_loose_cfi(struct pu_guesser *guesser, const struct pu_stance *stance,
			  struct pu_table *table, struct pu_row *row, enum pu_method *method)
{
	const struct cfi cfi = { table, stance->arch };
	uint64_t vaddr = stance->place->location.elf_vaddr;
	struct pu_function function;
	struct pu_step step;

	if (cfi.arch->cfi_trust == PU_CFI_HOLDS || !pu_table_find(table, vaddr, &function, &step) ||
	    step.kind == PU_STEP_STOP || step.kind == PU_STEP_PLT || step.flags & PU_STEP_SIGNAL)
		return false;
	*method = stance->is_call ? PU_METHOD_CFI : PU_METHOD_INSTRUCTIONS;
	if (stance->is_call)
		return (step.kind == PU_STEP_FULL || step.return_offset > 0) &&
		       find_call_row(&cfi, vaddr, row);
	return may_not_hold(&cfi, &function, step) &&
	       correct_between_calls(guesser, stance, &cfi, step, row);
}
