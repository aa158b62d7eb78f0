#include "cli/listing.h"

#include "cli/view.h"

#include <locale.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { KEY_SORT = FIRST_COMMAND_KEY, KEY_WEIGHT };

/* The heading, the summary and the prompt take some of a terminal's rows. */
enum { OTHER_ROWS = 6, FEWEST_ROWS = 10 };

static void fit_to_terminal(struct listing_options *options)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_col)
		return;
	options->columns = size.ws_col;
	options->rows = PU_MAX(size.ws_row - OTHER_ROWS, FEWEST_ROWS);
	setlocale(LC_CTYPE, ""); /* For the widths of characters. */
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct listing_arguments *arguments = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		fit_to_terminal(&arguments->options);
		return 0;
	case 'n':
		arguments->options.rows = parse_number(state, "--limit", argument, 0, UINT32_MAX);
		return 0;
	case KEY_SORT:
		arguments->options.by_total =
			parse_choice(state, "--sort", argument, "self", "total");
		return 0;
	case KEY_WEIGHT:
		arguments->counts_samples = parse_weight(state, argument);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "limit", 'n', "N", 0, "List N functions; 0 for all (default: what fits a terminal)", 0 },
	{ "sort", KEY_SORT, "self|total", 0,
	  "Go by a function alone (default), or with its callees", 0 },
	{ "weight", KEY_WEIGHT, "KIND", 0, WEIGHT_HELP, 0 },
	{},
};

const struct argp listing_argp = { .options = options, .parser = parse_option };
