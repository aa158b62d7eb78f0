/*
 * The layout that a plan asks the kernel for. These records are the kernel's or our own, aligned
 * and in the host's byte order, so they need no cursor.
 */
#pragma once

#include "perfdata/header.h"

/* The CPU follows if it is sampled, and then the period. */
struct pu_sample_start {
	struct perf_event_header header;
	uint64_t id, ip;
	int32_t pid, tid;
	uint64_t time;
};

/* Other records end in this, the CPU if it is sampled, and the id. */
struct pu_trailer_start {
	int32_t pid, tid;
	uint64_t time;
};

struct pu_lost_body {
	uint64_t id, count;
};

static inline size_t pu_cpu_field_size(const struct pu_perf_event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_CPU ? sizeof(uint64_t) : 0;
}

static inline size_t pu_trailer_size(const struct pu_perf_event *event)
{
	return sizeof(struct pu_trailer_start) + pu_cpu_field_size(event) + sizeof(uint64_t);
}
