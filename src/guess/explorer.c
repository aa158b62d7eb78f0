#include "guess/explorer.h"

enum {
	MAX_STEPS = 16384, /* Unrolled ciphers run for thousands of instructions. */
	MAX_WAITING_PATHS = 512,
};

void pu_explorer_destroy(struct pu_explorer *explorer)
{
	pu_array_free(&explorer->now);
	pu_array_free(&explorer->later);
}

void pu_explorer_add(struct pu_explorer *explorer, const struct pu_path *path)
{
	if (explorer->now.count < MAX_WAITING_PATHS && !pu_array_push(&explorer->now, *path))
		pu_out_of_memory(explorer->code->disassembler->context);
}

static void postpone_path(struct pu_explorer *explorer)
{
	if (explorer->later.count < MAX_WAITING_PATHS &&
	    !pu_array_push(&explorer->later, explorer->path))
		pu_out_of_memory(explorer->code->disassembler->context);
}

static bool resume_path(struct pu_explorer *explorer)
{
	if (!explorer->now.count) {
		typeof(explorer->now) spent = explorer->now;

		explorer->now = explorer->later;
		explorer->later = spent;
	}
	if (!explorer->now.count)
		return false;
	explorer->path = explorer->now.items[--explorer->now.count];
	return true;
}

void pu_explorer_start(struct pu_explorer *explorer, const struct pu_code *code, uint64_t address)
{
	struct pu_path path = {
		.address = address,
		.unbounded_call_sp = pu_value_of(PU_BASE_UNKNOWN),
	};

	explorer->code = code;
	explorer->exploration++;
	explorer->steps_left = MAX_STEPS;
	explorer->last = nullptr;
	explorer->now.count = explorer->later.count = 0;
	pu_state_init(&path.state, code->arch);
	pu_explorer_add(explorer, &path);
}

/* One instruction and a return, as in the functions by which i386 code learns its own address. */
static const struct pu_instruction *body_of_thunk(const struct pu_code *code,
						  const struct pu_instruction *call)
{
	const struct pu_instruction *body, *end;

	body = call->has_target ? pu_code_instruction(code, call->target) : nullptr;
	if (!body || body->flow != PU_FLOW_NEXT || body->effect_count != 1)
		return nullptr;
	end = pu_code_instruction(code, call->target + body->size);
	return end && end->flow == PU_FLOW_RETURN ? body : nullptr;
}

/* Each of these moves the path past an instruction, and returns whether it goes on at once. */
static bool pass_call(struct pu_explorer *explorer, const struct pu_instruction *call)
{
	const struct pu_code *code = explorer->code;
	const struct pu_instruction *thunk = body_of_thunk(code, call);
	struct pu_path *path = &explorer->path;
	uint64_t address = pu_code_plain(code, path->address);
	struct pu_value sp = pu_state_sp(&path->state);
	struct pu_routine function;
	int64_t rise;

	path->address += call->size;
	path->has_restored = false;
	pu_state_call(&path->state);
	if (thunk) {
		pu_state_clobber(&path->state, PU_BIT(thunk->effects[0].column % PU_MAX_COLUMNS));
		return true;
	}
	if (pu_code_function(code, address, &function)) {
		if (address + call->size >= function.end)
			return false;
	} else if (pu_value_is_known(sp) &&
		   (!pu_value_distance(sp, path->unbounded_call_sp, &rise) || rise > 0)) {
		path->unbounded_call_sp = sp;
	}
	path->calls++;
	path->follows_call = true;
	postpone_path(explorer);
	return false;
}

/* The way back comes first, so that a loop has had its effect before the code after it is seen. */
static bool pass_jump(struct pu_explorer *explorer, const struct pu_instruction *jump)
{
	struct pu_path *path = &explorer->path;
	uint64_t next = path->address + jump->size;
	bool is_backward = jump->target < next;

	pu_state_apply(&path->state, jump);
	if (!jump->is_conditional) {
		path->address = jump->target;
		return true;
	}
	path->address = is_backward ? next : jump->target;
	pu_explorer_add(explorer, path);
	path->address = is_backward ? jump->target : next;
	return true;
}

