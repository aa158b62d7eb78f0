#include "diagnose/row_text.h"

#include <stdio.h>

static const char *column_name(const struct pu_arch *arch, unsigned column)
{
	const char *name = column < arch->column_count ? arch->column_names[column] : nullptr;

	return name ? name : "?";
}

static void print_arithmetic_step(struct pu_step step, const struct pu_arch *arch)
{
	const char *base =
		column_name(arch, step.flags & PU_STEP_FROM_FP ? arch->fp_column : arch->sp_column);

	if (step.kind == PU_STEP_LOAD)
		printf("CFA = [%s%+d]%+d", base, step.cfa_offset, step.operand);
	else
		printf("CFA = %s%+d", base, step.cfa_offset);
	if (step.kind == PU_STEP_PLT)
		printf(", or %+d more if pc%%16 >= %d", arch->word_size, step.operand);
	if (step.flags & PU_STEP_RETURN_IN_LINK)
		printf("; pc = %s", column_name(arch, arch->link_column));
	else
		printf("; pc = [%s%+d]", step.flags & PU_STEP_RETURN_AT_BASE ? base : "CFA",
		       step.return_offset);
	if (step.flags & PU_STEP_FP_SAVED)
		printf("; %s = [%s%+d]", column_name(arch, arch->fp_column),
		       step.flags & PU_STEP_FP_AT_BASE ? base : "CFA", step.fp_offset);
}

void print_step(struct pu_step step, const struct pu_arch *arch)
{
	if (step.kind == PU_STEP_FULL)
		printf("needs full CFI");
	else if (step.kind != PU_STEP_STOP)
		print_arithmetic_step(step, arch);
	else if (step.operand == PU_STOP_WHOLE)
		printf("end of stack");
	else
		printf("%s", pu_stop_name(step.operand));
	if (step.flags & PU_STEP_SIGNAL)
		printf("; signal frame");
}

static void print_rule(const struct pu_rule *rule, const struct pu_arch *arch)
{
	bool loads = pu_rule_loads(rule);

	printf("%s", loads ? "[" : "");
	if (rule->kind == PU_RULE_UNDEFINED || rule->kind == PU_RULE_SAME) {
		printf("%s", rule->kind == PU_RULE_SAME ? "unchanged" : "undefined");
	} else if (rule->kind == PU_RULE_CFA || rule->kind == PU_RULE_AT_CFA) {
		printf("CFA%+d", rule->offset);
	} else if (rule->kind == PU_RULE_REGISTER || rule->kind == PU_RULE_AT_REGISTER) {
		printf("%s%+d", column_name(arch, rule->base), rule->offset);
	} else {
		printf("expression ");
		for (size_t i = 0; i < rule->expression_size; i++)
			printf("%02x", rule->expression[i]);
	}
	printf("%s", loads ? "]" : "");
}

void print_row(const struct pu_row *row, const struct pu_arch *arch)
{
	printf("CFA = ");
	print_rule(&row->cfa, arch);
	for (size_t i = 0; i < row->rule_count; i++) {
		printf("; %s = ", column_name(arch, row->rules[i].column));
		print_rule(&row->rules[i], arch);
	}
	if (row->is_signal)
		printf("; signal frame");
}
