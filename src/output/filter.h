/*
 * Choosing samples and frames. A filter hands on ordinary samples, so that no output has to know
 * about it: a frame that loses some of its inlined functions gets a location that lacks them.
 */
#pragma once

#include "base/array.h"
#include "perfunwind.h"

#include <regex.h>

struct filter_ids {
	PU_ARRAY(int32_t) list;
};

struct filter_words {
	PU_ARRAY(const char *) list;
};

struct filter_patterns {
	PU_ARRAY(regex_t *) list;
};

/* All zeros lets everything through. Within a list, any item may match. */
struct filter_options {
	struct filter_ids pids, tids;
	struct filter_words comms, events;
	struct filter_patterns hide, only;
	uint64_t start_time, end_time; /* Both inclusive. An end of 0 is none. */
	uint32_t max_stack;
	bool no_inline;
	bool wall; /* Make one event of the time on and off the CPU. */
};

void filter_options_free(struct filter_options *options);

struct filter;

/* The options and the recording must outlive the filter. Fails if it lacks a wanted event. */
enum pu_status filter_new(const struct filter_options *options,
			  const struct pu_recording *recording, struct filter **filter,
			  struct pu_error *error);
void filter_free(struct filter *filter);

/* The recording whose events the filtered samples have. */
const struct pu_recording *filter_recording(const struct filter *filter);

/* Whether a sample's task, time and event are wanted. */
bool filter_accepts(const struct filter *filter, const struct pu_sample *sample);

/* An accepted sample as it is to be shown, until the next call. NULL if memory has run out. */
const struct pu_sample *filter_rewrite(struct filter *filter, const struct pu_sample *sample);
