#include "guess/bytecode.h"

#include <assert.h>
#include <dwarf.h>

void pu_bytecode_op(struct pu_bytecode *bytecode, uint8_t op)
{
	assert(bytecode->size < sizeof(bytecode->bytes));
	bytecode->bytes[bytecode->size++] = op;
}

/* LEB128, as it has no byte order. */
static void write_signed(struct pu_bytecode *bytecode, int32_t number)
{
	for (; number < -0x40 || number >= 0x40; number >>= 7)
		pu_bytecode_op(bytecode, (number & 0x7f) | 0x80);
	pu_bytecode_op(bytecode, number & 0x7f);
}

void pu_bytecode_constant(struct pu_bytecode *bytecode, int32_t constant)
{
	pu_bytecode_op(bytecode, DW_OP_consts);
	write_signed(bytecode, constant);
}

void pu_bytecode_add(struct pu_bytecode *bytecode, int32_t addend)
{
	if (addend) {
		pu_bytecode_constant(bytecode, addend);
		pu_bytecode_op(bytecode, DW_OP_plus);
	}
}

void pu_bytecode_value(struct pu_bytecode *bytecode, struct pu_value value)
{
	pu_bytecode_op(bytecode, DW_OP_bregx);
	pu_bytecode_op(bytecode, value.base);
	write_signed(bytecode, value.offsets[0]);
	for (unsigned i = 1; i <= value.loads; i++) {
		pu_bytecode_op(bytecode, DW_OP_deref);
		pu_bytecode_add(bytecode, value.offsets[i]);
	}
}

bool pu_bytecode_to_rule(const struct pu_bytecode *bytecode, struct pu_arena *arena,
			 struct pu_rule *rule)
{
	rule->kind = PU_RULE_EXPRESSION;
	rule->expression_size = bytecode->size;
	rule->expression = pu_arena_copy(arena, bytecode->bytes, bytecode->size);
	return rule->expression;
}
