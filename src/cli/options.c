#include "cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

enum {
	KEY_SYMFS = 0x100,
	KEY_BUILDID_DIR,
	KEY_BINARY_DIR,
	KEY_DEBUG_DIR,
	KEY_KALLSYMS,
	KEY_ARCH,
	KEY_FULL_CFI_ONLY,
	KEY_NO_INLINE,
	KEY_INLINE,
	KEY_LINES,
	KEY_NO_DEMANGLE,
	KEY_PID,
	KEY_TID,
	KEY_COMM,
	KEY_TIME,
	KEY_EVENT,
	KEY_MAX_STACK,
	KEY_HIDE,
	KEY_ONLY,
	KEY_WALL,
};

enum { MAX_JOBS = 1024, NANOSECONDS_PER_SECOND = 1000000000 };

static error_t add_word(struct filter_words *words, const char *word)
{
	return pu_array_push(&words->list, word) ? 0 : ENOMEM;
}

error_t parse_ids(const struct argp_state *state, const char *option, struct filter_ids *ids,
		  char *list)
{
	while (list) {
		int32_t id = parse_number(state, option, strsep(&list, ","), 0, INT32_MAX);

		if (!pu_array_push(&ids->list, id))
			return ENOMEM;
	}
	return 0;
}

static error_t add_pattern(const struct argp_state *state, struct filter_patterns *patterns,
			   const char *text)
{
	regex_t *pattern =
		pu_array_reserve(&patterns->list, 1) ? malloc(sizeof(*pattern)) : nullptr;
	char reason[128];
	int failure;

	if (!pattern)
		return ENOMEM;
	patterns->list.items[patterns->list.count++] = pattern;
	failure = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
	if (failure && failure != REG_ESPACE) {
		regerror(failure, pattern, reason, sizeof(reason));
		argp_error(state, "bad regular expression '%s': %s", text, reason);
	}
	return failure ? ENOMEM : 0;
}

/* Reads seconds exactly, which a double cannot. Returns where they end, or NULL if too large. */
static const char *scan_seconds(const char *text, uint64_t *nanoseconds)
{
	uint64_t unit = NANOSECONDS_PER_SECOND;
	uint64_t seconds = 0;

	for (; isdigit((unsigned char)*text); text++) {
		seconds = seconds * 10 + (*text - '0');
		if (seconds >= UINT64_MAX / unit)
			return nullptr;
	}
	*nanoseconds = seconds * unit;
	if (*text == '.')
		for (text++; isdigit((unsigned char)*text); text++)
			*nanoseconds += (*text - '0') * (unit /= 10);
	return text;
}

static void parse_time(const struct argp_state *state, struct filter_options *filter,
		       const char *text)
{
	const char *comma = scan_seconds(text, &filter->start_time);
	const char *end =
		comma && *comma == ',' ? scan_seconds(comma + 1, &filter->end_time) : nullptr;

	if (!end || *end)
		argp_error(state, "--time needs START,END in seconds, not '%s'", text);
	else if (comma[1] && filter->end_time < PU_MAX(filter->start_time, 1))
		argp_error(state, "--time %s ends before it starts", text);
}

static error_t parse_path_option(int key, char *argument, struct argp_state *state)
{
	struct input_options *options = state->input;

	if (key == ARGP_KEY_ARG)
		argp_error(state, "did you mean -i %s?", argument);
	if (key != 'i')
		return ARGP_ERR_UNKNOWN;
	options->path = argument;
	return 0;
}

