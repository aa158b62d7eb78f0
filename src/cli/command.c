#include "cli/command.h"

#include "output/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

static bool progress_is_shown; /* Guarded by the lock of stderr. */

void parse_arguments(const struct argp *argp, int argc, char **argv, unsigned flags, void *input)
{
	error_t failure = argp_parse(argp, argc, argv, flags, nullptr, input);

	if (failure) {
		message("%s", strerror(failure));
		exit(EXIT_FAILURE);
	}
}

uint64_t parse_number(const struct argp_state *state, const char *option, const char *text,
		      uint64_t least, uint64_t most)
{
	uint64_t number;
	char *end;

	errno = 0;
	number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	if (!isdigit((unsigned char)*text) || *end || errno || number < least || number > most)
		argp_error(state, "%s needs a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			   option, least, most, text);
	return number;
}

bool parse_choice(const struct argp_state *state, const char *option, const char *text,
		  const char *first, const char *second)
{
	if (strcmp(text, first) != 0 && strcmp(text, second) != 0)
		argp_error(state, "%s needs '%s' or '%s', not '%s'", option, first, second, text);
	return strcmp(text, second) == 0;
}

void show_progress(const char *line)
{
	flockfile(stderr);
	if (line || progress_is_shown)
		fprintf(stderr, "\r%s\033[K", line ? line : "");
	progress_is_shown = line;
	funlockfile(stderr);
}

void message(const char *format, ...)
{
	struct text text = {};
	va_list arguments;
	char line[8192];

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	text_add_escaped(&text, line);
	flockfile(stderr);
	show_progress(nullptr);
	fprintf(stderr, "perfunwind: %s\n",
		text_string(&text) ? text.bytes.items : "out of memory");
	funlockfile(stderr);
	text_free(&text);
}

void log_message(void *quiet, enum pu_log_level level, const char *text)
{
	if (level == PU_LOG_WARNING)
		message("warning: %s", text);
	else if (!quiet || !*(const bool *)quiet)
		message("%s", text);
}

int exit_status(enum pu_status status, const struct pu_error *error)
{
	if (status == PU_OK || status == PU_END || error->os_errno == EPIPE)
		return EXIT_SUCCESS;
	message("%s", error->message);
	return EXIT_FAILURE;
}
