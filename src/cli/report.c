#include "output/report.h"
#include "base/error.h"
#include "cli/listing.h"
#include "cli/view.h"

#include <unistd.h>

enum { KEY_TREE = FIRST_COMMAND_KEY, KEY_CALLERS, KEY_MIN_PERCENT };

struct arguments {
	struct input_options input;
	struct listing_arguments listing;
	struct report_options report;
};

static double parse_percent(const struct argp_state *state, const char *text)
{
	char *end;
	double number = strtod(text, &end);

	if (end == text || *end || !(number >= 0 && number <= 100))
		argp_error(state, "--min-percent needs a number from 0 to 100, not '%s'", text);
	return number;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->input;
		state->child_inputs[1] = &arguments->listing;
		return 0;
	case KEY_TREE:
		arguments->report.is_tree = true;
		return 0;
	case KEY_CALLERS:
		arguments->report.callers_of = argument;
		return 0;
	case KEY_MIN_PERCENT:
		arguments->report.least_percent = parse_percent(state, argument);
		return 0;
	case ARGP_KEY_END:
		if (arguments->report.is_tree && arguments->report.callers_of)
			argp_error(state, "give --tree or --callers, not both");
		check_weight(state, &arguments->input, arguments->listing.counts_samples);
		arguments->report.listing = arguments->listing.options;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "tree", KEY_TREE, nullptr, 0, "Show the call tree", 0 },
	{ "callers", KEY_CALLERS, "FUNCTION", 0, "Show the tree of a function's callers", 0 },
	{ "min-percent", KEY_MIN_PERCENT, "N", 0,
	  "Leave out branches below N percent of a tree (default 0.5)", 0 },
	{},
};

/* Fails unless the function is in the profile, and then suggests one with a longer name. */
static enum pu_status check_function(const struct profile *profile, const char *function,
				     struct pu_error *error)
{
	const char *similar = nullptr;

	for (size_t i = 0; i < profile->labels.entries.count; i++) {
		const char *name = profile_label_name(profile, i);

		if (profile_label(profile, i)->kind >= LABEL_THREAD)
			continue;
		if (names_function(function, name))
			return PU_OK;
		if (strstr(name, function) && (!similar || strlen(name) < strlen(similar)))
			similar = name;
	}
	if (similar)
		return pu_fail(error, PU_ERR_INVALID, "no sample is in '%s'; did you mean '%s'?",
			       function, similar);
	return pu_fail(error, PU_ERR_INVALID, "no sample is in '%s'", function);
}

static enum pu_status print_report(const struct view *view, const struct report_options *report,
				   struct pu_error *error)
{
	struct sink *sink;

	if (report->callers_of &&
	    check_function(&view->profile, report->callers_of, error) != PU_OK)
		return error->status;
	sink = sink_new(STDOUT_FILENO, "standard output", false);
	if (!sink)
		return pu_fail_nomem(error);
	write_report(view, report, sink);
	return sink_close(sink, error);
}

int command_report(int argc, char **argv)
{
	const struct argp_child children[] = { reading_children[0], { .argp = &listing_argp }, {} };
	const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.doc = "Show the top functions, or a call tree.",
		.children = children,
	};
	struct arguments arguments = { .report.least_percent = 0.5 };
	struct view view = { .profile.flags = PROFILE_MODULES };
	struct pu_error error;
	enum pu_status status;
	struct input input;
	int result;

	parse_arguments(&argp, argc, argv, 0, &arguments);
	view.counts_samples = arguments.listing.counts_samples;
	/* A tree does not show modules, so it must not tell them apart. */
	if (arguments.report.is_tree || arguments.report.callers_of)
		view.profile.flags = 0;
	status = input_open(&input, &arguments.input, PU_DETAIL_INLINES, &error);
	if (status == PU_OK)
		status = view_read(&view, &input, &error);
	if (input_is_usable(&input, status) &&
	    print_report(&view, &arguments.report, &error) != PU_OK)
		status = error.status;
	profile_free(&view.profile);
	result = input_close(&input, status, &error);
	input_options_free(&arguments.input);
	return result;
}
