/*
 * For a place from which no return can be found: in a function that never returns, or that ends in
 * computed jumps. The code from the function's start shows where it has put the caller's state.
 */
#include "guess/analyses.h"

#include <string.h>

enum { MAX_PROLOGUE_DISTANCE = 4096, MAX_BLOCK_SEARCH = 16384 };

struct survey {
	struct pu_explorer *explorer;
	const struct pu_code *code;
	struct pu_routine function;
	bool is_bounded; /* Otherwise `function` only starts at a prologue. */
	bool has_arrived, has_dispatch;
	struct pu_path arrival;
	struct pu_path dispatch; /* The computed jump with the deepest stack. */
};

/* Where an address that is known in terms of the entry's registers is, in terms of the present. */
static struct pu_value reach(const struct pu_state *state, struct pu_value address)
{
	const struct pu_arch *arch = state->arch;
	const uint8_t anchors[] = { arch->fp_column, arch->sp_column };
	int64_t distance;

	for (size_t i = 0; i < PU_COUNT(anchors); i++)
		if (pu_value_distance(address, state->registers[anchors[i]], &distance))
			return pu_value_add(pu_value_of(anchors[i]), distance);
	return pu_value_of(PU_BASE_UNKNOWN);
}

/* The stack pointer at the entry. A function that realigns its stack may keep that in a slot. */
static struct pu_value find_entry_sp(const struct pu_state *state)
{
	struct pu_value entry_sp = pu_value_of(state->arch->sp_column);
	struct pu_value found = reach(state, entry_sp);
	int64_t distance;

	for (size_t i = 0; i < state->slot_count && !pu_value_is_known(found); i++)
		if (pu_value_distance(entry_sp, state->slots[i].content, &distance))
			found = pu_value_add(pu_value_load(reach(state, state->slots[i].address)),
					     distance);
	return found;
}

static bool is_popped(const struct pu_state *state, struct pu_value address)
{
	int64_t distance;

	return pu_value_distance(address, pu_state_sp(state), &distance) && distance < 0;
}

/* Where a value from the entry is now. A slot holds on every path, which a register may not. */
static struct pu_value find_value(const struct pu_state *state, struct pu_value entry_sp,
				  struct pu_value wanted)
{
	const struct pu_arch *arch = state->arch;
	struct pu_value sp = pu_value_of(arch->sp_column);
	int64_t offset;

	if (pu_value_equals(pu_value_source(wanted), sp) && !is_popped(state, sp) &&
	    pu_value_equals(pu_state_load(state, sp), wanted))
		return pu_value_load(entry_sp);
	for (size_t i = 0; i < state->slot_count; i++) {
		const struct pu_slot *slot = &state->slots[i];

		if (!pu_value_equals(slot->content, wanted) || is_popped(state, slot->address))
			continue;
		if (pu_value_distance(slot->address, sp, &offset))
			return pu_value_load(pu_value_add(entry_sp, offset));
		if (pu_value_is_known(reach(state, slot->address)))
			return pu_value_load(reach(state, slot->address));
	}
	if (pu_value_equals(state->registers[wanted.base], wanted))
		return wanted;
	for (unsigned column = 0; column < arch->column_count; column++)
		if (column != arch->pc_column && pu_value_equals(state->registers[column], wanted))
			return pu_value_of(column);
	return pu_value_of(PU_BASE_UNKNOWN);
}

bool pu_read_saved_state(const struct pu_state *state, struct pu_value entry_sp,
			 struct pu_finding *finding)
{
	const struct pu_arch *arch = state->arch;

	pu_finding_by_depth(finding, arch, 0);
	finding->cfa = pu_value_add(entry_sp, pu_call_push_size(arch));
	finding->return_address = find_value(state, entry_sp, finding->return_address);
	for (uint64_t left = arch->callee_saved; left; left &= left - 1) {
		struct pu_value *value = &finding->registers[pu_lowest_bit(left)];

		*value = find_value(state, entry_sp, *value);
	}
	return pu_finding_is_sound(finding, arch);
}

/* How far the stack pointer is below the entry's. One that was lost is as deep as can be. */
static int64_t depth_of(const struct pu_state *state)
{
	int64_t depth;

	if (pu_value_distance(pu_value_of(state->arch->sp_column), pu_state_sp(state), &depth))
		return depth;
	return INT64_MAX;
}

/* Whether a return pops more than the function pushed, so that its start was not its entry. */
static bool is_unbalanced(const struct pu_path *path, const struct pu_instruction *instruction)
{
	return instruction->flow == PU_FLOW_RETURN && !path->calls && depth_of(&path->state) < 0;
}

static bool has_left(const struct survey *survey, const struct pu_path *path,
		     const struct pu_instruction *instruction)
{
	uint64_t address = pu_code_plain(survey->code, path->address);

	if (!survey->is_bounded && path->follows_call && instruction->is_padding)
		return true;
	if (!survey->is_bounded && path->calls && pu_opens_frame(survey->code->arch, instruction))
		return true;
	/* With a frame, a jump out of the function goes to its cold part. */
	return (address < survey->function.start || address >= survey->function.end) &&
	       depth_of(&path->state) <= 0;
}

