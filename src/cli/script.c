#include "output/script.h"
#include "base/error.h"
#include "cli/input.h"

#include <linux/perf_event.h>
#include <unistd.h>

enum { KEY_NS = FIRST_COMMAND_KEY };

struct arguments {
	struct input_options input;
	struct script_options script;
};

/* In the order of their bits. */
static const char *const field_names[] = { "comm",   "pid",   "tid",	"cpu", "time",
					   "period", "event", "trace",	"ip",  "sym",
					   "symoff", "dso",   "srcline" };

static unsigned parse_field(const struct argp_state *state, const char *name)
{
	for (size_t i = 0; i < PU_COUNT(field_names); i++)
		if (strcmp(field_names[i], name) == 0)
			return 1U << i;
	argp_error(state, "there is no field '%s'", name);
	return 0;
}

static void parse_fields(const struct argp_state *state, struct script_options *options, char *list)
{
	bool is_change = *list == '+' || *list == '-';

	if (!is_change) {
		options->added = 0;
		options->removed = ~0U;
	}
	while (list) {
		const char *word = strsep(&list, ",");
		unsigned field;

		if (is_change != (*word == '+' || *word == '-'))
			argp_error(state, "-F takes either a list of fields, or +FIELD and -FIELD");
		field = parse_field(state, word + is_change);
		options->removed |= field;
		options->added = *word == '-' ? options->added & ~field : options->added | field;
	}
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->input;
		return 0;
	case 'F':
		parse_fields(state, &arguments->script, argument);
		return 0;
	case KEY_NS:
		arguments->script.nanoseconds = true;
		return 0;
	case ARGP_KEY_END:
		arguments->input.lines |= (arguments->script.added & SCRIPT_SRCLINE) != 0;
		arguments->script.added |= arguments->input.lines ? SCRIPT_SRCLINE : 0;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "fields", 'F', "LIST", 0,
	  "The fields to print, or +FIELD and -FIELD to change the usual ones: comm, pid, tid, "
	  "cpu, time, period, event, trace, ip, sym, symoff, dso, srcline",
	  0 },
	{ "ns", KEY_NS, nullptr, 0, "Print times to the nanosecond", 0 },
	{},
};

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.doc = "Print every sample with its stack, as `perf script` does.",
	.children = reading_children,
};

/* A field that is left out in silence would shift the columns of whatever reads them. */
static enum pu_status check_fields(const struct pu_recording *recording, unsigned asked,
				   struct pu_error *error)
{
	uint64_t missing = recording->event_count ? ~0ULL : 0;

	for (size_t i = 0; i < recording->event_count; i++)
		missing &= ~recording->events[i]->sample_type;
	if (asked & SCRIPT_CPU && missing & PERF_SAMPLE_CPU)
		return pu_fail(error, PU_ERR_INVALID,
			       "the samples have no cpu field: `perf record --sample-cpu` adds it");
	if (asked & SCRIPT_TIME && missing & PERF_SAMPLE_TIME)
		return pu_fail(error, PU_ERR_INVALID,
			       "the samples have no time field: `perf record -T` adds it");
	return PU_OK;
}

static enum pu_status print_samples(struct input *input, const struct script_options *layout,
				    struct pu_error *error)
{
	struct sink *sink = sink_new(STDOUT_FILENO, "standard output", false);
	const struct pu_sample *sample;
	enum pu_status status, sink_status;
	struct script *script;

	if (!sink)
		return pu_fail_nomem(error);
	script = script_new(layout, filter_recording(input->filter), sink);
	status = script ? PU_OK : pu_fail_nomem(error);
	while (status == PU_OK && !sink_failed(sink) &&
	       (status = input_next(input, &sample, error)) == PU_OK)
		script_add(script, sample);
	script_free(script);
	sink_status = sink_close(sink, error);
	return sink_status != PU_OK ? sink_status : status;
}

static enum pu_detail detail_for(unsigned fields)
{
	if (fields & SCRIPT_IP)
		return PU_DETAIL_INLINES;
	/* A tracepoint's fields can name kernel functions. */
	return fields & SCRIPT_TRACE ? PU_DETAIL_SYMBOLS : PU_DETAIL_ADDRESSES;
}

int command_script(int argc, char **argv)
{
	struct arguments arguments = {};
	struct pu_error error;
	enum pu_status status;
	struct input input;
	unsigned possible_fields;
	int result;

	parse_arguments(&argp, argc, argv, 0, &arguments);
	possible_fields = ~arguments.script.removed | arguments.script.added;
	arguments.input.prints_fields = possible_fields & SCRIPT_TRACE;
	status = input_open(&input, &arguments.input, detail_for(possible_fields), &error);
	/* Progress would be mixed into the samples, whether they are paged or not. */
	input.shows_progress &= lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0;
	if (status == PU_OK)
		status = check_fields(filter_recording(input.filter), arguments.script.added,
				      &error);
	if (status == PU_OK)
		status = print_samples(&input, &arguments.script, &error);
	result = input_close(&input, status, &error);
	input_options_free(&arguments.input);
	return result;
}
