/* Where a peer's stacks part from ours, grouped by the last function in common and the next. */
#pragma once

#include "contender.h"

struct our_stack {
	size_t count;
	enum pu_stop stop;
	struct pu_frame frames[MAX_FRAMES];
};

struct disagreement {
	uint64_t count, first_sample;
	const struct pu_location *location; /* In the first sample. */
	const char *symbol;
	const char *theirs, *ours, *detail; /* What each does next. */
};

struct disagreements {
	struct pu_symbolizer *symbolizer;
	uint64_t agreements;
	PU_ARRAY(struct disagreement) groups;
	struct pu_map index;
};

void disagreements_note(struct disagreements *disagreements, const struct sample *sample,
			const struct our_stack *ours, const struct stack *theirs);

/* Prints the groups, largest first. Nothing can be noted afterwards. */
void disagreements_print(struct disagreements *disagreements, const char *peer);
void disagreements_destroy(struct disagreements *disagreements);
