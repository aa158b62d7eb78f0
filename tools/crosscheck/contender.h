/* What the cross-check asks of an unwinder. */
#pragma once

#include "processes.h"

enum { MAX_FRAMES = 1024 };

struct sample {
	uint64_t number; /* In the recording, from 1. */
	struct process *process;
	struct pu_snapshot snapshot;
	struct pu_register_map map;
};

/* The interrupted address, then return addresses. */
struct stack {
	size_t count;
	uint64_t addresses[MAX_FRAMES];
};

struct contender {
	const char *name;
	/* Makes what it keeps for a process, caches included, until the process's code changes. */
	void *(*attach)(const struct process *process);
	void (*detach)(void *state);
	void (*unwind)(void *state, const struct sample *sample, struct stack *stack);
};

extern const struct contender libunwind_contender, libdwfl_contender;

bool sample_register(const struct sample *sample, unsigned column, uint64_t *value);

/* From the copy of the stack, or else from a mapped file. */
bool sample_word(const struct sample *sample, uint64_t address, uint64_t *word);
