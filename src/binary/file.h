/*
 * Opening a path that a recording or a binary names. Only a regular file is ever opened, so a path
 * can neither block on a FIFO nor wake a device, and a path under a root cannot lead out of it.
 */
#pragma once

#include "base/compiler.h"

#include <limits.h>
#include <stdint.h>
#include <sys/stat.h>

struct pu_file {
	int fd; /* -1 if closed. */
	struct stat status;
	char path[PATH_MAX]; /* With the root before it. */
};

/*
 * Opens a path for reading, as if `root` were "/"; the root may be NULL. On failure errno says why,
 * and is ENODEV for what is not a regular file.
 */
PU_PRINTF(3, 4)
bool pu_file_open(struct pu_file *file, const char *root, const char *format, ...);

/* Takes over a descriptor that a library has opened. */
bool pu_file_adopt(struct pu_file *file, int fd);

void pu_file_close(struct pu_file *file);

/* Why pu_file_open() failed, given its errno. */
const char *pu_file_error(int os_errno);

/* Returns how many bytes there were, which is less than `size` at the end or on an error. */
size_t pu_read_at(int fd, void *buffer, size_t size, uint64_t offset);

/* Reads the start of a file of /proc or /sys, and puts a NUL after it. Returns its length. */
PU_PRINTF(3, 4)
size_t pu_read_system_file(char *buffer, size_t size, const char *format, ...);

/* Returns how many bytes of a process's memory there were, or 0 if we may not read it. */
size_t pu_read_process(int32_t pid, void *buffer, size_t size, uint64_t address);

/* Whether others than its owner can write to a folder on the path, past `skipped` bytes of it. */
bool pu_file_is_in_shared_folder(const struct pu_file *file, size_t skipped);

/* The last part of a path. */
const char *pu_path_name(const char *path);

constexpr int64_t PU_SECOND = 1'000'000'000;

static inline int64_t pu_nanoseconds(struct timespec time)
{
	return (int64_t)((uint64_t)time.tv_sec * PU_SECOND + time.tv_nsec);
}
