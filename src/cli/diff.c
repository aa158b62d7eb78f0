#include "output/diff.h"
#include "base/error.h"
#include "cli/listing.h"
#include "cli/view.h"

#include <unistd.h>

struct arguments {
	struct input_options input;
	struct listing_arguments listing;
	const char *paths[2];
};

struct side {
	struct input input;
	struct view view;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->input;
		state->child_inputs[1] = &arguments->listing;
		return 0;
	case ARGP_KEY_ARG:
		if (state->arg_num >= PU_COUNT(arguments->paths))
			return ARGP_ERR_UNKNOWN;
		arguments->paths[state->arg_num] = argument;
		return 0;
	case ARGP_KEY_END:
		if (!arguments->paths[1])
			argp_error(state, "give two recordings");
		check_weight(state, &arguments->input, arguments->listing.counts_samples);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* A damaged recording is not compared, as what it lacks would look like a gain. */
static enum pu_status read_side(struct side *side, struct arguments *arguments, const char *path,
				struct pu_error *error)
{
	enum pu_status status;

	arguments->input.path = path;
	side->view.counts_samples = arguments->listing.counts_samples;
	status = input_open(&side->input, &arguments->input, PU_DETAIL_INLINES, error);
	side->input.is_one_of_several = true;
	if (status == PU_OK)
		status = view_read(&side->view, &side->input, error);
	return status == PU_END ? PU_OK : status;
}

static enum pu_status print_diff(const struct view *before, const struct view *after,
				 const struct listing_options *options, struct pu_error *error)
{
	bool have_event_in_common = false;
	struct sink *sink;

	for (size_t i = 0; i < before->recording->event_count; i++) {
		const struct pu_event *event = before->recording->events[i];

		if (profile_total(&before->profile, i).samples && matching_event(event, after))
			have_event_in_common = true;
	}
	if (!have_event_in_common && before->profile.stacks.count)
		return pu_fail(error, PU_ERR_INVALID, "cannot compare %s with %s",
			       before->event->name, after->event->name);
	sink = sink_new(STDOUT_FILENO, "standard output", false);
	if (!sink)
		return pu_fail_nomem(error);
	write_diff(before, after, options, sink);
	return sink_close(sink, error);
}

int command_diff(int argc, char **argv)
{
	const struct argp_child children[] = { comparing_children[0],
					       { .argp = &listing_argp },
					       {} };
	const struct argp argp = {
		.parser = parse_option,
		.args_doc = "BEFORE AFTER",
		.doc = "Show which functions gained or lost between two recordings, in time or counts.",
		.children = children,
	};
	struct arguments arguments = {};
	struct side before = {}, after = {};
	struct pu_error error;
	enum pu_status status;
	int result;

	parse_arguments(&argp, argc, argv, 0, &arguments);
	status = read_side(&before, &arguments, arguments.paths[0], &error);
	if (status == PU_OK)
		status = read_side(&after, &arguments, arguments.paths[1], &error);
	if (status == PU_OK)
		status = print_diff(&before.view, &after.view, &arguments.listing.options, &error);
	profile_free(&before.view.profile);
	profile_free(&after.view.profile);
	arguments.input.quiet |= status != PU_OK;
	input_close(&before.input, PU_OK, nullptr);
	result = input_close(&after.input, status, &error);
	input_options_free(&arguments.input);
	return result;
}
