#include "guess/finding.h"

#include "base/compiler.h"
#include "guess/bytecode.h"

struct pu_value pu_state_return_address(const struct pu_state *state)
{
	unsigned link = state->arch->link_column;

	return link == PU_NO_COLUMN ? pu_state_load(state, pu_state_sp(state)) :
				      state->registers[link];
}

void pu_finding_by_frame_pointer(struct pu_finding *finding, const struct pu_arch *arch)
{
	struct pu_value fp = pu_value_of(arch->fp_column);

	for (unsigned column = 0; column < PU_MAX_COLUMNS; column++)
		finding->registers[column] = pu_value_of(PU_BASE_UNKNOWN);
	finding->cfa = pu_value_add(fp, arch->fp_to_cfa);
	finding->return_address = pu_value_load(pu_value_add(fp, arch->fp_to_return_address));
	finding->registers[arch->fp_column] = pu_value_load(pu_value_add(fp, arch->fp_to_saved_fp));
}

void pu_finding_by_depth(struct pu_finding *finding, const struct pu_arch *arch, int32_t depth)
{
	struct pu_value entry_sp = pu_value_add(pu_value_of(arch->sp_column), depth);

	for (unsigned column = 0; column < PU_MAX_COLUMNS; column++)
		finding->registers[column] = pu_value_of(column);
	finding->cfa = pu_value_add(entry_sp, pu_call_push_size(arch));
	finding->return_address = arch->link_column == PU_NO_COLUMN ?
					  pu_value_load(entry_sp) :
					  pu_value_of(arch->link_column);
}

static struct pu_value saved_value(const struct pu_rule *rule, struct pu_value cfa)
{
	return rule && rule->kind == PU_RULE_AT_CFA ?
		       pu_value_load(pu_value_add(cfa, rule->offset)) :
		       pu_value_of(PU_BASE_UNKNOWN);
}

bool pu_finding_by_call_row(struct pu_finding *finding, const struct pu_arch *arch,
			    const struct pu_row *row)
{
	if (row->cfa.kind != PU_RULE_REGISTER || row->is_signal ||
	    pu_row_find(row, arch->sp_column))
		return false;
	pu_finding_by_depth(finding, arch, 0);
	finding->cfa = pu_value_add(pu_value_of(row->cfa.base), row->cfa.offset);
	finding->return_address = saved_value(pu_row_find(row, row->return_column), finding->cfa);
	for (const struct pu_rule *rule = row->rules; rule < row->rules + row->rule_count; rule++)
		if (rule->kind != PU_RULE_SAME)
			finding->registers[rule->column] = saved_value(rule, finding->cfa);
	return pu_value_is_known(finding->return_address);
}

bool pu_findings_agree(const struct pu_finding *a, const struct pu_finding *b)
{
	return pu_value_equals(a->cfa, b->cfa) &&
	       pu_value_equals(a->return_address, b->return_address);
}

static bool is_below_sp(struct pu_value address, const struct pu_arch *arch)
{
	return address.base == arch->sp_column && address.offsets[0] < 0;
}

bool pu_finding_is_sound(const struct pu_finding *finding, const struct pu_arch *arch)
{
	struct pu_value address = finding->return_address;

	return pu_value_is_known(finding->cfa) && pu_value_is_known(address) &&
	       address.offsets[address.loads] == 0 && !is_below_sp(address, arch) &&
	       (finding->cfa.loads || !is_below_sp(finding->cfa, arch));
}

/* PU_RULE_UNDEFINED if it would take an expression. `cfa` may be an unknown value. */
static struct pu_rule simple_rule(struct pu_value value, struct pu_value cfa,
				  const struct pu_arch *arch)
{
	struct pu_value source = pu_value_source(value);
	struct pu_rule rule = { .base = value.base, .offset = value.offsets[0] };
	int64_t offset;

	if (!pu_value_is_known(value))
		return (struct pu_rule){ .kind = PU_RULE_UNDEFINED };
	rule.in_red_zone = value.loads && is_below_sp(value, arch);
	if (value.loads == 0) {
		rule.kind = PU_RULE_REGISTER;
	} else if (pu_value_distance(source, cfa, &offset) && offset == (int32_t)offset) {
		rule.kind = PU_RULE_AT_CFA;
		rule.offset = offset;
	} else if (pu_value_is_known(source) && source.loads == 0) {
		rule.kind = PU_RULE_AT_REGISTER;
	}
	return rule;
}

static bool exact_rule(struct pu_value value, struct pu_value cfa, const struct pu_arch *arch,
		       struct pu_arena *arena, struct pu_rule *rule)
{
	struct pu_bytecode bytecode = {};

	*rule = simple_rule(value, cfa, arch);
	if (rule->kind != PU_RULE_UNDEFINED)
		return true;
	pu_bytecode_value(&bytecode, value);
	return pu_bytecode_to_rule(&bytecode, arena, rule);
}

bool pu_finding_to_row(const struct pu_finding *finding, const struct pu_arch *arch,
		       struct pu_arena *arena, struct pu_row *row)
{
	struct pu_rule rule;

	row->is_signal = false;
	row->rule_count = 0;
	row->return_column = pu_call_push_size(arch) ? arch->pc_column : arch->link_column;
	if (!exact_rule(finding->cfa, pu_value_of(PU_BASE_UNKNOWN), arch, arena, &row->cfa) ||
	    !exact_rule(finding->return_address, finding->cfa, arch, arena, &rule))
		return false;
	rule.column = row->return_column;
	if (!pu_value_equals(finding->return_address, pu_value_of(rule.column)))
		pu_row_set(row, rule);

	for (uint64_t left = arch->callee_saved; left; left &= left - 1) {
		unsigned column = pu_lowest_bit(left);

		if (column == row->return_column || column == arch->sp_column ||
		    pu_value_equals(finding->registers[column], pu_value_of(column)))
			continue;
		rule = simple_rule(finding->registers[column], finding->cfa, arch);
		rule.column = column;
		pu_row_set(row, rule);
	}
	return true;
}
