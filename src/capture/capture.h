/* Live sampling with perf_event_open(), as a source of records. */
#pragma once

#include "perfdata/source.h"

/* A capture flag of our own: also report mappings of data, without which perf cannot unwind. */
constexpr uint64_t PU_CAPTURE_DATA_MAPPINGS = PU_BIT(63);

/* The context must outlive the source. */
enum pu_status pu_capture_open(struct pu_context *context, const struct pu_capture_options *options,
			       struct pu_source **source, struct pu_error *error);
