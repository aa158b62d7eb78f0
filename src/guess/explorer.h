/*
 * Follows every path from an address, over direct jumps and past calls, with a symbolic state.
 *
 * A path that has passed a call may be unreal, as the call may never return, so paths come in the
 * order of how many calls they have passed. Where paths meet and differ in the stack or the frame
 * pointer, as after alloca or in a loop that probes the stack, that register becomes unknown and
 * the code from there on is visited again.
 */
#pragma once

#include "base/array.h"
#include "guess/code.h"

struct pu_path {
	uint64_t address;
	unsigned calls;	   /* That it has passed, less those that are sure to return. */
	bool follows_call; /* With nothing but padding since. */
	bool has_restored; /* It has popped a callee-saved register, and pushed nothing since. */
	/* The highest stack pointer at a call past which it may have run into another function. */
	struct pu_value unbounded_call_sp;
	struct pu_state state;
};

struct pu_explorer {
	const struct pu_code *code;
	uint64_t exploration;
	unsigned steps_left;
	struct pu_path path;		   /* Before `last`. */
	const struct pu_instruction *last; /* NULL if the path ends there. */
	/* Paths with as many calls as the present one, and with one more. */
	PU_ARRAY(struct pu_path) now, later;
};

void pu_explorer_destroy(struct pu_explorer *explorer);

/* Starts anew, with each register standing for itself. */
void pu_explorer_start(struct pu_explorer *explorer, const struct pu_code *code, uint64_t address);

/* Adds a path that the explorer cannot find, such as one through a jump table. */
void pu_explorer_add(struct pu_explorer *explorer, const struct pu_path *path);

/* The instruction at which `explorer->path` now stands. NULL when paths or steps have run out. */
const struct pu_instruction *pu_explorer_next(struct pu_explorer *explorer);

static inline void pu_explorer_end_path(struct pu_explorer *explorer)
{
	explorer->last = nullptr;
}

static inline void pu_explorer_limit(struct pu_explorer *explorer, unsigned steps)
{
	explorer->steps_left = PU_MIN(explorer->steps_left, steps);
}

/* Whether the path stands at the very instruction at which the code's thread does. */
bool pu_explorer_has_arrived(const struct pu_explorer *explorer, const struct pu_code *code);
