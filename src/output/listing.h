/* What `report` and `diff` share: functions' weights, and lines that fit a terminal. */
#pragma once

#include "output/format.h"

struct listing_options {
	size_t columns; /* 0 if lines may be of any length. */
	size_t rows;	/* The most functions to list; 0 for all. */
	bool by_total;	/* Sort by it, and not by self. */
};

struct function_weight {
	uint64_t self, total;
};

/*
 * The weights of one event, by label. A sample counts once in a total, however deep the recursion,
 * and one with no frames goes to its thread. The caller frees them. NULL if memory has run out.
 */
struct function_weight *weigh_functions(const struct view *view, const struct pu_event *event);

/* Adds a weight, in milliseconds if it is a time, and right-aligned. `sign` may be "". */
enum { AMOUNT_WIDTH = 14 };
void add_amount(struct text *line, const struct view *view, const struct pu_event *event,
		const char *sign, uint64_t weight, int width);

/* Adds a name, less its middle if it is wider than `width`, unless that is 0. Returns its width. */
size_t add_fitted(struct text *line, const char *name, size_t width);

/* The same for a label's name, after `used` columns of the line are spoken for. */
size_t add_fitted_label(struct text *line, const struct profile *profile, uint32_t label,
			const struct listing_options *options, size_t used);
