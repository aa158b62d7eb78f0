/* Records of our own making, in the layout of a live capture. */
#pragma once

#include "perfdata/record.h"

/*
 * Each allocates record->bytes, which the caller frees, and returns false if memory has run out.
 * The caller sets record->event and record->time first. Time 0 stands for "before all else".
 */

/* An MMAP2, with the build id in place of the inode if there is one. */
[[nodiscard]] bool pu_compose_mmap(struct pu_record *record, const struct pu_mmap *mmap);
[[nodiscard]] bool pu_compose_comm(struct pu_record *record, int32_t pid, int32_t tid,
				   const char *name);
/* The FORK of a task that is already running. */
[[nodiscard]] bool pu_compose_fork(struct pu_record *record, int32_t pid, int32_t tid);
[[nodiscard]] bool pu_compose_lost(struct pu_record *record, uint64_t count);
