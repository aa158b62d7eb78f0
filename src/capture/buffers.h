/*
 * The rings of a capture, and how much stack they can carry. Each CPU has one ring for samples and
 * another for the records about tasks, so that a flood of samples cannot lose a mapping.
 */
#pragma once

#include "capture/plan.h"
#include "capture/ring.h"

struct pu_buffers {
	struct pu_ring *rings; /* Those for the plan's online_cpus, then those for sampled_cpus. */
	size_t count;
	struct pu_ring *task_rings, *sample_rings; /* The two parts of `rings`. */
};

/*
 * Maps rings as large as the plan needs or the limits allow, and gives its events the largest stack
 * copies that those can carry. `buffers` starts as zeros. Close it even after a failure.
 */
enum pu_status pu_buffers_open(struct pu_buffers *buffers, struct pu_plan *plan,
			       struct pu_context *context, struct pu_error *error);
void pu_buffers_close(struct pu_buffers *buffers);
