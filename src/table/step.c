#include "table/step.h"

#include "base/cursor.h"

#include <dwarf.h>

enum { PLT_ENTRY_MASK = 15 };

/* base + offset, the start of every expression that a step can stand for. */
struct sum {
	uint8_t base;
	int64_t offset;
};

static struct pu_cursor expression_of(const struct pu_rule *rule)
{
	return pu_cursor_over(rule->expression, rule->expression_size, false);
}

static bool accept(struct pu_cursor *expression, uint8_t opcode)
{
	return expression->left && *expression->next == opcode && pu_cursor_take(expression, 1);
}

static bool at_end(const struct pu_cursor *expression)
{
	return !expression->left && !expression->failed;
}

static struct sum read_sum(struct pu_cursor *expression)
{
	uint8_t opcode = pu_cursor_u8(expression);

	if (opcode < DW_OP_breg0 || opcode > DW_OP_breg31)
		pu_cursor_fail(expression);
	return (struct sum){ opcode - DW_OP_breg0, pu_cursor_sleb(expression) };
}

/* What linkers write for a PLT, whose entries push a word part of the way through. */
static bool read_plt_tail(struct pu_cursor *expression, const struct pu_arch *arch,
			  struct pu_step *step)
{
	struct sum pc = read_sum(expression);

	if (pc.base != arch->pc_column || pc.offset ||
	    !accept(expression, DW_OP_lit0 + PLT_ENTRY_MASK) || !accept(expression, DW_OP_and))
		return false;
	step->kind = PU_STEP_PLT;
	step->operand = pu_cursor_u8(expression) - DW_OP_lit0;
	return step->operand <= PLT_ENTRY_MASK && accept(expression, DW_OP_ge) &&
	       accept(expression, DW_OP_lit0 + pu_lowest_bit(arch->word_size)) &&
	       accept(expression, DW_OP_shl) && accept(expression, DW_OP_plus);
}

static bool read_cfa_expression(const struct pu_rule *rule, const struct pu_arch *arch,
				struct pu_step *step, struct sum *cfa)
{
	struct pu_cursor expression = expression_of(rule);

	*cfa = read_sum(&expression);
	if (accept(&expression, DW_OP_deref)) {
		uint64_t addend =
			accept(&expression, DW_OP_plus_uconst) ? pu_cursor_uleb(&expression) : 0;

		step->kind = PU_STEP_LOAD;
		step->operand = addend;
		if (step->operand != addend)
			return false;
	} else if (expression.left && !read_plt_tail(&expression, arch, step)) {
		return false;
	}
	return at_end(&expression);
}

static bool compile_cfa(const struct pu_rule *rule, const struct pu_arch *arch,
			struct pu_step *step)
{
	struct sum cfa = { rule->base, rule->offset };

	if (rule->kind == PU_RULE_AT_REGISTER)
		step->kind = PU_STEP_LOAD;
	else if (rule->kind != PU_RULE_REGISTER &&
		 !(rule->kind == PU_RULE_EXPRESSION && read_cfa_expression(rule, arch, step, &cfa)))
		return false;
	if (cfa.base == arch->fp_column)
		step->flags |= PU_STEP_FROM_FP;
	step->cfa_offset = cfa.offset;
	return (cfa.base == arch->sp_column || cfa.base == arch->fp_column) &&
	       step->cfa_offset == cfa.offset;
}

/* Where a rule loads from, if that is the step's base plus a constant. */
static bool is_at_base(const struct pu_rule *rule, const struct pu_arch *arch,
		       const struct pu_step *step, int64_t *offset)
{
	struct sum slot = { rule->base, rule->offset };

	if (rule->kind == PU_RULE_AT_EXPRESSION) {
		struct pu_cursor expression = expression_of(rule);

		slot = read_sum(&expression);
		if (!at_end(&expression))
			return false;
	} else if (rule->kind != PU_RULE_AT_REGISTER) {
		return false;
	}
	*offset = slot.offset;
	return slot.base == (step->flags & PU_STEP_FROM_FP ? arch->fp_column : arch->sp_column);
}

static bool compile_slot(const struct pu_rule *rule, const struct pu_arch *arch,
			 enum pu_step_flag at_base, struct pu_step *step, int16_t *slot)
{
	int64_t offset = rule->offset;

	if (rule->kind != PU_RULE_AT_CFA) {
		if (!is_at_base(rule, arch, step, &offset))
			return false;
		step->flags |= at_base;
	}
	*slot = offset;
	return *slot == offset && !rule->in_red_zone;
}

static bool is_unchanged(const struct pu_rule *rule)
{
	return !rule || rule->kind == PU_RULE_SAME;
}

static bool compile_return(const struct pu_row *row, const struct pu_arch *arch,
			   struct pu_step *step)
{
	const struct pu_rule *rule = pu_row_find(row, row->return_column);

	if (!is_unchanged(rule))
		return compile_slot(rule, arch, PU_STEP_RETURN_AT_BASE, step, &step->return_offset);
	step->flags |= PU_STEP_RETURN_IN_LINK;
	return row->return_column == arch->link_column;
}

static bool compile_fp(const struct pu_row *row, const struct pu_arch *arch, struct pu_step *step)
{
	const struct pu_rule *rule = pu_row_find(row, arch->fp_column);

	if (is_unchanged(rule))
		return true;
	step->flags |= PU_STEP_FP_SAVED;
	return compile_slot(rule, arch, PU_STEP_FP_AT_BASE, step, &step->fp_offset);
}

static bool sp_is_cfa(const struct pu_row *row, const struct pu_arch *arch,
		      const struct pu_step *step)
{
	const struct pu_rule *rule = pu_row_find(row, arch->sp_column);
	int64_t offset;

	if (!rule || (rule->kind == PU_RULE_CFA && !rule->offset))
		return true;
	/* A signal frame loads both from the same slot. */
	return step->kind == PU_STEP_LOAD && !step->operand &&
	       is_at_base(rule, arch, step, &offset) && offset == step->cfa_offset;
}

struct pu_step pu_step_full(const struct pu_row *row, enum pu_method method)
{
	struct pu_step step = { .kind = PU_STEP_FULL, .method = method };

	if (method == PU_METHOD_INSTRUCTIONS || method == PU_METHOD_FRAME_POINTER)
		step.flags = PU_STEP_GUESSED;
	if (row->is_signal) {
		step.flags = PU_STEP_SIGNAL;
		step.method = PU_METHOD_SIGNAL;
	}
	return step;
}

struct pu_step pu_step_compile(const struct pu_row *row, const struct pu_arch *arch,
			       enum pu_method method)
{
	struct pu_step step = pu_step_full(row, method);

	if (pu_row_is_root(row))
		return pu_step_stop(PU_STOP_WHOLE);
	step.kind = PU_STEP_PLAIN;
	if (compile_cfa(&row->cfa, arch, &step) && compile_return(row, arch, &step) &&
	    compile_fp(row, arch, &step) && sp_is_cfa(row, arch, &step))
		return step;
	return pu_step_full(row, method);
}

struct pu_step pu_step_at(struct pu_step step, const struct pu_arch *arch, uint64_t vaddr)
{
	if (step.kind != PU_STEP_PLT)
		return step;
	step.kind = PU_STEP_PLAIN;
	if ((vaddr & PLT_ENTRY_MASK) >= step.operand &&
	    ckd_add(&step.cfa_offset, step.cfa_offset, arch->word_size))
		step.kind = PU_STEP_FULL;
	step.operand = 0;
	return step;
}
