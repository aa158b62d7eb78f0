/* Records for what was there before the capture began, from /proc. They all have time 0. */
#pragma once

#include "capture/outbox.h"
#include "capture/plan.h"

/* The kernel and its modules, unless their addresses are hidden. */
enum pu_status pu_describe_kernel(const struct pu_plan *plan, struct pu_outbox *outbox,
				  struct pu_context *context, struct pu_error *error);

/* A process's threads and code. Call it once they are tracked, so that no change is missed. */
enum pu_status pu_describe_process(const struct pu_plan *plan, struct pu_outbox *outbox,
				   int32_t pid, struct pu_error *error);
enum pu_status pu_describe_all_processes(const struct pu_plan *plan, struct pu_outbox *outbox,
					 struct pu_error *error);
