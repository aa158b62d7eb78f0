/* The perf.data export: a recording with call chains in place of its registers and stacks. */
#pragma once

#include "output/filter.h"

struct perf_export {
	struct pu_session *session; /* No sample may have been taken from it. */
	struct filter *filter;
	const struct filter_options *filter_options;
	/* Asked once about each sample. */
	bool (*accepts)(void *data, const struct pu_sample *sample);
	void *data;
	int fd;
	const char *name; /* For messages. */
};

/*
 * Returns how the session ended, which is PU_END if all is well, or why the output failed.
 * `is_complete` says whether the output has all that could be read.
 */
enum pu_status perf_export(const struct perf_export *request, bool *is_complete,
			   struct pu_error *error);
