/* The frames of one sample: from its recorded call chain, from its copied stack, or from both. */
#pragma once

#include "pipeline/engine.h"
#include "unwind/walker.h"

struct pu_frames {
	struct pu_frame *items; /* As in a PU_ARRAY, but with a name for the type. */
	size_t count, capacity;
};

struct pu_stack_source {
	struct pu_engine *engine;
	const struct pu_record *record;
	const struct pu_raw_sample *raw;
	const struct pu_moment *moment;
};

/* Appends the frames, and sets the sample's counts and its stop. False if memory has run out. */
[[nodiscard]] bool pu_stack_build(struct pu_walker *walker, const struct pu_stack_source *source,
				  struct pu_frames *frames, struct pu_sample *sample);

/* What the walker is given for the sample. Its `arch` is NULL if we cannot unwind the task. */
struct pu_walk_input pu_stack_walk_input(const struct pu_stack_source *source);
