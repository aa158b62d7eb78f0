/* A profile as text, with a section for each event that has samples. */
#pragma once

#include "output/listing.h"

struct report_options {
	struct listing_options listing;
	bool is_tree;
	const char *callers_of; /* A function's name, or NULL. */
	double least_percent;	/* A tree leaves out what is smaller. */
};

/* Whether `wanted` is a function's name, in which its parameters or version may be left out. */
bool names_function(const char *wanted, const char *name);

/* A failure is left in the sink. */
void write_report(const struct view *view, const struct report_options *options, struct sink *sink);
