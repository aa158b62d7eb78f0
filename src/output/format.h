/* The formats that are written from a profile. Each has a file, and is listed in cli/export.c. */
#pragma once

#include "output/profile.h"
#include "output/sink.h"

/* All that is shown of a recording. */
struct view {
	const char *title;
	const struct pu_recording *recording;
	const struct pu_event *event;  /* The one to show, as events are never added together. */
	bool counts_samples;	       /* Whether a sample weighs 1, and not its period. */
	uint64_t start_time, end_time; /* Of the first and last sample. */
	struct profile profile;
};

static inline uint64_t view_weight(const struct view *view, struct weight weight)
{
	return view->counts_samples ? weight.samples : weight.period;
}

struct format {
	const char *name;
	const char *extension;
	enum pu_detail detail;
	unsigned profile_flags;
	bool shows_all_events;
	bool is_compressed;
	/* Returns false if memory has run out. Other failures are left in the sink. */
	bool (*write)(struct view *view, struct sink *sink);
};

extern const struct format firefox_format, folded_format, html_format, pprof_format;
