/*
 * Turns context switches into samples of waiting. A thread's stack is sampled as it leaves the CPU.
 * A copy is kept until it comes back, and is then queued with the time between as its period.
 *
 * A sample bears the time at which its wait ended, which keeps the order. The address space of that
 * time serves, since a thread returns into its callers and so their code has stayed mapped.
 */
#pragma once

#include "base/map.h"
#include "capture/outbox.h"
#include "capture/plan.h"

/* All zeros but for the plan and the outbox is one with no waits. */
struct pu_off_cpu {
	const struct pu_plan *plan;
	struct pu_outbox *outbox;
	struct pu_map waits; /* By thread. */
};

/* These return false if memory has run out. */

/* Sees each record in time order. Sets `is_consumed` if it is not to be passed on. */
[[nodiscard]] bool pu_off_cpu_see(struct pu_off_cpu *off_cpu, const struct pu_record *record,
				  bool *is_consumed);

/* Queues what has passed of the waits still going on, and counts them anew from `time`. */
[[nodiscard]] bool pu_off_cpu_flush(struct pu_off_cpu *off_cpu, uint64_t time);

void pu_off_cpu_clear(struct pu_off_cpu *off_cpu);
