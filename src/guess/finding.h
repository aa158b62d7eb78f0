/* What an analysis has found out about a frame, and how that becomes a row. */
#pragma once

#include "base/arena.h"
#include "guess/state.h"
#include "table/row.h"

/* The caller's state, in terms of the registers at the place. */
struct pu_finding {
	struct pu_value cfa, return_address;
	struct pu_value registers[PU_MAX_COLUMNS]; /* Only callee-saved ones count. */
};

/* The frame of a function that has set up its frame pointer. */
void pu_finding_by_frame_pointer(struct pu_finding *finding, const struct pu_arch *arch);

/* That of one which has saved nothing, and has lowered the stack pointer by `depth`. */
void pu_finding_by_depth(struct pu_finding *finding, const struct pu_arch *arch, int32_t depth);

/* The frame that a table gives at a call. False unless the return address is saved in it. */
bool pu_finding_by_call_row(struct pu_finding *finding, const struct pu_arch *arch,
			    const struct pu_row *row);

/* Whether two findings lead to the same caller. */
bool pu_findings_agree(const struct pu_finding *a, const struct pu_finding *b);

/* Whether it could be a frame at all: it can be computed, and leads up the stack. */
bool pu_finding_is_sound(const struct pu_finding *finding, const struct pu_arch *arch);

/* For a sound finding. An expression goes in `arena`. Returns false if memory has run out. */
bool pu_finding_to_row(const struct pu_finding *finding, const struct pu_arch *arch,
		       struct pu_arena *arena, struct pu_row *row);

/* The bytes by which a call itself lowers the stack pointer. */
static inline int32_t pu_call_push_size(const struct pu_arch *arch)
{
	return arch->link_column == PU_NO_COLUMN ? arch->word_size : 0;
}

/* Where a function that has just been called finds its return address. */
struct pu_value pu_state_return_address(const struct pu_state *state);