static error_t parse_session_option(int key, char *argument, struct argp_state *state)
{
	struct input_options *options = state->input;

	switch (key) {
	case 'f':
		options->session.flags |= PU_ANY_OWNER;
		return 0;
	case 'q':
		options->quiet = true;
		return 0;
	case 'j':
		options->session.jobs = parse_number(state, "--jobs", argument, 1, MAX_JOBS);
		return 0;
	case KEY_FULL_CFI_ONLY:
		options->session.flags |= PU_FULL_CFI_ONLY;
		return 0;
	case KEY_SYMFS:
		options->session.symfs = argument;
		return 0;
	case KEY_BUILDID_DIR:
		options->session.buildid_dir = argument;
		return 0;
	case KEY_BINARY_DIR:
		return add_word(&options->binary_dirs, argument);
	case KEY_DEBUG_DIR:
		return add_word(&options->debug_dirs, argument);
	case KEY_KALLSYMS:
		options->session.kallsyms = argument;
		return 0;
	case KEY_ARCH:
		options->session.arch = argument;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_view_option(int key, char *argument, struct argp_state *state)
{
	struct input_options *options = state->input;
	struct filter_options *filter = &options->filter;

	switch (key) {
	case KEY_NO_INLINE:
	case KEY_INLINE:
		options->no_inline = key == KEY_NO_INLINE;
		return 0;
	case KEY_LINES:
		options->lines = true;
		return 0;
	case KEY_NO_DEMANGLE:
		options->session.flags |= PU_NO_DEMANGLE;
		return 0;
	case KEY_PID:
		return parse_ids(state, "--pid", &filter->pids, argument);
	case KEY_TID:
		return parse_ids(state, "--tid", &filter->tids, argument);
	case KEY_COMM:
		return add_word(&filter->comms, argument);
	case KEY_TIME:
		parse_time(state, filter, argument);
		return 0;
	case KEY_EVENT:
		return add_word(&filter->events, argument);
	case KEY_MAX_STACK:
		filter->max_stack = parse_number(state, "--max-stack", argument, 1, UINT32_MAX);
		return 0;
	case KEY_HIDE:
		return add_pattern(state, &filter->hide, argument);
	case KEY_ONLY:
		return add_pattern(state, &filter->only, argument);
	case KEY_WALL:
		filter->wall = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option path_options[] = {
	{ "input", 'i', "FILE", 0, "The recording (default perf.data; - for standard input)", 0 },
	{},
};

static const struct argp_option session_options[] = {
	{ "force", 'f', nullptr, 0, "Use perf maps and jitdumps whoever owns them", 0 },
	{ "quiet", 'q', nullptr, 0, "Print no progress, notes or summary", 0 },
	{ "jobs", 'j', "N", 0, "Use N threads (default: one per core)", 0 },
	{ "full-cfi-only", KEY_FULL_CFI_ONLY, nullptr, 0,
	  "Bypass the trace cache and the compact rows, to check them", 0 },
	{ .doc = "Finding files:", .group = 5 },
	{ "symfs", KEY_SYMFS, "DIR", 0, "Look up recorded paths under DIR", 0 },
	{ "buildid-dir", KEY_BUILDID_DIR, "DIR", 0, "perf's build-id cache (default ~/.debug)", 0 },
	{ "binary-dir", KEY_BINARY_DIR, "DIR", 0, "Also look for binaries in DIR", 0 },
	{ "debug-dir", KEY_DEBUG_DIR, "DIR", 0, "Also look for debug files in DIR", 0 },
	{ "kallsyms", KEY_KALLSYMS, "FILE", 0, "The recorded kernel's symbols", 0 },
	{ "arch", KEY_ARCH, "NAME", 0, "The architecture, if the recording does not say", 0 },
	{},
};

static const struct argp_option view_options[] = {
	{ .doc = "Names:", .group = 2 },
	{ "no-inline", KEY_NO_INLINE, nullptr, 0, "Leave out inlined functions", 0 },
	{ "inline", KEY_INLINE, nullptr, 0, "Show inlined functions (the default)", 0 },
	{ "lines", KEY_LINES, nullptr, 0, "Add source files and lines", 0 },
	{ "no-demangle", KEY_NO_DEMANGLE, nullptr, 0, "Keep C++ and Rust names as they are", 0 },
	{ .doc = "Choosing samples:", .group = 3 },
	{ "pid", KEY_PID, "PID,...", 0, "Only these processes", 0 },
	{ "tid", KEY_TID, "TID,...", 0, "Only these threads", 0 },
	{ "comm", KEY_COMM, "NAME,...", 0, "Only threads with these names", 0 },
	{ "time", KEY_TIME, "START,END", 0,
	  "Only this span, in seconds as `script` prints them; either may be left out", 0 },
	{ "event", KEY_EVENT, "NAME", 0, "Only this event", 0 },
	{ "wall", KEY_WALL, nullptr, 0, "Make one profile of the time on and off the CPU", 0 },
	{ .doc = "Choosing frames:", .group = 4 },
	{ "hide", KEY_HIDE, "REGEX", 0, "Drop the functions that match; charge their callers", 0 },
	{ "only", KEY_ONLY, "REGEX", 0, "Drop the functions that do not match", 0 },
	{ "max-stack", KEY_MAX_STACK, "N", 0, "Keep the innermost N frames", 0 },
	{},
};

/* By itself, argp hands an input on to the first child only. */
static error_t pass_input_on(int key, char *, struct argp_state *state)
{
	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	state->child_inputs[0] = state->child_inputs[1] = state->input;
	return 0;
}

static const struct argp path_argp = { .options = path_options, .parser = parse_path_option };
static const struct argp session_argp = { .options = session_options,
					  .parser = parse_session_option };
static const struct argp view_argp = { .options = view_options, .parser = parse_view_option };

#define BOTH(first, second) \
	{ \
		.parser = pass_input_on, \
		.children = (const struct argp_child[]){ { .argp = (first) }, \
							 { .argp = (second) }, \
							 {} }, \
	}

static const struct argp finding_argp = BOTH(&path_argp, &session_argp);
static const struct argp comparing_argp = BOTH(&session_argp, &view_argp);
static const struct argp reading_argp = BOTH(&path_argp, &comparing_argp);

const struct argp_child finding_children[] = { { .argp = &finding_argp }, {} };
const struct argp_child comparing_children[] = { { .argp = &comparing_argp }, {} };
const struct argp_child reading_children[] = { { .argp = &reading_argp }, {} };

void input_options_free(struct input_options *options)
{
	pu_array_free(&options->binary_dirs.list);
	pu_array_free(&options->debug_dirs.list);
	filter_options_free(&options->filter);
}
