/* Where a recording goes: a file, a series of files, or a stream. */
#pragma once

#include "perfunwind.h"

#include <time.h>

struct target {
	int fd; /* -1 between files. */
	bool is_stream;
	const char *name;	     /* For messages. */
	char *path, *temporary_path; /* NULL for a stream or a device. */
	struct timespec begun_at;
};

/*
 * "-" is standard output. A file is made under another name and has mode 0600, so nothing that was
 * there is touched before target_publish(). Call target_free() even after a failure.
 */
enum pu_status target_open(struct target *target, const char *path, struct pu_error *error);

/* By whatever name, such as /dev/stdout. */
bool target_is_stdout(const struct target *target);

/* Gives the file its name. One that had the name, unless it is empty, becomes NAME.old. */
enum pu_status target_publish(struct target *target, struct pu_error *error);

enum pu_status target_close(struct target *target, struct pu_error *error);

/* For a series: renames the closed file to NAME.TIME, by when it was begun, and begins another. */
enum pu_status target_retire(struct target *target, struct pu_error *error);
enum pu_status target_reopen(struct target *target, struct pu_error *error);

void target_free(struct target *target);
