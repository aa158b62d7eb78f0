/* What a recording says of itself. It does not change once its source is open. */
#pragma once

#include "base/array.h"
#include "base/build_id.h"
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

struct pu_header {
	struct pu_recording public;
	PU_ARRAY(struct pu_perf_event *) events;
	PU_ARRAY(struct pu_listed_build_id) build_ids;
	bool swap;	      /* Records and stacks are not in the host's byte order. */
	unsigned elf_machine; /* 0 if the recording does not say. */
	int clock_id;	      /* Of the records' times; -1 for perf's own clock. */
	struct pu_time_conversion time_conversion;
	int64_t finished_at; /* Nanoseconds since 1970, at the latest; 0 if unknown or still going.
			      */
	uid_t owner;	     /* Of the file. */
};