static uint64_t columns_written(const struct pu_instruction *instruction, bool only_loads)
{
	uint64_t columns = 0;

	for (size_t i = 0; i < instruction->effect_count; i++) {
		const struct pu_effect *effect = &instruction->effects[i];

		if (effect->column < PU_MAX_COLUMNS && effect->kind != PU_EFFECT_STORE &&
		    (!only_loads || effect->kind == PU_EFFECT_LOAD))
			columns |= PU_BIT(effect->column);
	}
	return columns;
}

static bool pass_plain(struct pu_path *path, const struct pu_instruction *instruction)
{
	struct pu_state *state = &path->state;
	struct pu_value old_sp = pu_state_sp(state);
	int64_t rise;

	path->address += instruction->size;
	if (instruction->is_conditional) {
		pu_state_clobber(state,
				 instruction->clobbered | columns_written(instruction, false));
		return true;
	}
	pu_state_apply(state, instruction);
	if (pu_value_equals(pu_state_sp(state), old_sp))
		return true;
	if (pu_value_distance(pu_state_sp(state), old_sp, &rise) && rise < 0)
		path->has_restored = false;
	else if (columns_written(instruction, true) & state->arch->callee_saved)
		path->has_restored = true;
	return true;
}

static bool pass(struct pu_explorer *explorer, const struct pu_instruction *instruction)
{
	explorer->path.follows_call &= instruction->is_padding;
	if (instruction->flow == PU_FLOW_NEXT)
		return pass_plain(&explorer->path, instruction);
	if (instruction->flow == PU_FLOW_CALL)
		return pass_call(explorer, instruction);
	if (instruction->flow == PU_FLOW_JUMP && instruction->has_target)
		return pass_jump(explorer, instruction);
	explorer->path.address += instruction->size;
	return instruction->is_conditional;
}

/* Returns whether the register's value at an instruction has just become unknown. */
static bool merge(struct pu_state *state, unsigned column, struct pu_value *noted)
{
	bool differs = !pu_value_equals(*noted, state->registers[column]);
	bool was_known = noted->base != PU_BASE_UNKNOWN;

	if (differs) {
		pu_state_clobber(state, PU_BIT(column));
		*noted = pu_value_of(PU_BASE_UNKNOWN);
	}
	return differs && was_known;
}

/* Whether the path brings news to the instruction at which it stands. */
static bool brings_news(struct pu_explorer *explorer, struct pu_decoded *decoded)
{
	struct pu_state *state = &explorer->path.state;
	const struct pu_arch *arch = state->arch;
	bool lost_sp;
	int64_t distance;

	if (decoded->exploration != explorer->exploration) {
		decoded->exploration = explorer->exploration;
		decoded->sp = pu_state_sp(state);
		decoded->fp = state->registers[arch->fp_column];
		return true;
	}
	/* A call that leads on to known code at another depth does not return. */
	if (explorer->path.follows_call &&
	    pu_value_distance(pu_state_sp(state), decoded->sp, &distance) && distance)
		return false;
	lost_sp = merge(state, arch->sp_column, &decoded->sp);
	return merge(state, arch->fp_column, &decoded->fp) || lost_sp;
}

const struct pu_instruction *pu_explorer_next(struct pu_explorer *explorer)
{
	bool goes_on = explorer->last && pass(explorer, explorer->last);

	explorer->last = nullptr;
	for (; explorer->steps_left && (goes_on || resume_path(explorer)); goes_on = false) {
		struct pu_decoded *decoded = pu_code_decode(explorer->code, explorer->path.address);

		explorer->steps_left--;
		if (decoded && brings_news(explorer, decoded))
			return explorer->last = &decoded->instruction;
	}
	return nullptr;
}

bool pu_explorer_has_arrived(const struct pu_explorer *explorer, const struct pu_code *code)
{
	const struct pu_instruction *last = explorer->last;
	uint64_t distance =
		pu_code_plain(code, code->resume) - pu_code_plain(code, explorer->path.address);

	if (code->is_call)
		return distance == last->size;
	return distance == 0 || (last->is_pair && 2 * distance == last->size);
}
