#include "base/error.h"
#include "cli/input.h"
#include "diagnose/explanation.h"
#include "diagnose/walk_text.h"
#include "pipeline/session.h"

#include <inttypes.h>
#include <unistd.h>

enum { KEY_JSON = FIRST_COMMAND_KEY, KEY_SAMPLE };

struct arguments {
	struct input_options input;
	bool json;
	uint64_t sample; /* From 1; 0 for all. */
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->input;
		return 0;
	case KEY_JSON:
		arguments->json = true;
		return 0;
	case KEY_SAMPLE:
		arguments->sample = parse_number(state, "--sample", argument, 1, UINT64_MAX);
		return 0;
	case ARGP_KEY_END:
		if (arguments->json && arguments->sample)
			argp_error(state, "--sample has no JSON form");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "json", KEY_JSON, nullptr, 0, "Print JSON, with every file", 0 },
	{ "sample", KEY_SAMPLE, "N", 0, "Show the walk of the Nth sample, from 1, step by step",
	  0 },
	{},
};

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.doc = "Say why stacks are short or frames have no name, and what would help.",
	.children = reading_children,
};

/* Frames are not filtered, as the question is where the whole stack ends. */
static enum pu_status next_sample(struct input *input, const struct pu_sample **sample,
				  struct pu_error *error)
{
	const struct pu_record *record;
	enum pu_status status;

	do
		status = pu_session_next_record(input->session, &record, sample, error);
	while (status == PU_OK && !(*sample && input_accepts(input, *sample)));
	return status;
}

static enum pu_status explain_sample(struct input *input, uint64_t number, struct pu_error *error)
{
	const struct pu_sample *sample;
	enum pu_status status;

	do
		status = next_sample(input, &sample, error);
	while (status == PU_OK && input->accepted < number);
	show_progress(nullptr);
	if (status == PU_END)
		return pu_fail(error, PU_ERR_INVALID, "there are only %" PRIu64 " samples",
			       input->accepted);
	if (status == PU_OK && !print_walk(input->session, sample))
		return pu_fail_nomem(error);
	return status;
}

static enum pu_status print_diagnosis(const struct diagnosis *diagnosis,
				      const struct pu_session *session, bool json,
				      struct pu_error *error)
{
	struct sink *sink = sink_new(STDOUT_FILENO, "standard output", false);

	if (!sink)
		return pu_fail_nomem(error);
	if (json)
		write_explanation_json(sink, diagnosis, session);
	else
		write_explanation(sink, diagnosis, session);
	return sink_close(sink, error);
}

static enum pu_status explain_all(struct input *input, bool json, struct pu_error *error)
{
	struct diagnosis diagnosis = {};
	const struct pu_sample *sample;
	enum pu_status status = PU_OK;

	while (status == PU_OK && (status = next_sample(input, &sample, error)) == PU_OK)
		if (!diagnosis_add(&diagnosis, sample))
			status = pu_fail_nomem(error);
	show_progress(nullptr);
	diagnosis_finish(&diagnosis);
	if (status == PU_END || status == PU_ERR_MALFORMED) {
		enum pu_status printed = print_diagnosis(&diagnosis, input->session, json, error);

		status = printed != PU_OK ? printed : status;
	}
	diagnosis_free(&diagnosis);
	return status;
}

int command_explain(int argc, char **argv)
{
	struct arguments arguments = {};
	struct pu_error error;
	enum pu_status status;
	struct input input;
	int result;

	parse_arguments(&argp, argc, argv, 0, &arguments);
	status = input_open(&input, &arguments.input, PU_DETAIL_SYMBOLS, &error);
	if (status == PU_OK && arguments.sample)
		status = explain_sample(&input, arguments.sample, &error);
	else if (status == PU_OK)
		status = explain_all(&input, arguments.json, &error);
	arguments.input.quiet = true; /* The summary would only repeat it. */
	result = input_close(&input, status, &error);
	input_options_free(&arguments.input);
	return result;
}
