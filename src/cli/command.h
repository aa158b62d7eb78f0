/* The commands, and what all of them need: arguments, messages and an exit status. */
#pragma once

#include "base/compiler.h"
#include "perfunwind.h"

#include <argp.h>
#include <stdlib.h>

enum { EXIT_USAGE = 2 };

/*
 * argv[0] is "perfunwind NAME". Each returns the exit status. Afterwards main() flushes stdout and
 * reports a failure to write it. SIGPIPE and SIGXFSZ are caught, so that a write fails instead.
 */
int command_archive(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_export(int argc, char **argv);
int command_record(int argc, char **argv);
int command_report(int argc, char **argv);
int command_script(int argc, char **argv);
int command_table(int argc, char **argv);

/* argp_parse(). Wrong usage, --help and a lack of memory end the program. */
void parse_arguments(const struct argp *argp, int argc, char **argv, unsigned flags, void *input);

/* The decimal or 0x value of an option such as "--jobs". Anything else is wrong usage. */
uint64_t parse_number(const struct argp_state *state, const char *option, const char *text,
		      uint64_t least, uint64_t most);

/* Whether an option's value is `second`. Anything but that and `first` is wrong usage. */
bool parse_choice(const struct argp_state *state, const char *option, const char *text,
		  const char *first, const char *second);

/* A line on standard error, after "perfunwind: ". Names in it are made harmless. */
PU_PRINTF(1, 2) void message(const char *format, ...);

/* Shows a line on a terminal's standard error until the next message. NULL takes it away. */
void show_progress(const char *line);

/* For pu_options. If `quiet` is not NULL, it points to a bool that silences notes. */
void log_message(void *quiet, enum pu_log_level level, const char *text);

/* Prints a failure's message. PU_OK, PU_END and a closed pipe are successes. */
int exit_status(enum pu_status status, const struct pu_error *error);
