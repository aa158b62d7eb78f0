/* A tracepoint's fields as text, by the formats that the recording holds. One thread at a time. */
#pragma once

#include "perfdata/record.h"

struct pu_tracepoints;

/* Returns NULL if memory has run out. The header must outlive the result. */
struct pu_tracepoints *pu_tracepoints_new(const struct pu_header *header);
void pu_tracepoints_free(struct pu_tracepoints *tracepoints);

/* For fields that hold an address in the kernel's code. */
struct pu_function_finder {
	/* The name of the function there, or NULL. */
	const char *(*find)(void *data, uint64_t address, uint64_t *offset);
	void *data;
};

/* The text lasts until the next call. It is "" if the format is unknown, NULL if memory ran out. */
const char *pu_tracepoints_format(struct pu_tracepoints *tracepoints,
				  const struct pu_raw_sample *sample,
				  struct pu_function_finder finder);
