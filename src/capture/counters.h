/* The plan's events, opened on its tasks and CPUs and writing to the rings. */
#pragma once

#include "base/map.h"
#include "capture/buffers.h"
#include "perfdata/record.h"

struct pu_counters {
	const struct pu_plan *plan;
	const struct pu_buffers *buffers;
	struct pu_numbers fds;
	struct pu_numbers life_fds; /* Each hangs up once a task and its offspring have exited. */
	struct pu_numbers pids;	    /* The processes of the tasks that were asked for. */

	/* A thread that starts while we attach may both inherit an event and be given its own. */
	bool may_overlap;
	struct pu_map first_ids; /* By thread, and event and CPU. */
};

/*
 * Tasks are tracked from now on, and sampled once enabled. `counters` starts as zeros. Close it
 * even after a failure.
 */
enum pu_status pu_counters_open(struct pu_counters *counters, const struct pu_plan *plan,
				const struct pu_buffers *buffers, struct pu_error *error);
void pu_counters_close(struct pu_counters *counters);

void pu_counters_enable(const struct pu_counters *counters, bool enable);

/* All records that found no room so far; 0 if the kernel does not tell. */
uint64_t pu_counters_lost(const struct pu_counters *counters);

/* Sees each record in time order. Sets `is_double` for a sample that overlapping events took. */
[[nodiscard]] bool pu_counters_find_double(struct pu_counters *counters,
					   const struct pu_record *record, int32_t cpu,
					   bool *is_double);
