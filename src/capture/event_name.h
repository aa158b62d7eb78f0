/* Events by the names that `perf record -e` takes. */
#pragma once

#include "perfunwind.h"

#include <linux/perf_event.h>

/*
 * Sets what the name decides: the type, the config, the modes and the precision. `has_modes` tells
 * whether it chose between user and kernel mode.
 */
enum pu_status pu_event_name_parse(const char *name, struct perf_event_attr *attr, bool *has_modes,
				   struct pu_error *error);
