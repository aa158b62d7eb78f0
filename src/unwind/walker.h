/* Walks one thread's copied stack, frame by frame, with the cheapest tier that is exact. */
#pragma once

#include "base/map.h"
#include "unwind/registers.h"
#include "unwind/trace_cache.h"

/* One thread at a time. */
struct pu_walker {
	struct pu_trace_cache cache;
	struct pu_register_map register_map; /* Of the latest sample. */
	struct pu_map verdicts;		     /* On guessed callers, by the two sites. */
};

/* A sample's user side, in the recording's byte order. */
struct pu_walk_input {
	const struct pu_layout *layout;
	const struct pu_arch *arch;
	uint64_t time;
	uint64_t register_mask;
	const uint8_t *registers, *stack;
	uint64_t stack_size, stack_room;
	bool swap;
};

/* Returns NULL if memory has run out. pu_walker_free() frees it. */
struct pu_walker *pu_walker_create(struct pu_sites *sites);

/* False if the sample lacks the PC or the stack pointer. The thread borrows the walker's map. */
bool pu_walker_thread(struct pu_walker *walker, const struct pu_walk_input *input,
		      struct pu_thread *thread);

/* Writes at most `capacity` frames and their number, and returns why there are no more. */
enum pu_stop pu_walk(struct pu_walker *walker, const struct pu_walk_input *input,
		     struct pu_frame *frames, size_t capacity, size_t *count);
