#include "cli/input.h"

#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SAMPLES_PER_CLOCK_READ = 64, FIRST_PROGRESS_MS = 500, NEXT_PROGRESS_MS = 100 };

static uint64_t milliseconds()
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool end_list(struct filter_words *words, const char *const **list)
{
	if (!pu_array_reserve(&words->list, 1))
		return false;
	words->list.items[words->list.count] = nullptr;
	*list = words->list.items;
	return true;
}

static enum pu_detail choose_detail(const struct input_options *options, enum pu_detail usual)
{
	if (usual == PU_DETAIL_ADDRESSES) {
		if (!options->filter.hide.list.count && !options->filter.only.list.count)
			return usual;
		usual = PU_DETAIL_INLINES;
	}
	if (options->lines)
		return PU_DETAIL_LINES;
	return options->no_inline ? PU_DETAIL_SYMBOLS : usual;
}

enum pu_status input_open(struct input *input, struct input_options *options, enum pu_detail detail,
			  struct pu_error *error)
{
	struct pu_options session = options->session;
	enum pu_status status;

	*input = (struct input){
		.options = options,
		.path = options->path ? options->path : "perf.data",
		.shows_progress = !options->quiet && isatty(STDERR_FILENO),
		.next_progress_time = milliseconds() + FIRST_PROGRESS_MS,
	};
	session.size = sizeof(session);
	session.log = log_message;
	session.log_data = &options->quiet;
	session.flags |= options->prints_fields ? 0 : PU_NO_FIELDS;
	session.detail = choose_detail(options, detail);
	/* A session has no level with lines but without inlined functions. */
	options->filter.no_inline = options->no_inline && session.detail == PU_DETAIL_LINES;
	if (!end_list(&options->binary_dirs, &session.binary_dirs) ||
	    !end_list(&options->debug_dirs, &session.debug_dirs))
		return pu_fail_nomem(error);
	if (strcmp(input->path, "-") != 0)
		status = pu_session_open(input->path, &session, &input->session, error);
	else if (isatty(STDIN_FILENO))
		status = pu_fail(error, PU_ERR_INVALID, "standard input is a terminal");
	else
		status = pu_session_open_fd(STDIN_FILENO, &session, &input->session, error);
	if (status != PU_OK)
		return status;
	return filter_new(&options->filter, pu_session_recording(input->session), &input->filter,
			  error);
}

static void update_progress(struct input *input)
{
	const struct pu_stats *stats = pu_session_stats(input->session);
	uint64_t now = milliseconds();
	char share[32] = "";
	char line[80];

	if (now < input->next_progress_time)
		return;
	input->next_progress_time = now + NEXT_PROGRESS_MS;
	if (stats->bytes_total)
		snprintf(share, sizeof(share), "%.0f%%, ",
			 percent(stats->bytes_read, stats->bytes_total));
	snprintf(line, sizeof(line), "perfunwind: %s%" PRIu64 " samples", share, stats->samples);
	show_progress(line);
}

bool input_accepts(struct input *input, const struct pu_sample *sample)
{
	bool is_accepted = filter_accepts(input->filter, sample);

	input->accepted += is_accepted;
	if (++input->seen % SAMPLES_PER_CLOCK_READ == 0 && input->shows_progress)
		update_progress(input);
	return is_accepted;
}

enum pu_status input_next(struct input *input, const struct pu_sample **sample,
			  struct pu_error *error)
{
	enum pu_status status;

	do
		status = pu_session_next(input->session, sample, error);
	while (status == PU_OK && !input_accepts(input, *sample));
	if (status != PU_OK) {
		show_progress(nullptr);
		return status;
	}
	*sample = filter_rewrite(input->filter, *sample);
	return *sample ? PU_OK : pu_fail_nomem(error);
}

void describe_stacks(struct text *line, const uint64_t *samples_by_stop)
{
	uint64_t unwound = samples_by_stop[PU_STOP_WHOLE];
	enum pu_stop worst = PU_STOP_COPY_EXHAUSTED;

	for (enum pu_stop stop = 0; pu_stop_name(stop); stop++) {
		if (!pu_stop_is_broken(stop))
			continue;
		unwound += samples_by_stop[stop];
		if (samples_by_stop[stop] > samples_by_stop[worst])
			worst = stop;
	}
	if (unwound)
		text_add_format(line, ", %.1f%% whole stacks",
				percent(samples_by_stop[PU_STOP_WHOLE], unwound));
	if (samples_by_stop[PU_STOP_RECORDED])
		text_add_format(line, ", %" PRIu64 " as recorded",
				samples_by_stop[PU_STOP_RECORDED]);
	if (samples_by_stop[PU_STOP_NO_USER_STACK])
		text_add_format(line, ", %" PRIu64 " with no user stack",
				samples_by_stop[PU_STOP_NO_USER_STACK]);
	if (samples_by_stop[worst])
		text_add_format(line, "; the rest mainly: %s (see `perfunwind explain`)",
				pu_stop_name(worst));
}

static void print_summary(const struct input *input)
{
	const struct pu_stats *stats = pu_session_stats(input->session);
	struct text line = {};

	if (input->is_one_of_several)
		text_add_format(&line, "%s: ", input->path);
	text_add_format(&line, "%" PRIu64 " sample%s", stats->samples,
			stats->samples == 1 ? "" : "s");
	if (input->accepted < input->seen)
		text_add_format(&line, " (%" PRIu64 " chosen)", input->accepted);
	if (stats->lost_records)
		text_add_format(&line, ", %" PRIu64 " lost", stats->lost_records);
	describe_stacks(&line, stats->samples_by_stop);
	if (text_string(&line))
		message("%s", line.bytes.items);
	text_free(&line);
}

int input_close(struct input *input, enum pu_status status, const struct pu_error *error)
{
	bool is_done = status == PU_OK || status == PU_END;

	show_progress(nullptr);
	/* What went through stdio comes first. main() reports a failure to write it. */
	if (fflush(stdout) == 0 && !ferror(stdout) && input->session && !input->options->quiet &&
	    (is_done || (status == PU_ERR_MALFORMED && input->seen)))
		print_summary(input);
	filter_free(input->filter);
	pu_session_close(input->session);
	return exit_status(status, error);
}
