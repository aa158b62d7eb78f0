/*
 * OpenSSL's SHA-2 aligns its stack to a large block and slides the stack pointer down that block,
 * keeping the way back just below it, where no sample has it. But the prologue leaves a copy at a
 * fixed place in the block, and rounding the stack pointer down finds the block:
 *
 *	block = SP & mask
 *	entry SP = *(block + slot) + excess, provided that (entry SP - drop) & mask == block
 */
#include "guess/analyses.h"
#include "guess/bytecode.h"

#include <dwarf.h>

enum { MAX_PROLOGUE_INSTRUCTIONS = 48, MIN_BLOCK_SIZE = 256 };

struct block {
	int32_t mask;
	int64_t drop, slot, excess;
	struct pu_value start;
};

static void note_alignment(const struct pu_state *state, const struct pu_instruction *instruction,
			   struct block *block)
{
	const struct pu_effect *effect = instruction->effects;
	unsigned sp = state->arch->sp_column;

	if (instruction->effect_count == 1 && effect->kind == PU_EFFECT_ALIGN &&
	    effect->column == sp && effect->base < PU_MAX_COLUMNS &&
	    effect->offset <= -MIN_BLOCK_SIZE &&
	    pu_value_distance(pu_value_of(sp), state->registers[effect->base], &block->drop))
		block->mask = effect->offset;
}

static bool find_copy(const struct pu_state *state, struct block *block)
{
	for (const struct pu_slot *slot = state->slots; slot < state->slots + state->slot_count;
	     slot++)
		if (pu_value_distance(slot->address, block->start, &block->slot) &&
		    pu_value_distance(pu_value_of(state->arch->sp_column), slot->content,
				      &block->excess))
			return true;
	return false;
}

static bool run_prologue(const struct pu_code *code, uint64_t address, struct pu_state *state,
			 struct block *block)
{
	*block = (struct block){ .start = pu_value_of(PU_BASE_UNKNOWN) };
	pu_state_init(state, code->arch);
	for (unsigned i = 0; i < MAX_PROLOGUE_INSTRUCTIONS && address < code->resume; i++) {
		const struct pu_instruction *instruction = pu_code_instruction(code, address);

		if (!instruction || !pu_falls_through(instruction) ||
		    instruction->flow == PU_FLOW_CALL)
			return false;
		note_alignment(state, instruction, block);
		pu_state_apply(state, instruction);
		if (block->mask && block->start.base == PU_BASE_UNKNOWN)
			block->start = pu_state_sp(state);
		if (find_copy(state, block))
			return true;
		address += instruction->size;
	}
	return false;
}

static void round_down(struct pu_bytecode *bytecode, const struct block *block)
{
	pu_bytecode_constant(bytecode, block->mask);
	pu_bytecode_op(bytecode, DW_OP_and);
}

/* It yields 0, which is on no stack, if the copy does not fit the block. */
static void write_cfa(struct pu_bytecode *bytecode, const struct pu_arch *arch,
		      const struct block *block)
{
	pu_bytecode_value(bytecode, pu_value_of(arch->sp_column));
	round_down(bytecode, block);
	pu_bytecode_op(bytecode, DW_OP_dup);
	pu_bytecode_add(bytecode, block->slot);
	pu_bytecode_op(bytecode, DW_OP_deref);
	pu_bytecode_add(bytecode, block->excess); /* block, entry SP */
	pu_bytecode_op(bytecode, DW_OP_swap);
	pu_bytecode_op(bytecode, DW_OP_over);
	pu_bytecode_add(bytecode, -block->drop);
	round_down(bytecode, block);
	pu_bytecode_op(bytecode, DW_OP_eq); /* entry SP, whether it fits */
	pu_bytecode_op(bytecode, DW_OP_swap);
	pu_bytecode_add(bytecode, pu_call_push_size(arch));
	pu_bytecode_op(bytecode, DW_OP_mul);
}

bool pu_read_sliding_frame(const struct pu_code *code, uint64_t entry, struct pu_arena *arena,
			   struct pu_row *row)
{
	struct pu_bytecode bytecode = {};
	struct pu_finding finding;
	struct pu_state state;
	struct block block;

	if (!run_prologue(code, entry, &state, &block))
		return false;
	pu_state_call(&state); /* Scratch registers do not last until the place. */
	/* All is saved at a fixed distance from the CFA, so any stand-in gives the rules. */
	if (!pu_read_saved_state(&state, pu_value_of(code->arch->fp_column), &finding))
		return false;
	write_cfa(&bytecode, code->arch, &block);
	return (pu_finding_to_row(&finding, code->arch, arena, row) &&
		pu_bytecode_to_rule(&bytecode, arena, &row->cfa)) ||
	       pu_out_of_memory(code->disassembler->context);
}
