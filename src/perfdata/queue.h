/*
 * Records that wait for their turn. perf writes each CPU's buffer as it finds it, so a recording is
 * a few long runs that are already in order. Only the runs are kept, in a heap, and are merged as
 * they are taken out: no record is moved or sorted, and none costs any memory.
 */
#pragma once

#include "perfdata/stream.h"

/* Records that follow each other in one chunk, with keys that never fall. */
struct pu_run {
	uint64_t key;	   /* Of the first record. */
	uint64_t sequence; /* Orders equal keys as they were written. */
	struct pu_chunk *chunk;
	uint32_t next, end;
	uint64_t file_offset; /* Of the first record, or of the one that it was compressed in. */
	bool was_compressed;
};

/* There is a run for each time that a buffer was emptied; with --overwrite, for each record. */
enum { PU_MAX_RUNS = 1 << 24 };

/* All zeros is an empty queue. */
struct pu_queue {
	PU_ARRAY(struct pu_run) heap;
	struct pu_run growing; /* Not yet in the heap, which has room for it. */
	uint64_t last_key, runs_made;
};

[[nodiscard]] bool pu_queue_add(struct pu_queue *queue, const struct pu_stream_record *record,
				uint64_t key, uint64_t file_offset);

/* The run that has the earliest record, or NULL. */
struct pu_run *pu_queue_first(struct pu_queue *queue);

/* Call this after moving the first run's `next` and, unless it has ended, its `key`. */
void pu_queue_update(struct pu_queue *queue);

/* The greatest key with which the first run is sure to stay the first. */
uint64_t pu_queue_lead(const struct pu_queue *queue);

void pu_queue_free(struct pu_queue *queue);
