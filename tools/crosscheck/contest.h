/*
 * Runs the unwinders on batches of samples. Each unwinds a batch once to be compared and to fill
 * its caches, and then a few times against the clock.
 */
#pragma once

#include "disagreements.h"
#include "perfdata/record.h"

struct contest;

/* These exit if they fail. */
struct contest *contest_new();
void contest_free(struct contest *contest);

/* Copies the sample. Its process must not change until contest_release() has been called. */
void contest_add(struct contest *contest, uint64_t number, struct process *process,
		 const struct pu_register_map *map, const struct pu_raw_sample *raw);

/* Unwinds the process's waiting samples, and drops what the unwinders know of it. */
void contest_release(struct contest *contest, struct process *process);

void contest_print(struct contest *contest);
