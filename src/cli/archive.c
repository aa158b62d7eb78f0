#include "binary/archive.h"
#include "cli/input.h"
#include "pipeline/session.h"

struct arguments {
	struct input_options input;
	const char *folder;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->input;
		return 0;
	case 'o':
		arguments->folder = argument;
		return 0;
	case ARGP_KEY_END:
		if (!arguments->folder || !*arguments->folder)
			argp_error(state, "name the folder to fill, with -o DIR");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "output", 'o', "DIR", 0, "The folder to fill, which is made if it is not there", 0 },
	{},
};

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.doc = "Gather the files that a recording needs, so that --symfs DIR gives the same output "
	       "on another machine.",
	.children = finding_children,
};

static enum pu_status gather(const struct input *input, const char *folder, struct pu_error *error)
{
	struct pu_archive_totals totals;
	enum pu_status status =
		pu_catalog_archive(pu_session_catalog(input->session), folder, &totals, error);

	if (status != PU_OK)
		return status;
	if (totals.missing)
		message("binaries left out, for want of the recorded file: %zu", totals.missing);
	if (!input->options->quiet)
		message("%zu file%s in %s; read the recording elsewhere with --symfs %s",
			totals.files, totals.files == 1 ? "" : "s", folder, folder);
	return PU_OK;
}

int command_archive(int argc, char **argv)
{
	struct arguments arguments = {};
	const struct pu_sample *sample;
	struct pu_error error;
	enum pu_status status;
	struct input input;
	int result;

	parse_arguments(&argp, argc, argv, 0, &arguments);
	/* Naming every frame in the greatest detail asks for every file that any output needs. */
	status = input_open(&input, &arguments.input, PU_DETAIL_LINES, &error);
	while (status == PU_OK)
		status = input_next(&input, &sample, &error);
	/* The samples before any damage can still be read, so their files are wanted too. */
	if (status == PU_END || (status == PU_ERR_MALFORMED && input.seen)) {
		enum pu_status gathered = gather(&input, arguments.folder, &error);

		status = gathered != PU_OK ? gathered : status;
	}
	result = input_close(&input, status, &error);
	input_options_free(&arguments.input);
	return result;
}
