#include "cli/command.h"
#include "cli/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "record", command_record, "Profile a command or running processes" },
	{ "report", command_report, "Show the top functions, or a call tree" },
	{ "export", command_export, "Write a flame graph, or a file for another tool" },
	{ "script", command_script, "Print every sample, as `perf script` does" },
	{ "diff", command_diff, "Show what gained and lost between two recordings" },
	{ "explain", command_explain, "Say why stacks are broken, and how to mend them" },
	{ "archive", command_archive, "Gather the files that a recording needs" },
	{ "table", command_table, "Print an ELF file's unwind table" },
};

struct invocation {
	const struct command *command;
	int first_argument;
};

static void print_version(FILE *stream, struct argp_state *)
{
	fprintf(stream, "perfunwind %s\n", pu_version());
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct invocation *invocation = state->input;

	if (key == ARGP_KEY_NO_ARGS)
		argp_state_help(state, stderr,
				ARGP_HELP_SHORT_USAGE | ARGP_HELP_LONG | ARGP_HELP_DOC |
					ARGP_HELP_EXIT_ERR);
	if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;
	for (size_t i = 0; i < PU_COUNT(commands); i++)
		if (strcmp(commands[i].name, argument) == 0)
			invocation->command = &commands[i];
	if (!invocation->command)
		argp_error(state, "there is no command '%s'", argument);
	invocation->first_argument = state->next - 1;
	state->next = state->argc;
	return 0;
}

static struct invocation parse_command(int argc, char **argv)
{
	struct argp_option options[PU_COUNT(commands) + 3] = { { .doc = "Commands:", .group = 1 } };
	const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.args_doc = "COMMAND [ARGUMENT...]",
		.doc = "Whole call stacks from Linux perf, by DWARF unwinding.\v"
		       "`perfunwind COMMAND --help` describes a command.",
	};
	struct invocation invocation = {};

	for (size_t i = 0; i < PU_COUNT(commands); i++)
		options[i + 1] = (struct argp_option){ .name = commands[i].name,
						       .flags = OPTION_DOC | OPTION_NO_USAGE,
						       .doc = commands[i].summary };
	options[PU_COUNT(commands) + 1] = (struct argp_option){ .doc = "Options:", .group = -1 };
	parse_arguments(&argp, argc, argv, ARGP_IN_ORDER, &invocation);
	return invocation;
}

/* Runs at exit, so that it covers --help too. */
static void check_stdout()
{
	struct pollfd output = { .fd = STDOUT_FILENO };
	int cause = fflush(stdout) ? errno : EIO;

	/* The errno of an earlier write is gone, but a pipe with no reader still shows it. */
	if (!ferror(stdout) || (poll(&output, 1, 0) == 1 && output.revents & (POLLERR | POLLHUP)))
		return;
	message("cannot write to standard output: %s", strerror(cause));
	_exit(EXIT_FAILURE);
}

/*
 * Else an output file could become descriptor 2, and have warnings written into it. Writes to these
 * still fail, and a recorded command finds them closed.
 */
static void fill_closed_descriptors()
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
			exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	struct invocation invocation;
	static char name[32];

	argp_program_version_hook = print_version;
	argp_err_exit_status = EXIT_USAGE;
	fill_closed_descriptors();
	signals_init();
	atexit(check_stdout);
	invocation = parse_command(argc, argv);
	snprintf(name, sizeof(name), "perfunwind %s", invocation.command->name);
	argv[invocation.first_argument] = name;
	return invocation.command->run(argc - invocation.first_argument,
				       argv + invocation.first_argument);
}
