#include "guess/program.h"

#include <assert.h>
#include <dwarf.h>

void pu_program_op(struct pu_program *program, uint8_t op)
{
	assert(program->size < sizeof(program->bytes));
	program->bytes[program->size++] = op;
}

/* LEB128, as it has no byte order. */
static void write_signed(struct pu_program *program, int32_t number)
{
	for (; number < -0x40 || number >= 0x40; number >>= 7)
		pu_program_op(program, (number & 0x7f) | 0x80);
	pu_program_op(program, number & 0x7f);
}

void pu_program_constant(struct pu_program *program, int32_t constant)
{
	pu_program_op(program, DW_OP_consts);
	write_signed(program, constant);
}

void pu_program_add(struct pu_program *program, int32_t addend)
{
	if (addend) {
		pu_program_constant(program, addend);
		pu_program_op(program, DW_OP_plus);
	}
}

void pu_program_value(struct pu_program *program, struct pu_value value)
{
	pu_program_op(program, DW_OP_bregx);
	pu_program_op(program, value.base);
	write_signed(program, value.offsets[0]);
	for (unsigned i = 1; i <= value.loads; i++) {
		pu_program_op(program, DW_OP_deref);
		pu_program_add(program, value.offsets[i]);
	}
}

bool pu_program_to_rule(const struct pu_program *program, struct pu_arena *arena,
			struct pu_rule *rule)
{
	rule->kind = PU_RULE_EXPRESSION;
	rule->expression_size = program->size;
	rule->expression = pu_arena_copy(arena, program->bytes, program->size);
	return rule->expression;
}
