/*
 * Where an export goes. A regular file is written under another name and renamed at the end, so
 * that after a failure or a signal it is as it was. Pipes and devices are written directly.
 */
#pragma once

#include "perfunwind.h"

#include <sys/types.h>

struct destination {
	int fd;
	const char *name;	     /* For messages. */
	char *path, *temporary_path; /* NULL if it is written directly. */
};

/*
 * "-" is standard output. Refuses a file that is, or is a part of, the recording `input_path`.
 * `mode` is the most that the file may permit. On failure there is nothing to close.
 */
enum pu_status destination_open(struct destination *destination, const char *path,
				const char *input_path, mode_t mode, struct pu_error *error);

enum pu_status destination_commit(struct destination *destination, struct pu_error *error);
void destination_abandon(struct destination *destination);
