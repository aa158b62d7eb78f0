/* What each function gained or lost between two profiles, which are matched by name alone. */
#pragma once

#include "output/listing.h"

/* The event of `after` that measures the same as one of `before`, or NULL. */
const struct pu_event *matching_event(const struct pu_event *event, const struct view *after);

/* Writes a section for each event that both have. A failure is left in the sink. */
void write_diff(const struct view *before, const struct view *after,
		const struct listing_options *options, struct sink *sink);
