/* perf_event_open(), and what to do about each of its refusals. */
#pragma once

#include "perfunwind.h"

#include <linux/perf_event.h>

enum { PU_ANY_TASK = -1, PU_THIS_THREAD = 0 };

/* Returns a descriptor, or -1 with errno set. */
int pu_event_open(const struct perf_event_attr *attr, int32_t tid, int32_t cpu);

/* Explains, by errno, why pu_event_open() has just failed. `name` is the event's. */
enum pu_status pu_event_refusal(const char *name, const struct perf_event_attr *attr, int32_t tid,
				int32_t cpu, struct pu_error *error);

/* An event that samples nothing, on the clock and with the record trailer of `model`. */
struct perf_event_attr pu_dummy_event(const struct perf_event_attr *model);

/* Leaves the event nothing that needs the permission to sample the kernel. */
void pu_event_exclude_kernel(struct perf_event_attr *attr);
