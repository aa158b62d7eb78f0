/* Whole writes, and the nameless files that hold what does not fit in memory. */
#pragma once

#include "perfunwind.h"

/* Returns false, with errno set, unless all the bytes were written. */
bool pu_write_all(int fd, const void *bytes, size_t size);

/* In $TMPDIR or else /var/tmp, which unlike /tmp is rarely held in memory. */
enum pu_status pu_temporary_open(int *fd, struct pu_error *error);
enum pu_status pu_temporary_append(int fd, const void *bytes, size_t size, struct pu_error *error);
