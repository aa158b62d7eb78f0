/* Samples as text, laid out as by `perf script` of perf 7.2. */
#pragma once

#include "output/sink.h"

enum script_field {
	SCRIPT_COMM = 1 << 0,
	SCRIPT_PID = 1 << 1,
	SCRIPT_TID = 1 << 2,
	SCRIPT_CPU = 1 << 3,
	SCRIPT_TIME = 1 << 4,
	SCRIPT_PERIOD = 1 << 5,
	SCRIPT_EVENT = 1 << 6,
	SCRIPT_TRACE = 1 << 7,
	SCRIPT_IP = 1 << 8,
	SCRIPT_SYM = 1 << 9,
	SCRIPT_SYMOFF = 1 << 10,
	SCRIPT_DSO = 1 << 11,
	SCRIPT_SRCLINE = 1 << 12,
};

/* An event's fields are its usual ones, less those removed, plus those added. */
struct script_options {
	unsigned added, removed;
	bool nanoseconds;
};

struct script;

/* Returns NULL if memory has run out. */
struct script *script_new(const struct script_options *options,
			  const struct pu_recording *recording, struct sink *sink);
void script_free(struct script *script);

/* A failure is left in the sink. */
void script_add(struct script *script, const struct pu_sample *sample);
