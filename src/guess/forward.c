/*
 * Whatever a function has done to the stack, the code from any place in it to a return undoes it.
 * So the state at that return, in terms of the registers at the place, is the caller's.
 */
#include "guess/analyses.h"

/* How long to look for a path that disagrees, or for a better one. */
enum { STEPS_AFTER_FINDING = 256, STEPS_AFTER_PLAUSIBLE = 1024 };

/* What `value` is, once each register in it stands for what it holds in `state`. */
static struct pu_value substitute(const struct pu_state *state, struct pu_value value)
{
	struct pu_value result;

	if (!pu_value_is_known(value))
		return value;
	result = pu_value_add(state->registers[value.base], value.offsets[0]);
	for (unsigned i = 1; i <= value.loads; i++)
		result = pu_value_add(pu_state_load(state, result), value.offsets[i]);
	return result;
}

/* Carries a finding for the end of a path back to its start. */
static bool carry_back(const struct pu_path *path, const struct pu_state *state,
		       struct pu_finding *finding)
{
	const struct pu_arch *arch = state->arch;
	int32_t pushed = pu_call_push_size(arch);
	int64_t frame_size;

	finding->cfa = substitute(state, finding->cfa);
	finding->return_address = substitute(state, finding->return_address);
	for (uint64_t left = arch->callee_saved; left; left &= left - 1) {
		struct pu_value *value = &finding->registers[pu_lowest_bit(left)];

		*value = substitute(state, *value);
		/* Code that builds its caller's frame has not filled that in yet. */
		if (value->base == arch->sp_column && !value->loads)
			*value = pu_value_of(PU_BASE_UNKNOWN);
	}
	/* Code that drops its arguments moves the return address first. The CFA is where it was. */
	if (pushed && finding->return_address.loads)
		finding->cfa = pu_value_add(pu_value_source(finding->return_address), pushed);

	/* To run on into the next function looks like a call from a function that has no frame. */
	if (pu_value_distance(finding->cfa, path->unbounded_call_sp, &frame_size) &&
	    frame_size <= pushed)
		return false;
	return pu_finding_is_sound(finding, arch);
}

/* Whether a computed jump goes to the word that was popped last, and so is a return. */
static bool jumps_to_popped_word(const struct pu_state *state)
{
	const struct pu_arch *arch = state->arch;
	struct pu_value last = pu_value_add(pu_state_sp(state), -arch->word_size);

	return pu_value_equals(pu_value_source(state->registers[arch->pc_column]), last);
}

/* Whether a return goes to an address that the path has computed, and so is a jump. */
static bool returns_to_new_address(const struct pu_state *state)
{
	return pu_call_push_size(state->arch) && pu_value_is_known(pu_state_sp(state)) &&
	       !pu_value_is_known(state->registers[state->arch->pc_column]);
}

/* The finding, if the path leaves the function by this instruction. */
static enum pu_certainty read_exit(const struct pu_code *code, const struct pu_path *path,
				   const struct pu_instruction *instruction,
				   struct pu_finding *finding)
{
	const struct pu_arch *arch = code->arch;
	enum pu_certainty certainty = PU_FOUND;
	struct pu_state after = path->state;

	if (pu_read_plt_header(code, path->address, finding))
		return carry_back(path, &after, finding) ? PU_FOUND : PU_NOT_FOUND;
	pu_finding_by_depth(finding, arch, 0);
	pu_state_clobber(&after, PU_BIT(arch->pc_column));
	pu_state_apply(&after, instruction);
	if (instruction->flow == PU_FLOW_RETURN && returns_to_new_address(&after)) {
		certainty = PU_PLAUSIBLE;
	} else if (instruction->flow == PU_FLOW_RETURN || jumps_to_popped_word(&after)) {
		finding->cfa = pu_value_of(arch->sp_column);
		finding->return_address = pu_value_of(arch->pc_column);
	} else if (!instruction->is_tail_call && !pu_is_in_plt(code, path->address)) {
		if (!path->has_restored)
			return PU_NOT_FOUND;
		certainty = PU_PLAUSIBLE;
	}
	return carry_back(path, &after, finding) ? certainty : PU_NOT_FOUND;
}

static bool start_at_place(struct pu_explorer *explorer, const struct pu_code *code)
{
	const struct pu_instruction *call = code->is_call ? pu_code_call_before(code) : nullptr;

	pu_explorer_start(explorer, code, code->resume - (call ? call->size : 0));
	return call || !code->is_call;
}

enum pu_certainty pu_read_to_return(struct pu_explorer *explorer, const struct pu_code *code,
				    struct pu_finding *finding)
{
	const struct pu_path *path = &explorer->path;
	const struct pu_instruction *instruction;
	enum pu_certainty best = PU_NOT_FOUND;
	unsigned best_calls = 0;

	if (!start_at_place(explorer, code))
		return PU_NOT_FOUND;
	while ((instruction = pu_explorer_next(explorer))) {
		enum pu_certainty certainty;
		struct pu_finding found;

		if (best == PU_FOUND && path->calls > best_calls)
			break;
		if (instruction->flow != PU_FLOW_RETURN && !pu_is_computed_jump(instruction))
			continue;
		certainty = read_exit(code, path, instruction, &found);
		if (certainty > best) {
			*finding = found;
			best = certainty;
			best_calls = path->calls;
			if (best == PU_FOUND && !path->calls)
				break;
			pu_explorer_limit(explorer, best == PU_FOUND ? STEPS_AFTER_FINDING :
								       STEPS_AFTER_PLAUSIBLE);
		} else if (certainty == PU_FOUND && found.cfa.base == finding->cfa.base &&
			   !pu_findings_agree(&found, finding)) {
			return PU_NOT_FOUND;
		}
	}
	return best;
}

bool pu_read_to_call(struct pu_explorer *explorer, const struct pu_code *code,
		     const struct pu_call_rows *calls, struct pu_finding *finding)
{
	const struct pu_path *path = &explorer->path;
	const struct pu_instruction *instruction;
	struct pu_row row;

	pu_explorer_start(explorer, code, code->resume);
	while ((instruction = pu_explorer_next(explorer))) {
		uint64_t last_byte = pu_code_plain(code, path->address) + instruction->size - 1;

		if (instruction->flow == PU_FLOW_CALL) {
			if (calls->find(calls->table, last_byte, &row) &&
			    pu_finding_by_call_row(finding, code->arch, &row) &&
			    carry_back(path, &path->state, finding))
				return true;
			pu_explorer_end_path(explorer);
		} else if (instruction->drops_arguments) {
			return false; /* It may be a jump, as in i386's lazy binder. */
		} else if ((instruction->flow == PU_FLOW_RETURN ||
			    pu_is_computed_jump(instruction)) &&
			   read_exit(code, path, instruction, finding) == PU_FOUND) {
			return true;
		}
	}
	return false;
}
