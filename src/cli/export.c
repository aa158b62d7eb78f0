#include "cli/export.h"

#include "base/error.h"
#include "cli/destination.h"
#include "cli/view.h"
#include "output/perf.h"

#include <unistd.h>

enum { KEY_FORMAT = FIRST_COMMAND_KEY, KEY_WEIGHT };

/* This one is written record by record, not from a profile. */
static const struct format perf_format = { .name = "perf",
					   .extension = ".data",
					   .detail = PU_DETAIL_ADDRESSES };

static const struct format *const formats[] = { &html_format, &folded_format, &pprof_format,
						&firefox_format, &perf_format };

struct request {
	struct input_options *input;
	const char *path;
	const struct format *format;
	bool counts_samples;
};

static const struct format *format_by_extension(const char *path)
{
	size_t length = strlen(path);

	for (size_t i = 0; i < PU_COUNT(formats); i++) {
		size_t tail = strlen(formats[i]->extension);

		if (length >= tail && strcasecmp(path + length - tail, formats[i]->extension) == 0)
			return formats[i];
	}
	return nullptr;
}

static const struct format *parse_format(const struct argp_state *state, const char *name)
{
	for (size_t i = 0; i < PU_COUNT(formats); i++)
		if (strcmp(formats[i]->name, name) == 0)
			return formats[i];
	argp_error(state, "there is no format '%s': use html, folded, pprof, firefox or perf",
		   name);
	return nullptr;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = request->input;
		return 0;
	case 'o':
		request->path = argument;
		return 0;
	case KEY_FORMAT:
		request->format = parse_format(state, argument);
		return 0;
	case KEY_WEIGHT:
		request->counts_samples = parse_weight(state, argument);
		return 0;
	case ARGP_KEY_END:
		if (!request->format)
			request->format = format_by_extension(request->path);
		if (!request->format)
			argp_error(state, "give --format, or -o with a name that ends in .html, "
					  ".folded, .pb.gz, .json.gz or .data");
		check_weight(state, request->input, request->counts_samples);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "output", 'o', "FILE", 0, "Where to write (default: standard output)", 0 },
	{ "format", KEY_FORMAT, "NAME", 0, "The format (default: by the extension of FILE)", 0 },
	{ "weight", KEY_WEIGHT, "KIND", 0, WEIGHT_HELP, 0 },
	{},
};

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.doc = "Write a flame graph, or a file for another tool.\v"
	       "Formats:\n"
	       "  html     .html     An interactive flame graph in one file\n"
	       "  folded   .folded   Folded stacks, for FlameGraph, inferno and speedscope\n"
	       "  pprof    .pb.gz    For `go tool pprof`\n"
	       "  firefox  .json.gz  For the Firefox Profiler\n"
	       "  perf     .data     perf.data with call chains in place of stack copies",
	.children = reading_children,
};

static void mention_other_events(const struct view *view)
{
	for (size_t i = 0; i < view->profile.roots.count; i++) {
		uint32_t other = view->profile.roots.items[i]->event;

		if (other != view->event->index) {
			message("warning: only %s is exported; --event chooses another, such as %s",
				view->event->name, view->recording->events[other]->name);
			return;
		}
	}
}

static enum pu_status write_view(const struct format *format, struct view *view,
				 const struct destination *destination, struct pu_error *error)
{
	struct sink *sink = sink_new(destination->fd, destination->name, format->is_compressed);

	if (!sink)
		return pu_fail_nomem(error);
	if (!format->shows_all_events)
		mention_other_events(view);
	if (!format->write(view, sink))
		sink_out_of_memory(sink);
	return sink_close(sink, error);
}

/* Damage in the input is a failure, but the output is complete with what came before it. */
static enum pu_status export_profile(const struct request *request, struct input *input,
				     const struct destination *destination, bool *is_complete,
				     struct pu_error *error)
{
	const struct format *format = request->format;
	struct view view = { .counts_samples = request->counts_samples,
			     .profile.flags = format->profile_flags };
	enum pu_status status = view_read(&view, input, error);

	if (input_is_usable(input, status)) {
		*is_complete = write_view(format, &view, destination, error) == PU_OK;
		status = *is_complete ? status : error->status;
	}
	profile_free(&view.profile);
	return status;
}

static bool accepts(void *input, const struct pu_sample *sample)
{
	return input_accepts(input, sample);
}

static enum pu_status export_records(struct input *input, const struct destination *destination,
				     bool *is_complete, struct pu_error *error)
{
	struct perf_export request = {
		.session = input->session,
		.filter = input->filter,
		.filter_options = &input->options->filter,
		.accepts = accepts,
		.data = input,
		.fd = destination->fd,
		.name = destination->name,
	};

	return perf_export(&request, is_complete, error);
}

static enum pu_status export_input(const struct request *request, struct input *input,
				   struct pu_error *error)
{
	bool is_perf = request->format == &perf_format;
	struct destination destination;
	bool is_complete = false;
	enum pu_status status;

	/* Like perf's own files, these are private, as they show the layout of memory. */
	status = destination_open(&destination, request->path, input->path, is_perf ? 0600 : 0666,
				  error);
	if (status != PU_OK)
		return status;
	if ((is_perf || request->format->is_compressed) && isatty(destination.fd))
		status = pu_fail(error, PU_ERR_INVALID, "%s is not for a terminal: give -o FILE",
				 request->format->name);
	else if (is_perf)
		status = export_records(input, &destination, &is_complete, error);
	else
		status = export_profile(request, input, &destination, &is_complete, error);
	if (!is_complete)
		destination_abandon(&destination);
	else if (destination_commit(&destination, error) != PU_OK)
		status = error->status;
	return status;
}

static int run_request(const struct request *request)
{
	struct pu_error error;
	enum pu_status status;
	struct input input;

	status = input_open(&input, request->input, request->format->detail, &error);
	if (status == PU_OK)
		status = export_input(request, &input, &error);
	return input_close(&input, status, &error);
}

const char *export_extension(const char *path)
{
	const struct format *format = format_by_extension(path);

	return format && format != &perf_format ? path + strlen(path) - strlen(format->extension) :
						  nullptr;
}

int export_recording(struct input_options *input, const char *path)
{
	return run_request(&(struct request){ input, path, format_by_extension(path), false });
}

int command_export(int argc, char **argv)
{
	struct input_options input = {};
	struct request request = { .input = &input, .path = "-" };
	int result;

	parse_arguments(&argp, argc, argv, 0, &request);
	result = run_request(&request);
	input_options_free(&input);
	return result;
}
