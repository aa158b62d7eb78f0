#include "cli/command.h"
#include "diagnose/table_text.h"

#include <errno.h>

enum { KEY_DEBUG_DIR = 0x100 };

struct arguments {
	const char *path;
	const char *debug_dirs[2];
	uint64_t vaddr;
	bool has_vaddr;
};

static uint64_t parse_address(const struct argp_state *state, const char *text)
{
	char *end;
	uint64_t address;

	errno = 0;
	address = strtoull(text, &end, 16);
	if (errno || end == text || *end || *text == '-')
		argp_error(state, "'%s' is not an address in hex", text);
	return address;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case KEY_DEBUG_DIR:
		arguments->debug_dirs[0] = argument;
		return 0;
	case ARGP_KEY_ARG:
		if (state->arg_num > 1)
			return ARGP_ERR_UNKNOWN;
		arguments->has_vaddr = state->arg_num == 1;
		if (arguments->has_vaddr)
			arguments->vaddr = parse_address(state, argument);
		else
			arguments->path = argument;
		return 0;
	case ARGP_KEY_NO_ARGS:
		argp_error(state, "which ELF file?");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "debug-dir", KEY_DEBUG_DIR, "DIR", 0, "Look for the debug file in DIR too", 0 },
	{},
};

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.args_doc = "ELF [ADDRESS]",
	.doc = "Print an ELF file's compact unwind rows, with their number and size. With an ADDRESS, "
	       "in hex and as in the file, print only its function's, and the whole row there.",
};

int command_table(int argc, char **argv)
{
	struct arguments arguments = {};
	const struct pu_options search = { .size = sizeof(search),
					   .debug_dirs = arguments.debug_dirs };
	struct pu_error error;

	parse_arguments(&argp, argc, argv, 0, &arguments);
	return exit_status(print_table(arguments.path, &search,
				       arguments.has_vaddr ? &arguments.vaddr : nullptr, &error),
			   &error);
}
