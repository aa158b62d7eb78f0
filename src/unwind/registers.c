#include "unwind/registers.h"

#include "unwind/expression.h"

/* What the rules of one row are evaluated against. */
struct frame {
	const struct pu_registers *registers;
	const struct pu_thread *thread;
	const uint64_t *cfa; /* NULL while it is itself being found. */
};

void pu_registers_init(struct pu_registers *registers, const struct pu_thread *thread)
{
	registers->known = thread->map->known;
	registers->why_unknown = PU_STOP_REGISTER_MISSING;
	for (uint64_t rest = registers->known; rest; rest &= rest - 1)
		registers->values[pu_lowest_bit(rest)] =
			pu_thread_register(thread, pu_lowest_bit(rest));
}

/* The value, or for the rules that load it, its address. */
static bool locate(const struct frame *frame, const struct pu_rule *rule, uint64_t *result,
		   enum pu_stop *why)
{
	switch (rule->kind) {
	case PU_RULE_SAME:
		return pu_registers_get(frame->registers, rule->column, result, why);
	case PU_RULE_AT_REGISTER:
	case PU_RULE_REGISTER:
		if (!pu_registers_get(frame->registers, rule->base, result, why))
			return false;
		*result += rule->offset;
		return true;
	case PU_RULE_AT_EXPRESSION:
	case PU_RULE_EXPRESSION:
		return pu_expression_evaluate(rule, frame->registers, &frame->thread->stack,
					      frame->cfa, result, why);
	case PU_RULE_AT_CFA:
	case PU_RULE_CFA:
		if (!frame->cfa)
			break;
		*result = *frame->cfa + rule->offset;
		return true;
	default:
		break;
	}
	*why = frame->cfa ? PU_STOP_REGISTER_MISSING : PU_STOP_BAD_TABLE;
	return false;
}

/*
 * An epilogue's rows may still place a register in the slot that it has been popped from. That is
 * below the stack pointer, so not in the copy, but the register has its value back.
 */
static bool was_popped(const struct frame *frame, const struct pu_rule *rule, enum pu_stop why)
{
	const struct pu_arch *arch = frame->thread->map->arch;

	return why == PU_STOP_BELOW_SP && frame->cfa && !rule->in_red_zone &&
	       rule->column != arch->pc_column && rule->column != arch->sp_column;
}

/*
 * In a function that realigns its stack, gcc says that the frame pointer is saved where it points,
 * and goes on saying so after `leave`. By then it points into the caller's frame.
 */
static bool was_left(const struct frame *frame, const struct pu_rule *rule, uint64_t slot)
{
	return frame->cfa && slot >= *frame->cfa && rule->kind == PU_RULE_AT_EXPRESSION &&
	       rule->column == frame->thread->map->arch->fp_column &&
	       frame->registers->known & PU_BIT(rule->column) &&
	       slot == frame->registers->values[rule->column];
}

static bool evaluate(const struct frame *frame, const struct pu_rule *rule, uint64_t *value,
		     enum pu_stop *why)
{
	const struct pu_stack *stack = &frame->thread->stack;

	if (!locate(frame, rule, value, why))
		return false;
	*value = pu_wrap(*value, stack->word_size);
	if (!pu_rule_loads(rule) || was_left(frame, rule, *value))
		return true;
	return pu_stack_read(stack, *value, stack->word_size, value, why) ||
	       (was_popped(frame, rule, *why) &&
		pu_registers_get(frame->registers, rule->column, value, why));
}

static bool find_caller(const struct frame *frame, const struct pu_row *row,
			struct pu_foothold *caller, enum pu_stop *why)
{
	const struct pu_rule unchanged = { .kind = PU_RULE_SAME, .column = row->return_column };
	const struct pu_rule *pc_rule = pu_row_find(row, row->return_column);
	const struct pu_rule *sp_rule = pu_row_find(row, frame->thread->map->arch->sp_column);

	caller->sp = *frame->cfa;
	if (!evaluate(frame, pc_rule ? pc_rule : &unchanged, &caller->pc, why) ||
	    (sp_rule && !evaluate(frame, sp_rule, &caller->sp, why)))
		return false;
	caller->pc &= frame->thread->return_address_mask;
	return true;
}

/* The columns that keep their values unless the row says otherwise. */
static uint64_t preserved_columns(const struct pu_arch *arch, const struct pu_row *row)
{
	/* To need a scratch register at a call is to vouch that the callee leaves it alone. */
	if (arch->link_column == PU_NO_COLUMN)
		return UINT64_MAX;
	/* A call through another register, as to RISC-V's millicode, leaves the link alone. */
	if (row->return_column != arch->link_column && row->return_column != arch->pc_column)
		return arch->callee_saved | PU_BIT(arch->link_column);
	return arch->callee_saved & ~PU_BIT(arch->link_column);
}

static void restore_saved(struct pu_registers *registers, const struct frame *frame,
			  const struct pu_row *row)
{
	uint64_t known = registers->known & preserved_columns(frame->thread->map->arch, row);
	enum pu_stop why_unknown = registers->why_unknown;
	uint64_t values[PU_MAX_COLUMNS];

	for (size_t i = 0; i < row->rule_count; i++) {
		const struct pu_rule *rule = &row->rules[i];
		enum pu_stop why;

		values[i] = 0;
		if (evaluate(frame, rule, &values[i], &why)) {
			known |= PU_BIT(rule->column);
		} else {
			known &= ~PU_BIT(rule->column);
			why_unknown = why;
		}
	}
	for (size_t i = 0; i < row->rule_count; i++)
		registers->values[row->rules[i].column] = values[i];
	registers->known = known;
	registers->why_unknown = why_unknown;
}

bool pu_registers_unwind(struct pu_registers *registers, struct pu_thread *thread,
			 const struct pu_row *row, enum pu_stop *why)
{
	const struct pu_arch *arch = thread->map->arch;
	struct pu_foothold callee = { registers->values[arch->pc_column],
				      registers->values[arch->sp_column] };
	struct frame frame = { registers, thread, nullptr };
	struct pu_foothold caller;
	uint64_t cfa;

	if (!evaluate(&frame, &row->cfa, &cfa, why))
		return false;
	frame.cfa = &cfa;
	if (!find_caller(&frame, row, &caller, why))
		return false;
	if (!pu_stack_advance(&thread->stack, callee, caller, row->is_signal)) {
		*why = PU_STOP_NO_PROGRESS;
		return false;
	}
	restore_saved(registers, &frame, row);
	/* The call has overwritten what the caller had in the return column. */
	if (!row->is_signal && row->return_column < PU_MAX_COLUMNS)
		registers->known &= ~PU_BIT(row->return_column);
	registers->known |= PU_BIT(arch->pc_column) | PU_BIT(arch->sp_column);
	registers->values[arch->pc_column] = caller.pc;
	registers->values[arch->sp_column] = caller.sp;
	return true;
}
