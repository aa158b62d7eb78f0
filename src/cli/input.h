/*
 * Reading a recording as the common options say:
 *
 *	status = input_open(&input, &options, PU_DETAIL_INLINES, &error);
 *	while (status == PU_OK && (status = input_next(&input, &sample, &error)) == PU_OK)
 *		...
 *	return input_close(&input, status, &error);
 */
#pragma once

#include "cli/options.h"
#include "output/text.h"

struct input {
	struct input_options *options;
	const char *path;
	struct pu_session *session;
	struct filter *filter;
	uint64_t seen, accepted; /* Samples. */
	bool is_one_of_several;	 /* So that its summary must name it. */
	bool shows_progress;
	uint64_t next_progress_time;
};

/*
 * `detail` is what the command needs by default, which --no-inline and --lines then change. The
 * options must outlive the input. Call input_close() even after a failure.
 */
enum pu_status input_open(struct input *input, struct input_options *options, enum pu_detail detail,
			  struct pu_error *error);

/* pu_session_next(), with the filters applied and progress shown. */
enum pu_status input_next(struct input *input, const struct pu_sample **sample,
			  struct pu_error *error);

/* For those that read the session themselves: shows progress, and says if the sample is wanted. */
bool input_accepts(struct input *input, const struct pu_sample *sample);

/* Prints the summary line unless quiet, and any failure. Returns the exit status. */
int input_close(struct input *input, enum pu_status status, const struct pu_error *error);

/* Adds the summary line's account of how stacks ended, such as ", 99.5% whole stacks". */
void describe_stacks(struct text *line, const uint64_t *samples_by_stop);
