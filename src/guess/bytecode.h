/* Writes the short DWARF expressions of rules that no simpler kind can state. */
#pragma once

#include "base/arena.h"
#include "guess/state.h"
#include "table/row.h"

/* Its users write a fixed number of operations, for which there is room. */
struct pu_bytecode {
	uint8_t size;
	uint8_t bytes[127];
};

void pu_bytecode_op(struct pu_bytecode *bytecode, uint8_t op);
void pu_bytecode_constant(struct pu_bytecode *bytecode, int32_t constant);

/* Adds to the value on top of the stack. */
void pu_bytecode_add(struct pu_bytecode *bytecode, int32_t addend);

/* Pushes a known value. */
void pu_bytecode_value(struct pu_bytecode *bytecode, struct pu_value value);

/* Makes `rule` yield the bytecode's result. Returns false if memory has run out. */
bool pu_bytecode_to_rule(const struct pu_bytecode *bytecode, struct pu_arena *arena,
			 struct pu_rule *rule);
