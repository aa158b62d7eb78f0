#include "capture/system.h"
#include "cli/export.h"
#include "cli/input.h"
#include "output/text.h"
#include "recorder/recorder.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	KEY_CALL_GRAPH = FIRST_COMMAND_KEY,
	KEY_DURATION,
	KEY_ROTATE,
	KEY_OFF_CPU,
	KEY_RAW,
	KEY_BUILDID_DIR,
	KEY_JOBS,
	KEY_FORCE,
};

enum {
	DEFAULT_ZSTD_LEVEL = 1,
	MAX_ZSTD_LEVEL = 22,
	MAX_STACK_COPY = 65536,
	MAX_RING_BYTES = 1 << 30,
	SAMPLES_PER_JOB = 50000, /* Each second: what one thread unwinds with ease. */
};

struct request {
	struct recorder_options recorder;
	PU_ARRAY(const char *) events;
	struct filter_ids pids, tids;
	bool all_cpus, quiet;
};

static uint64_t parse_seconds(const struct argp_state *state, const char *option, const char *text,
			      double least)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds >= least && seconds <= INT32_MAX))
		argp_error(state, "%s needs a number of seconds, at least %g, not '%s'", option,
			   least, text);
	return seconds * PU_NS_PER_S;
}

/* As in perf: a number of pages, or a size with a unit. */
static uint32_t parse_pages(const struct argp_state *state, char *text)
{
	static const char units[] = "BKMG";
	size_t length = strlen(text);
	const char *unit = length ? strchr(units, text[length - 1]) : nullptr;
	uint64_t page = getpagesize(), scale = unit ? PU_BIT(10 * (unit - units)) : page;
	char number[24];

	snprintf(number, sizeof(number), "%.*s", (int)length - !!unit, text);
	return (parse_number(state, "-m", number, 1, MAX_RING_BYTES / scale) * scale + page - 1) /
	       page;
}

static void parse_call_graph(const struct argp_state *state, struct pu_capture_options *capture,
			     const char *text)
{
	static const char sized[] = "dwarf,";

	capture->flags &= ~(uint64_t)PU_CAPTURE_FRAME_POINTERS;
	capture->stack_size = 0;
	if (strcmp(text, "fp") == 0)
		capture->flags |= PU_CAPTURE_FRAME_POINTERS;
	else if (strncmp(text, sized, strlen(sized)) == 0)
		capture->stack_size = parse_number(state, "--call-graph dwarf,SIZE",
						   text + strlen(sized), 8, MAX_STACK_COPY);
	else if (strcmp(text, "dwarf") != 0)
		argp_error(state, "--call-graph needs dwarf, dwarf,SIZE or fp, not '%s'", text);
}

static uint64_t parse_frequency(const struct argp_state *state, const char *text)
{
	if (strcmp(text, "max") == 0)
		return pu_kernel_setting("perf_event_max_sample_rate", 0);
	return parse_number(state, "-F", text, 1, INT32_MAX);
}

