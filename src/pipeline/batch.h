/*
 * A window of records on its way to becoming samples with stacks. It is read, which must happen in
 * order and one batch at a time; then unwound and named, on any thread; then delivered, in order.
 */
#pragma once

#include "pipeline/engine.h"
#include "pipeline/stacks.h"

struct pu_batch_sample {
	struct pu_sample public;
	struct pu_moment moment; /* Until the window is given back. */
	uint32_t record;	 /* In the window. */
	uint32_t first_frame, first_counter, counter_count;
	bool is_malformed;
};

struct pu_batch {
	struct pu_window window;
	PU_ARRAY(struct pu_batch_sample) samples;
	struct pu_frames frames;
	PU_ARRAY(struct pu_counter) counters;
	struct pu_arena fields;

	/* Sites that must be named before delivery, and the binaries that they are in. */
	PU_ARRAY(struct pu_site *) unnamed;
	PU_ARRAY(struct pu_binary *) binaries;

	struct pu_stats tally;	 /* Its share of the totals that do not count samples. */
	uint64_t malformed_at;	 /* The file offset of its first malformed record, or 0. */
	uint32_t malformed_type; /* That record's type. */
};

/* One thread's means of unwinding batches. All zeros until it is first used. */
struct pu_worker {
	struct pu_walker *walker;
	struct pu_tracepoints *tracepoints;
};

void pu_worker_destroy(struct pu_worker *worker);

/* Borrows the next window, applies its records to the machine, and notes each sample's moment. */
enum pu_status pu_batch_read(struct pu_batch *batch, struct pu_engine *engine,
			     struct pu_error *error);

/* These two tell the context if memory runs out. */
void pu_batch_unwind(struct pu_batch *batch, struct pu_engine *engine, struct pu_worker *worker);
void pu_batch_name(struct pu_batch *batch, struct pu_engine *engine);

/* Gives back the window and the moments. It has the same rule for threads as reading. */
void pu_batch_release(struct pu_batch *batch, struct pu_engine *engine);

void pu_batch_free(struct pu_batch *batch);
