/* The recorded kernel, and whether it is the one that is running. */
#pragma once

#include "binary/catalog.h"

/* The recording's id for the kernel or a module. */
struct pu_build_id pu_kernel_build_id(const struct pu_entry *entry);

/* Whether the recording was made under the same build of the kernel as is running. */
bool pu_is_running_kernel(struct pu_catalog *catalog);

/* Opens /proc/kallsyms, or returns -1 if it hides its addresses from this user. */
int pu_open_running_kallsyms();

/* When the running kernel started, in nanoseconds since 1970. */
int64_t pu_boot_time();
