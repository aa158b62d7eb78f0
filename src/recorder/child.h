/*
 * The recorded command, and the signals that reach the recorder. The command shares our terminal
 * and process group, and starts with the signal mask and dispositions that we were given.
 */
#pragma once

#include "perfunwind.h"

#include <signal.h>
#include <sys/types.h>

struct child {
	pid_t pid; /* 0 if there is no command. */
	const char *name;
	int signal_fd; /* Readable when child_take_signals() has work. */
	int socket;    /* Until it starts. */
	sigset_t given_mask;
	bool has_exited;
	int wait_status;
	int signal_to_pass_on;
	bool was_dismissed;
};

/*
 * Takes over the signals that end a recording and, unless `argv` is NULL, forks a process that
 * waits to run it. Call it before there are other threads, and child_wait() even after a failure.
 */
enum pu_status child_prepare(struct child *child, char *const *argv, bool keep_off_stdout,
			     struct pu_error *error);

/* Returns once the command has been executed. */
enum pu_status child_start(struct child *child, struct pu_error *error);

/* Returns whether the recording is over. */
bool child_take_signals(struct child *child);

/* Asks the command to end, as it has served its purpose. It then counts as a success. */
void child_dismiss(struct child *child);

/* Passes on the signal that ended the recording, waits, and returns waitpid()'s status. */
int child_wait(struct child *child);