/* Goes on to the end, as a later path may show that a register at the place is not fixed. */
static bool explore(struct survey *survey)
{
	const struct pu_path *path = &survey->explorer->path;
	const struct pu_instruction *instruction;

	while ((instruction = pu_explorer_next(survey->explorer))) {
		if (has_left(survey, path, instruction)) {
			pu_explorer_end_path(survey->explorer);
			continue;
		}
		if (is_unbalanced(path, instruction))
			return false;
		if (pu_explorer_has_arrived(survey->explorer, survey->code)) {
			survey->arrival = *path;
			survey->has_arrived = true;
		}
		if (pu_is_computed_jump(instruction) && !instruction->is_tail_call &&
		    !path->has_restored &&
		    (!survey->has_dispatch ||
		     depth_of(&path->state) > depth_of(&survey->dispatch.state))) {
			survey->dispatch = *path;
			survey->has_dispatch = true;
		}
	}
	return true;
}

/* Takes the run of instructions that holds the place for a case of the function's `switch`. */
static bool explore_case(struct survey *survey)
{
	const struct pu_code *code = survey->code;
	uint64_t address = survey->function.start | survey->function.is_thumb, block = address;

	for (unsigned i = 0; address < code->resume; i++) {
		const struct pu_instruction *instruction = pu_code_instruction(code, address);

		if (!instruction || i == MAX_BLOCK_SEARCH)
			return false;
		address += instruction->size;
		if (!pu_falls_through(instruction) && address + code->is_call <= code->resume)
			block = address;
	}
	survey->dispatch.address = block;
	pu_explorer_add(survey->explorer, &survey->dispatch);
	return explore(survey);
}

/* With no symbol, the nearest frame-pointer prologue will do, if it leads to the place. */
static bool find_prologue(const struct pu_code *code, struct pu_routine *function)
{
	const struct pu_code_pattern *prologues = code->arch->decoder->frame_prologues;
	uint64_t place = pu_code_place(code);
	uint8_t bytes[MAX_PROLOGUE_DISTANCE + sizeof(prologues->bytes)];
	uint8_t *here = bytes + MAX_PROLOGUE_DISTANCE;
	size_t behind, ahead;

	if (code->arch->link_column != PU_NO_COLUMN)
		return pu_find_link_save(code, function);
	behind = pu_code_read_before(code, place, here, MAX_PROLOGUE_DISTANCE);
	ahead = pu_code_read(code, place, here, sizeof(prologues->bytes));
	/* The place may be in the prologue itself, unless it is in a call. */
	for (size_t back = code->is_call; back <= behind; back++) {
		if (pu_patterns_match(prologues, here - back, back + ahead)) {
			*function = (struct pu_routine){ place - back, UINT64_MAX, "", false };
			return true;
		}
	}
	return false;
}

/*
 * Code that has moved its stack pointer by an unknown amount, and keeps no way back, must have
 * taken its return address along. V8 does so when it adds arguments.
 */
static bool has_moved_return_address(const struct pu_code *code, const struct pu_state *state)
{
	const struct pu_arch *arch = code->arch;

	for (uint64_t left = arch->callee_saved; left; left &= left - 1)
		if (state->registers[pu_lowest_bit(left)].base == arch->sp_column)
			return false;
	return !code->is_call && pu_call_push_size(arch) && depth_of(state) == INT64_MAX;
}

enum pu_certainty pu_read_from_entry(struct pu_explorer *explorer, const struct pu_code *code,
				     struct pu_finding *finding, unsigned *calls)
{
	struct survey survey = { .explorer = explorer, .code = code };
	struct pu_state *state = &survey.arrival.state;
	enum pu_certainty certainty = PU_FOUND;

	survey.is_bounded = pu_code_function(code, pu_code_place(code), &survey.function);
	if (!survey.is_bounded && !find_prologue(code, &survey.function))
		return PU_NOT_FOUND;
	if (strstr(survey.function.name, ".cold")) /* It is entered with its function's frame. */
		return PU_NOT_FOUND;

	pu_explorer_start(explorer, code, survey.function.start | survey.function.is_thumb);
	if (!explore(&survey))
		return PU_NOT_FOUND;
	if (!survey.has_arrived && survey.has_dispatch && survey.is_bounded) {
		certainty = PU_PLAUSIBLE;
		if (!explore_case(&survey))
			return PU_NOT_FOUND;
	}
	if (!survey.has_arrived)
		return PU_NOT_FOUND;
	if (code->is_call)
		pu_state_call(state);
	*calls = survey.arrival.calls;
	if (pu_read_saved_state(state, find_entry_sp(state), finding))
		return certainty;
	pu_finding_by_depth(finding, code->arch, 0);
	return survey.is_bounded && has_moved_return_address(code, state) ? PU_PLAUSIBLE :
									    PU_NOT_FOUND;
}
