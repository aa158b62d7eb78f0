/* Reading a whole recording into a view, for the commands that add samples up. */
#pragma once

#include "cli/input.h"
#include "output/format.h"

/* Parses the argument of --weight. Returns whether samples are counted. */
bool parse_weight(const struct argp_state *state, const char *text);
#define WEIGHT_HELP "Weigh by 'period' (the default), or count 'samples'"

/* Refuses a weight that does not go with the other options. */
void check_weight(const struct argp_state *state, const struct input_options *options,
		  bool counts_samples);

/* The view's flags and weight must be set. Its event becomes the first that has samples. */
enum pu_status view_read(struct view *view, struct input *input, struct pu_error *error);

/* Whether there is something to show after this status: all samples, or those before damage. */
bool input_is_usable(const struct input *input, enum pu_status status);
