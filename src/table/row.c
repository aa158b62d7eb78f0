#include "table/row.h"

const struct pu_rule *pu_row_find(const struct pu_row *row, uint64_t column)
{
	for (size_t i = 0; i < row->rule_count; i++)
		if (row->rules[i].column == column)
			return &row->rules[i];
	return nullptr;
}

void pu_row_set(struct pu_row *row, struct pu_rule rule)
{
	const struct pu_rule *old = pu_row_find(row, rule.column);

	if (rule.column < PU_MAX_COLUMNS)
		row->rules[old ? old - row->rules : row->rule_count++] = rule;
}

void pu_row_unset(struct pu_row *row, uint64_t column)
{
	const struct pu_rule *old = pu_row_find(row, column);

	if (old)
		row->rules[old - row->rules] = row->rules[--row->rule_count];
}

bool pu_row_is_root(const struct pu_row *row)
{
	const struct pu_rule *rule = pu_row_find(row, row->return_column);

	return rule && rule->kind == PU_RULE_UNDEFINED;
}
