/* What a recording says of itself. It does not change once its source is open. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/build_id.h"
#include "base/cursor.h"
#include "base/map.h"
#include "perfdata/format.h"
#include "perfunwind.h"

#include <linux/perf_event.h>
#include <sys/types.h>

struct pu_perf_event {
	struct pu_event public;
	struct perf_event_attr attr; /* In the host's byte order. */
	PU_ARRAY(uint64_t) ids;
};

struct pu_listed_build_id {
	const char *path;
	bool is_kernel;
	struct pu_build_id id;
};

/* PERF_RECORD_TIME_CONV: from the CPU's counter to the recording's clock. */
struct pu_time_conversion {
	uint64_t shift, multiplier, zero, cycles, mask; /* The multiplier is 0 if there is none. */
	bool is_short;
};

struct pu_bytes {
	const uint8_t *start;
	size_t size;
};

struct pu_header {
	struct pu_recording public;
	PU_ARRAY(struct pu_perf_event *) events;
	PU_ARRAY(struct pu_listed_build_id) build_ids;
	bool swap;	     /* Records and stacks are not in the host's byte order. */
	bool is_from_hiperf; /* Its features have perf's numbers, but not all have perf's layout. */
	unsigned elf_machine; /* 0 if the recording does not say. */
	int clock_id;	      /* Of the records' times; -1 for perf's own clock. */
	struct pu_time_conversion time_conversion;
	/* Nanoseconds since 1970, at the latest; 0 if unknown or still going. */
	int64_t finished_at;
	int64_t started_at; /* The same for when its file was made. */
	uid_t owner;	    /* Of the file. */

	/* As they were recorded, for the writer and for tracepoints. Empty if absent. */
	struct pu_bytes features[PU_FEATURES_OF_PERF_6_1];
	struct pu_map event_by_id;
	struct pu_map stack_nodes; /* Of hiperf, by pid and index. */
	struct pu_arena arena;	   /* Holds the events, the features and all text. */
};

enum { PU_MAX_EVENTS = 1 << 16 };

/* A source calls init, adds what it knows, and calls finish. NULL and false mean out of memory. */
void pu_header_init(struct pu_header *header);
struct pu_perf_event *pu_header_add_event(struct pu_header *header,
					  const struct perf_event_attr *attr);
[[nodiscard]] bool pu_header_add_id(struct pu_header *header, struct pu_perf_event *event,
				    uint64_t id);
/* Names the events that have no name yet, and derives the rest of each struct pu_event. */
[[nodiscard]] bool pu_header_finish(struct pu_header *header);
void pu_header_destroy(struct pu_header *header);

static inline struct pu_perf_event *pu_header_event(const struct pu_header *header, uint64_t id)
{
	return pu_map_get_pointer(&header->event_by_id, id, 0);
}
