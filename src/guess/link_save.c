/*
 * Where there is a link register, a function that makes calls begins by lowering the stack pointer
 * and saving the link. That shows its start in a file that has no symbols.
 */
#include "guess/analyses.h"

enum {
	MAX_DISTANCE = 8192,
	MAX_PROLOGUE_INSTRUCTIONS = 48,
	MAX_STEP_DISTANCE = 64,
	MAX_SPILLED_ARGUMENTS = 16, /* In bytes: arm's r0 to r3. */
};

struct prologue {
	uint64_t start, end;
	int64_t depth;
};

bool pu_opens_frame(const struct pu_arch *arch, const struct pu_instruction *instruction)
{
	if (pu_call_push_size(arch))
		return false;
	for (size_t i = 0; i < instruction->effect_count; i++) {
		const struct pu_effect *effect = &instruction->effects[i];

		if (effect->kind == PU_EFFECT_SET && effect->column == arch->sp_column &&
		    effect->base == arch->sp_column && effect->offset < 0)
			return true;
	}
	return false;
}

static unsigned size_at(const struct pu_code *code, uint64_t address)
{
	const struct pu_instruction *instruction = pu_code_instruction(code, address);

	return instruction ? instruction->size : 0;
}

static bool is_second_half(const struct pu_code *code, uint64_t address, unsigned alignment)
{
	return size_at(code, address - alignment) > alignment &&
	       size_at(code, address - 2 * alignment) != 2 * alignment;
}

static bool has_saved_link(const struct pu_state *state)
{
	for (size_t i = 0; i < state->slot_count; i++)
		if (pu_value_equals(state->slots[i].content, pu_value_of(state->arch->link_column)))
			return true;
	return false;
}

/* Whether the code at an address opens a frame, and goes straight on to save the link. */
static bool read_prologue(const struct pu_code *code, uint64_t address, struct prologue *prologue)
{
	const struct pu_instruction *instruction = pu_code_instruction(code, address);
	struct pu_state state;

	if (!instruction || !pu_opens_frame(code->arch, instruction))
		return false;
	*prologue = (struct prologue){ .start = address, .end = address };
	pu_state_init(&state, code->arch);
	for (unsigned i = 0; i < MAX_PROLOGUE_INSTRUCTIONS; i++) {
		if (!instruction || instruction->flow == PU_FLOW_CALL ||
		    !pu_falls_through(instruction))
			return false;
		if (!instruction->is_conditional)
			pu_state_apply(&state, instruction);
		prologue->end += instruction->size;
		if (has_saved_link(&state))
			return pu_value_distance(pu_value_of(code->arch->sp_column),
						 pu_state_sp(&state), &prologue->depth);
		instruction = pu_code_instruction(code, prologue->end);
	}
	return false;
}

/* The nearest one that starts before `limit` and within `reach` of it. */
static bool find_before(const struct pu_code *code, uint64_t limit, uint64_t reach,
			struct prologue *prologue)
{
	const struct pu_decoder_ops *decoder = code->arch->decoder;
	bool is_a32 = decoder->has_thumb && !(limit & 1);
	unsigned alignment = decoder->alignment << is_a32;

	for (uint64_t back = alignment; back <= PU_MIN(reach, limit); back += alignment)
		if (read_prologue(code, limit - back, prologue) &&
		    !is_second_half(code, limit - back, alignment))
			return true;
	return false;
}

bool pu_find_link_save(const struct pu_code *code, struct pu_routine *function)
{
	struct prologue found, longer;

	if (!find_before(code, code->resume, MAX_DISTANCE, &found))
		return false;
	/* It may lower the stack pointer in steps, but a constant can read as such a step. */
	while (find_before(code, found.start, MAX_STEP_DISTANCE, &longer) &&
	       longer.end == found.end &&
	       (!code->arch->decoder->has_literal_pools ||
		longer.depth - found.depth <= MAX_SPILLED_ARGUMENTS))
		found = longer;
	*function = (struct pu_routine){ .start = pu_code_plain(code, found.start),
					 .end = UINT64_MAX,
					 .name = "",
					 .is_thumb = found.start & 1 };
	return true;
}
