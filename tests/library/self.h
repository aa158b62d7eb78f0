/* The test program as its own subject, so that the unwinder is tested without any sampling. */
#pragma once

#include "unit.h"

#include <perfunwind.h>

enum { SELF_DEPTH = 5, MAX_FRAMES = 64 };
enum { SELF_BP, SELF_SP, SELF_IP, SELF_REGISTER_COUNT };

struct self {
	struct pu_snapshot snapshot;
	uint64_t registers[SELF_REGISTER_COUNT];
	uint8_t stack[65536];
};

struct walk {
	struct pu_frame frames[MAX_FRAMES];
	size_t count;
	enum pu_stop stop;
};

/* Takes a snapshot below SELF_DEPTH frames of descend(). Skips the test on other hosts. */
void self_capture(struct self *self);

enum pu_status self_map(struct pu_space *space);

static inline enum pu_status self_walk(const struct self *self, struct pu_walker *walker,
				       const struct pu_space *space, struct walk *walk)
{
	return pu_walker_unwind(walker, space, &self->snapshot, walk->frames, MAX_FRAMES,
				&walk->count, &walk->stop, nullptr);
}

/* Finds out whether a walk is whole, and starts with the frames of descend(). */
enum pu_status self_check(const struct walk *walk, struct pu_symbolizer *symbolizer, bool *right);

/* Starts a live capture of the calling thread. */
enum pu_status self_sample(struct pu_session **session);

int self_open_descriptors();