static error_t parse_sampling_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;
	struct pu_capture_options *capture = &request->recorder.capture;

	switch (key) {
	case 'p':
		return parse_ids(state, "-p", &request->pids, argument);
	case 't':
		return parse_ids(state, "-t", &request->tids, argument);
	case 'a':
		request->all_cpus = true;
		return 0;
	case 'C':
		capture->cpus = argument;
		return 0;
	case 'e':
		return pu_array_push(&request->events, argument) ? 0 : ENOMEM;
	case 'F':
		capture->frequency = parse_frequency(state, argument);
		return 0;
	case 'c':
		capture->period = parse_number(state, "-c", argument, 1, INT64_MAX);
		return 0;
	case 'm':
		capture->ring_pages = parse_pages(state, argument);
		return 0;
	case 'k':
		capture->clock = argument;
		return 0;
	case 'g':
		return 0;
	case KEY_CALL_GRAPH:
		parse_call_graph(state, capture, argument);
		return 0;
	case KEY_OFF_CPU:
		capture->flags |= PU_CAPTURE_OFF_CPU;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void check_request(const struct argp_state *state, const struct request *request)
{
	const struct recorder_options *options = &request->recorder;
	bool has_tasks = request->pids.list.count || request->tids.list.count;

	if (!options->command && !has_tasks && !request->all_cpus && !options->capture.cpus)
		argp_error(state, "give a command to run, or -p, -t, -a or -C");
	if (!*options->path)
		argp_error(state, "-o needs a file name");
	if (has_tasks && request->all_cpus)
		argp_error(state, "-a records all tasks, so it does not go with -p or -t");
	if (options->capture.frequency && options->capture.period)
		argp_error(state, "give -F or -c, not both");
	if (options->rotation &&
	    (export_extension(options->path) || strcmp(options->path, "-") == 0))
		argp_error(state, "--rotate writes perf.data files, so -o cannot be %s",
			   options->path);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;
	struct recorder_options *options = &request->recorder;

	switch (key) {
	case 'o':
		options->path = argument;
		return 0;
	case 'z':
		options->compression_level =
			argument ? parse_number(state, "-z", argument, 0, MAX_ZSTD_LEVEL) :
				   DEFAULT_ZSTD_LEVEL;
		return 0;
	case 'N':
		options->fills_cache = false;
		return 0;
	case 'q':
		request->quiet = true;
		return 0;
	case KEY_DURATION:
		options->duration = parse_seconds(state, "--duration", argument, 0.001);
		return 0;
	case KEY_ROTATE:
		options->rotation = parse_seconds(state, "--rotate", argument, 0.1);
		return 0;
	case KEY_RAW:
		options->keeps_stacks = true;
		return 0;
	case KEY_BUILDID_DIR:
		options->session.buildid_dir = argument;
		return 0;
	case KEY_JOBS:
		options->session.jobs = parse_number(state, "--jobs", argument, 1, 1024);
		return 0;
	case KEY_FORCE:
		options->session.flags |= PU_ANY_OWNER;
		return 0;
	case ARGP_KEY_ARG:
		options->command = &state->argv[state->next - 1];
		state->next = state->argc;
		return 0;
	case ARGP_KEY_END:
		check_request(state, request);
		return 0;
	default:
		return parse_sampling_option(key, argument, state);
	}
}

static const struct argp_option options[] = {
	{ .doc = "What to record:", .group = 1 },
	{ "pid", 'p', "PID,...", 0, "These running processes", 0 },
	{ "tid", 't', "TID,...", 0, "These running threads", 0 },
	{ "all-cpus", 'a', nullptr, 0, "Everything that runs", 0 },
	{ "cpu", 'C', "CPUS", 0, "What runs on these CPUs, such as 0,2-3", 0 },
	{ "duration", KEY_DURATION, "SECONDS", 0, "Stop after this long, and end the command", 0 },
	{ .doc = "How to sample:", .group = 2 },
	{ "event", 'e', "EVENT,...", 0, "Events or tracepoints (default: cycles, else cpu-clock)",
	  0 },
	{ "freq", 'F', "HZ", 0, "Samples a second, or max (default 999)", 0 },
	{ "count", 'c', "N", 0, "A sample every N events", 0 },
	{ "off-cpu", KEY_OFF_CPU, nullptr, 0, "Also record where threads wait, and for how long",
	  0 },
	{ "call-graph", KEY_CALL_GRAPH, "MODE", 0, "dwarf (the default), dwarf,BYTES or fp", 0 },
	{ nullptr, 'g', nullptr, 0, "Accepted, and changes nothing", 0 },
	{ "mmap-pages", 'm', "PAGES", 0, "Each CPU's ring buffer, in pages or as in 16M", 0 },
	{ "clockid", 'k', "CLOCK", 0, "The clock of the samples (default monotonic)", 0 },
	{ "jobs", KEY_JOBS, "N", 0, "Unwind on N threads (default: as the rate needs)", 0 },
	{ "force", KEY_FORCE, nullptr, 0, "Use perf maps and jitdumps whoever owns them", 0 },
	{ .doc = "What to write:", .group = 3 },
	{ "output", 'o', "FILE", 0, "Where to write (default perf.data; - for standard output)",
	  0 },
	{ "rotate", KEY_ROTATE, "SECONDS", 0, "Begin a new file this often", 0 },
	{ "raw", KEY_RAW, nullptr, 0, "Keep registers and stacks in place of call chains", 0 },
	{ "compression-level", 'z', "N", OPTION_ARG_OPTIONAL, "Compress with zstd (level 1)", 0 },
	{ "no-buildid-cache", 'N', nullptr, 0, "Copy no binaries to the build-id cache", 0 },
	{ "buildid-dir", KEY_BUILDID_DIR, "DIR", 0, "The build-id cache (default ~/.debug)", 0 },
	{ "quiet", 'q', nullptr, 0, "Print no notes or summary", 0 },
	{},
};

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.args_doc = "[--] COMMAND [ARGUMENT...]\n-p PID|-t TID|-a|-C CPUS [-- COMMAND...]",
	.doc = "Profile a command or running processes, and unwind their stacks meanwhile.\v"
	       "With -p, -t, -a or -C, a command only says how long to record. If FILE ends in .html, "
	       ".folded, .pb.gz or .json.gz, the recording is exported to it, and is kept beside it "
	       "as .data.",
};

