/* Tracepoints, as tracefs describes them. A name is "system:event". */
#pragma once

#include "perfdata/header.h"

enum pu_status pu_tracefs_id(const char *name, uint64_t *id, struct pu_error *error);

/* Gives the header the TRACING_DATA feature for its tracepoints, if it has any. */
enum pu_status pu_tracefs_describe(struct pu_header *header, struct pu_error *error);
