/* Whether a direct call can have led to a frame: to its function, or there by tail calls. */
#include "guess/analyses.h"

/* The most that a case can be from its `switch`, where no symbol gives the function's size. */
enum { MAX_CASE_DISTANCE = 1 << 15 };

struct goal {
	const struct pu_code *callee;
	bool is_in_binary; /* In the same one as the call. */
	bool has_function;
	struct pu_routine function;
};

static bool is_at_goal(const struct goal *goal, const struct pu_explorer *explorer)
{
	uint64_t address = explorer->path.address;

	if (goal->has_function && address >= goal->function.start && address < goal->function.end)
		return true;
	return goal->is_in_binary && pu_explorer_has_arrived(explorer, goal->callee);
}

/* With its frame gone, a function can jump anywhere. With a frame, only to a part of itself. */
static bool can_jump_to_goal(const struct goal *goal, const struct pu_path *path)
{
	const struct pu_state *state = &path->state;
	int64_t depth;

	if (!pu_value_distance(pu_value_of(state->arch->sp_column), pu_state_sp(state), &depth) ||
	    depth <= 0)
		return true;
	return goal->is_in_binary && !goal->has_function &&
	       pu_code_place(goal->callee) - path->address + MAX_CASE_DISTANCE <
		       2 * MAX_CASE_DISTANCE;
}

bool pu_can_lead_to(struct pu_explorer *explorer, const struct pu_code *code, uint64_t entry,
		    const struct pu_code *callee)
{
	struct goal goal = { .callee = callee, .is_in_binary = callee->elf == code->elf };
	const struct pu_instruction *instruction;

	goal.has_function = goal.is_in_binary &&
			    pu_code_function(callee, pu_code_place(callee), &goal.function);
	if (pu_is_in_plt(code, entry))
		return true;
	pu_explorer_start(explorer, code, entry);
	while ((instruction = pu_explorer_next(explorer))) {
		if (is_at_goal(&goal, explorer))
			return true;
		if (pu_is_computed_jump(instruction) &&
		    (instruction->is_tail_call || can_jump_to_goal(&goal, &explorer->path)))
			return true;
	}
	return false;
}
