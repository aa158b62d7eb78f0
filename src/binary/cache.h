/* What keeps a recorder's file readable after the binaries have changed. Any thread. */
#pragma once

#include "binary/binary.h"

/*
 * The build id of a binary of a live capture, which has the size 0 if there is none. It costs next
 * to nothing for a file, also after the process has gone.
 */
struct pu_build_id pu_binary_build_id(struct pu_binary *binary);

/* The generation of its inode, with its stamp if its file was within reach: see stamp.h. */
uint64_t pu_binary_generation(struct pu_binary *binary);

/* The path under which perf lists and caches it: its own, but "[vdso32]" for a 32-bit task's. */
const char *pu_binary_listed_path(struct pu_binary *binary);

/*
 * Copies a file with its own debug file, a vdso, or for the kernel its kallsyms, into perf's
 * build-id cache. A file with no build id is copied alone. It does nothing if the copy is there, or
 * if there is no file. Retain the binary until then, so that it is copied even if it has been
 * deleted or replaced.
 */
enum pu_status pu_binary_cache(struct pu_binary *binary, struct pu_error *error);
