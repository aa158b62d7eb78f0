/* Runs a live capture from start to end, and writes it to perf.data. */
#pragma once

#include "perfunwind.h"

struct recorder_options {
	struct pu_capture_options capture; /* With no tasks in it, the command is recorded. */
	struct pu_options session;
	char *const *command;	     /* May be NULL. */
	char *const *command_line;   /* Ours, for the file. */
	const char *path;	     /* "-" is standard output. */
	uint64_t duration, rotation; /* In nanoseconds; 0 for none. */
	int compression_level;
	bool keeps_stacks;
	bool fills_cache;
	bool counts_names;
	/* Called as soon as the recording fails, since the command runs on. */
	void (*report_failure)(const struct pu_error *error);
};

struct recorder_result {
	struct pu_stats stats;
	uint64_t frames, named_frames;
	uint64_t bytes, files; /* No files means that the recording never began. */
	bool is_stream;
	int wait_status; /* The command's, as waitpid() gives it. */
};

/*
 * Returns once the files are complete and the command has exited; with PU_END if a stream's reader
 * went away. What was written before a failure is readable.
 */
enum pu_status recorder_run(const struct recorder_options *options, struct recorder_result *result);