static void report_failure(const struct pu_error *error)
{
	message("%s", error->message);
}

/* One thread costs the least, so there are more only where it could fall behind. */
static uint32_t count_jobs(const struct pu_capture_options *capture)
{
	bool rate_is_known = !capture->period && !(capture->flags & PU_CAPTURE_OFF_CPU);
	uint64_t rate = rate_is_known ? PU_MAX(capture->frequency, 1000) : 10000;
	uint64_t cpus = sysconf(_SC_NPROCESSORS_ONLN);

	return PU_MIN(1 + cpus * rate / SAMPLES_PER_JOB, cpus);
}

static bool complete_options(struct request *request)
{
	struct pu_capture_options *capture = &request->recorder.capture;
	struct pu_options *session = &request->recorder.session;

	if (!pu_array_push(&request->events, nullptr))
		return false;
	capture->events = request->events.items;
	capture->pids = request->pids.list.items;
	capture->pid_count = request->pids.list.count;
	capture->tids = request->tids.list.items;
	capture->tid_count = request->tids.list.count;
	if (request->all_cpus || (capture->cpus && !capture->pid_count && !capture->tid_count))
		capture->flags |= PU_CAPTURE_ALL_TASKS;
	session->log_data = &request->quiet;
	if (!session->jobs)
		session->jobs = count_jobs(capture);
	request->recorder.counts_names = !request->quiet;
	return true;
}

static void add_size(struct text *line, uint64_t bytes)
{
	if (bytes < 1000000)
		text_add_format(line, "%.1f kB", (double)bytes / 1e3);
	else
		text_add_format(line, "%.1f MB", (double)bytes / 1e6);
}

static void print_summary(const struct recorder_options *recorder,
			  const struct recorder_result *result)
{
	const struct pu_stats *stats = &result->stats;
	struct text line = {};

	text_add_format(&line, "%" PRIu64 " sample%s, %" PRIu64 " lost", stats->samples,
			stats->samples == 1 ? "" : "s", stats->lost_records);
	if (stats->throttles)
		text_add_format(&line, ", throttled %" PRIu64 " times", stats->throttles);
	if (result->frames)
		text_add_format(&line, ", %.1f%% named frames",
				percent(result->named_frames, result->frames));
	describe_stacks(&line, stats->samples_by_stop);
	if (text_string(&line))
		message("%s", line.bytes.items);
	text_clear(&line);
	add_size(&line, result->bytes);
	if (recorder->rotation)
		text_add_format(&line, " in %" PRIu64 " file%s, %s.TIME", result->files,
				result->files == 1 ? "" : "s", recorder->path);
	else
		text_add_format(&line, " to %s",
				strcmp(recorder->path, "-") ? recorder->path : "standard output");
	if (text_string(&line))
		message("wrote %s", line.bytes.items);
	text_free(&line);
}

