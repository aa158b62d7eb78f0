/*
 * Runs batches through their stages on as many threads as the work can use, and hands them over in
 * order. The calling thread works too whenever it would otherwise wait, so one job means no thread.
 * One thread at a time may call these.
 */
#pragma once

#include "pipeline/batch.h"

struct pu_scheduler;

/* Returns NULL if memory has run out. */
struct pu_scheduler *pu_scheduler_new(struct pu_engine *engine);
void pu_scheduler_free(struct pu_scheduler *scheduler);

/*
 * Takes back the previous batch, and gets the next. With `keep_window`, which must be the same in
 * every call, a batch still has its records and moments. Returns what the source does, but waits
 * unless that is live.
 */
enum pu_status pu_scheduler_next(struct pu_scheduler *scheduler, bool keep_window,
				 const struct pu_batch **batch, struct pu_error *error);

/* Stops a live source. */
void pu_scheduler_stop_source(struct pu_scheduler *scheduler);
