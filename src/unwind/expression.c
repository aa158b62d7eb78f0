#include "unwind/expression.h"

#include <dwarf.h>

/* Any failure fails `code`, which ends the run. */
struct machine {
	struct pu_cursor whole, code;
	const struct pu_registers *registers;
	const struct pu_stack *stack;
	uint64_t values[PU_MAX_EXPRESSION_DEPTH];
	size_t depth;
	enum pu_stop why;
};

static uint64_t fail(struct machine *machine)
{
	pu_cursor_fail(&machine->code);
	return 0;
}

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth == PU_MAX_EXPRESSION_DEPTH)
		fail(machine);
	else
		machine->values[machine->depth++] = pu_wrap(value, machine->stack->word_size);
}

static uint64_t pop(struct machine *machine)
{
	return machine->depth ? machine->values[--machine->depth] : fail(machine);
}

static uint64_t peek(struct machine *machine, size_t from_top)
{
	return from_top < machine->depth ? machine->values[machine->depth - 1 - from_top] :
					   fail(machine);
}

static int64_t as_signed(const struct machine *machine, uint64_t value)
{
	return pu_sign_extend(value, 8 * machine->stack->word_size);
}

/* Moves the top of the stack down, below the next `count` - 1 values. */
static void rotate(struct machine *machine, size_t count)
{
	uint64_t top = peek(machine, 0);
	uint64_t *bottom;

	if (machine->depth < count) {
		fail(machine);
		return;
	}
	bottom = &machine->values[machine->depth - count];
	memmove(bottom + 1, bottom, (count - 1) * sizeof(*bottom));
	*bottom = top;
}

static void jump_if(struct machine *machine, bool condition)
{
	int64_t distance = pu_cursor_int(&machine->code, 2);
	uint64_t target = machine->whole.left - machine->code.left + distance;

	if (condition && !machine->code.failed) {
		machine->code = machine->whole;
		pu_cursor_take(&machine->code, target);
	}
}

static uint64_t register_plus_offset(struct machine *machine, uint64_t column)
{
	int64_t offset = pu_cursor_sleb(&machine->code);
	uint64_t value;

	if (machine->code.failed ||
	    !pu_registers_get(machine->registers, column, &value, &machine->why))
		return fail(machine);
	return value + offset;
}

static uint64_t load(struct machine *machine, unsigned size)
{
	uint64_t address = pop(machine);
	uint64_t value;

	if (machine->code.failed || pu_popcount(size) != 1 || size > machine->stack->word_size ||
	    !pu_stack_read(machine->stack, address, size, &value, &machine->why))
		return fail(machine);
	return value;
}

static uint64_t compute_binary(struct machine *machine, uint8_t opcode)
{
	uint64_t b = pop(machine), a = pop(machine);
	int64_t signed_a = as_signed(machine, a), signed_b = as_signed(machine, b);

	switch (opcode) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		if (signed_b == -1) /* The least number over -1 would trap. */
			return -a;
		return signed_b ? (uint64_t)(signed_a / signed_b) : fail(machine);
	case DW_OP_mod:
		return b ? a % b : fail(machine);
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return signed_a >> PU_MIN(b, 63);
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return signed_a < signed_b;
	case DW_OP_le:
		return signed_a <= signed_b;
	case DW_OP_gt:
		return signed_a > signed_b;
	case DW_OP_ge:
		return signed_a >= signed_b;
	default:
		return fail(machine);
	}
}

/* The result of an operation that pushes one. */
static uint64_t compute(struct machine *machine, uint8_t opcode)
{
	struct pu_cursor *code = &machine->code;
	uint64_t value;

	if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31)
		return opcode - DW_OP_lit0;
	if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31)
		return register_plus_offset(machine, opcode - DW_OP_breg0);
	if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) {
		unsigned size = 1U << (opcode - DW_OP_const1u) / 2;

		return opcode & 1 ? (uint64_t)pu_cursor_int(code, size) :
				    pu_cursor_uint(code, size);
	}
	switch (opcode) {
	case DW_OP_bregx:
		return register_plus_offset(machine, pu_cursor_uleb(code));
	case DW_OP_constu:
		return pu_cursor_uleb(code);
	case DW_OP_consts:
		return pu_cursor_sleb(code);
	case DW_OP_dup:
		return peek(machine, 0);
	case DW_OP_over:
		return peek(machine, 1);
	case DW_OP_pick:
		return peek(machine, pu_cursor_u8(code));
	case DW_OP_deref:
		return load(machine, machine->stack->word_size);
	case DW_OP_deref_size:
		return load(machine, pu_cursor_u8(code));
	case DW_OP_plus_uconst:
		return pop(machine) + pu_cursor_uleb(code);
	case DW_OP_neg:
		return -pop(machine);
	case DW_OP_not:
		return ~pop(machine);
	case DW_OP_abs:
		value = pop(machine);
		return as_signed(machine, value) < 0 ? -value : value;
	default:
		return compute_binary(machine, opcode);
	}
}

static void execute(struct machine *machine, uint8_t opcode)
{
	switch (opcode) {
	case DW_OP_nop:
		break;
	case DW_OP_drop:
		pop(machine);
		break;
	case DW_OP_swap:
		rotate(machine, 2);
		break;
	case DW_OP_rot:
		rotate(machine, 3);
		break;
	case DW_OP_skip:
		jump_if(machine, true);
		break;
	case DW_OP_bra:
		jump_if(machine, pop(machine));
		break;
	default:
		push(machine, compute(machine, opcode));
	}
}

bool pu_expression_evaluate(const struct pu_rule *rule, const struct pu_registers *registers,
			    const struct pu_stack *stack, const uint64_t *cfa, uint64_t *result,
			    enum pu_stop *why)
{
	struct pu_cursor code =
		pu_cursor_over(rule->expression, rule->expression_size, stack->swap);
	struct machine machine = { code, code, registers, stack, .why = PU_STOP_BAD_TABLE };

	if (cfa)
		push(&machine, *cfa);
	for (unsigned steps = 0; machine.code.left; steps++) {
		if (steps == PU_MAX_EXPRESSION_STEPS)
			fail(&machine);
		else
			execute(&machine, pu_cursor_u8(&machine.code));
	}
	*result = pop(&machine);
	if (machine.code.failed)
		*why = machine.why;
	return !machine.code.failed;
}