static void print_advice(const struct recorder_result *result)
{
	if (!result->stats.samples)
		message("the program hardly ran, or ran set-user-ID, which only root can sample. For time spent waiting, use --off-cpu");
	if (result->stats.lost_records)
		message("to lose none, use a lower -F, a larger -m, or a smaller --call-graph dwarf,SIZE");
	if (result->stats.throttles)
		message("to avoid throttling, use a lower -F, or raise kernel.perf_event_max_sample_rate");
}

static void print_next_command(const struct recorder_options *recorder)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./,:@%";
	bool needs_quotes = recorder->path[strspn(recorder->path, plain)];
	struct text line = {};

	text_add_string(&line, needs_quotes ? "'" : "");
	for (const char *next = recorder->path; *next; next++)
		text_add(&line, *next == '\'' ? "'\\''" : next, *next == '\'' ? 4 : 1);
	text_add_string(&line, needs_quotes ? "'" : "");
	if (text_string(&line))
		message("next: perfunwind report%s -i %s%s",
			recorder->capture.flags & PU_CAPTURE_OFF_CPU ? " --wall" : "",
			line.bytes.items, recorder->rotation ? ".TIME" : "");
	text_free(&line);
}

static int export_to(const struct request *request, const char *path)
{
	struct input_options input = { .path = request->recorder.path, .quiet = true };
	int status;

	input.session.buildid_dir = request->recorder.session.buildid_dir;
	input.session.flags = request->recorder.session.flags;
	input.filter.wall = request->recorder.capture.flags & PU_CAPTURE_OFF_CPU;
	status = export_recording(&input, path);
	input_options_free(&input);
	if (!status && !request->quiet)
		message("exported to %s", path);
	return status;
}

/* Whoever waits for us sees what they would have seen of the command, but no core dump of ours. */
static int end_as(int wait_status)
{
	if (!WIFSIGNALED(wait_status))
		return WEXITSTATUS(wait_status);
	prctl(PR_SET_DUMPABLE, 0);
	signal(WTERMSIG(wait_status), SIG_DFL);
	raise(WTERMSIG(wait_status));
	return 128 + WTERMSIG(wait_status);
}

/* Returns a status as waitpid() does. A command that has failed has the last word. */
static int run_request(const struct request *request, const char *export_path)
{
	struct recorder_result result;
	enum pu_status status = recorder_run(&request->recorder, &result);
	bool has_failed = status != PU_OK && status != PU_END;

	if (status == PU_OK && !request->quiet) {
		print_summary(&request->recorder, &result);
		print_advice(&result);
		if (!export_path && !result.is_stream && result.stats.samples)
			print_next_command(&request->recorder);
	}
	if (has_failed && result.files && !result.is_stream)
		message("what was recorded until then is in %s%s", request->recorder.path,
			request->recorder.rotation ? "*" : "");
	if (status == PU_OK && export_path)
		has_failed = export_to(request, export_path) != EXIT_SUCCESS;
	if (result.wait_status)
		return result.wait_status;
	return W_EXITCODE(has_failed ? EXIT_FAILURE : EXIT_SUCCESS, 0);
}

int command_record(int argc, char **argv)
{
	struct request request = {
		.recorder = { .capture.size = sizeof(struct pu_capture_options),
			      .session = { .size = sizeof(struct pu_options), .log = log_message },
			      .command_line = argv,
			      .path = "perf.data",
			      .fills_cache = true,
			      .report_failure = report_failure },
	};
	int status = W_EXITCODE(EXIT_FAILURE, 0);
	const char *output, *extension;
	struct text data_path = {};

	parse_arguments(&argp, argc, argv, ARGP_IN_ORDER, &request);
	output = request.recorder.path;
	extension = export_extension(output);
	if (extension) {
		text_add_format(&data_path, "%.*s.data", (int)(extension - output), output);
		request.recorder.path = text_string(&data_path);
	}
	if (request.recorder.path && complete_options(&request))
		status = run_request(&request, extension ? output : nullptr);
	else
		message("out of memory");
	text_free(&data_path);
	pu_array_free(&request.events);
	pu_array_free(&request.pids.list);
	pu_array_free(&request.tids.list);
	return end_as(status);
}
