/* A tracepoint's fields as text, by the formats that the recording holds. One thread at a time. */
#pragma once

#include "perfdata/record.h"

struct pu_tracepoints;

/* Returns NULL if memory has run out. The header must outlive the result. */
struct pu_tracepoints *pu_tracepoints_new(const struct pu_header *header);
void pu_tracepoints_free(struct pu_tracepoints *tracepoints);

/* Finds the kernel function at an address, and where it starts. NULL if there is none. */
typedef const char *pu_function_finder(void *data, uint64_t address, uint64_t *start);

/* Without a finder, fields that hold a function are shown as addresses. */
void pu_tracepoints_set_finder(struct pu_tracepoints *tracepoints, pu_function_finder *find,
			       void *data);

/* The text lasts until the next call. It is "" if the format is unknown, NULL if memory ran out. */
const char *pu_tracepoints_format(struct pu_tracepoints *tracepoints,
				  const struct pu_perf_event *event, const uint8_t *raw,
				  size_t raw_size);
