/* The options that the commands which read a recording have in common. */
#pragma once

#include "cli/command.h"
#include "output/filter.h"

/* All zeros is the defaults. */
struct input_options {
	const char *path; /* "-" is standard input, and NULL is perf.data. */
	bool quiet;
	bool no_inline, lines;
	bool prints_fields; /* Of tracepoints. */
	/* input_open() adds the size, the log, the detail and the lists. */
	struct pu_options session;
	struct filter_words binary_dirs, debug_dirs;
	struct filter_options filter;
};

/*
 * Children for a command's argp, each of which takes a struct input_options. Set it in the parent:
 *
 *	case ARGP_KEY_INIT:
 *		state->child_inputs[0] = &arguments->input;
 *
 * A parent with no parser passes its own input on. Their keys lie below FIRST_COMMAND_KEY.
 */
extern const struct argp_child reading_children[];   /* -i, and all the options of the next two. */
extern const struct argp_child comparing_children[]; /* Files, names and filters, but no -i. */
extern const struct argp_child finding_children[];   /* -i, -f, -q, --jobs, and finding files. */

enum { FIRST_COMMAND_KEY = 0x200 };

/* Adds the numbers of a list such as "12,34", which it overwrites. Returns 0 or ENOMEM. */
error_t parse_ids(const struct argp_state *state, const char *option, struct filter_ids *ids,
		  char *list);

void input_options_free(struct input_options *options);
