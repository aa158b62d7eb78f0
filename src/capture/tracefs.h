/* Tracepoints, as tracefs describes them. A name is "system:event". */
#pragma once

#include "perfdata/header.h"

enum pu_status pu_tracefs_id(const char *name, uint64_t *id, struct pu_error *error);

/*
 * Makes the TRACING_DATA feature for the header's tracepoints, which the caller frees. It is NULL
 * if there are none.
 */
enum pu_status pu_tracefs_describe(const struct pu_header *header, char **data, size_t *size,
				   struct pu_error *error);
