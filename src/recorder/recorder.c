#include "recorder/recorder.h"

#include "base/error.h"
#include "capture/capture.h"
#include "capture/system.h"
#include "pipeline/session.h"
#include "recorder/child.h"
#include "recorder/journal.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* With twice the capture's own delay, this is all that a SIGKILL can cost. */
static constexpr uint64_t FLUSH_NS = 250 * PU_NS_PER_MS;

static constexpr uint64_t TIME_SLICE_NS = PU_NS_PER_MS / 4;

/* Signals and the time are heeded this often, even if the rings never run dry. */
enum { RECORDS_PER_TURN = 4096 };

enum { KEPT_HEAP = 16 << 20 };

struct recorder {
	const struct recorder_options *options;
	struct child child;
	struct target target;
	struct pu_session *session;
	struct journal *journal;
	uint64_t next_flush, next_rotation, end;
	bool is_stopping;
};

static uint64_t now()
{
	return pu_clock_now(&(struct pu_clock){ .id = CLOCK_MONOTONIC });
}

static bool records_command(const struct recorder_options *options)
{
	const struct pu_capture_options *capture = &options->capture;

	return !capture->pid_count && !capture->tid_count &&
	       !(capture->flags & PU_CAPTURE_ALL_TASKS);
}

static void raise_limit(int resource)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(resource, &limit);
	}
}

/*
 * Since Linux 6.12 a thread with a short time slice runs as soon as it wakes, though it gets no
 * larger share. On a busy machine, a small ring cannot wait for another thread's slice to end.
 */
static void shorten_time_slice()
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		uint32_t nice, priority;
		uint64_t runtime, deadline, period;
	} attr = {};

	if (syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0) || attr.policy != SCHED_OTHER)
		return;
	attr.runtime = TIME_SLICE_NS;
	syscall(SYS_sched_setattr, 0, &attr, 0);
}

static enum pu_status open_session(struct recorder *recorder, struct pu_error *error)
{
	struct pu_capture_options capture = recorder->options->capture;
	struct pu_options options = recorder->options->session;

	/* Only after the fork, so that the command keeps what it was given. */
	raise_limit(RLIMIT_NOFILE);
	raise_limit(RLIMIT_MEMLOCK);
	shorten_time_slice();
	/* Stacks of waiting threads are freed by the megabyte, and needed again at once. */
	mallopt(M_TRIM_THRESHOLD, KEPT_HEAP);
	if (records_command(recorder->options)) {
		capture.pids = &recorder->child.pid;
		capture.pid_count = 1;
		capture.flags |= PU_CAPTURE_FROM_EXEC;
	}
	if (recorder->options->keeps_stacks)
		capture.flags |= PU_CAPTURE_DATA_MAPPINGS;
	options.detail = PU_DETAIL_ADDRESSES;
	return pu_session_capture(&capture, &options, &recorder->session, error);
}

/* All that can be refused comes before the command runs, and an older file is touched last. */
static enum pu_status begin(struct recorder *recorder, struct pu_error *error)
{
	const struct recorder_options *options = recorder->options;
	enum pu_status status;
	uint64_t time;

	status = child_prepare(&recorder->child, options->command,
			       target_is_stdout(&recorder->target), error);
	if (!status && options->rotation && recorder->target.is_stream)
		status = pu_fail(error, PU_ERR_INVALID,
				 "--rotate needs a regular file, and %s is none",
				 recorder->target.name);
	if (!status)
		status = open_session(recorder, error);
	if (!status)
		status = journal_new(options, recorder->session, &recorder->target,
				     &recorder->journal, error);
	if (!status)
		status = child_start(&recorder->child, error);
	if (!status)
		status = target_publish(&recorder->target, error);
	time = now();
	recorder->next_flush = time + FLUSH_NS;
	recorder->next_rotation = options->rotation ? time + options->rotation : UINT64_MAX;
	recorder->end = options->duration ? time + options->duration : UINT64_MAX;
	return status;
}

/* Returns PU_OK if there may be more at once. */
static enum pu_status write_records(struct recorder *recorder, struct pu_error *error)
{
	enum pu_status status = PU_OK;

	for (unsigned i = 0; !status && i < RECORDS_PER_TURN; i++) {
		const struct pu_record *record;
		const struct pu_sample *sample;

		status = pu_session_next_record(recorder->session, &record, &sample, error);
		if (!status)
			status = journal_add(recorder->journal, record, sample, error);
	}
	return status;
}

static void stop(struct recorder *recorder)
{
	pu_session_stop(recorder->session);
	recorder->is_stopping = true;
	recorder->end = recorder->next_rotation = UINT64_MAX;
}

static enum pu_status keep_time(struct recorder *recorder, struct pu_error *error)
{
	uint64_t time = now(), interval = recorder->options->rotation;

	if (time >= recorder->end) {
		stop(recorder);
		child_dismiss(&recorder->child);
	}
	if (time >= recorder->next_rotation) {
		/* After a stall, rather than catch up with a burst of files. */
		recorder->next_rotation =
			PU_MAX(recorder->next_rotation + interval, time + interval / 2);
		return journal_rotate(recorder->journal, error);
	}
	if (time < recorder->next_flush)
		return PU_OK;
	recorder->next_flush = time + FLUSH_NS;
	return journal_flush(recorder->journal, error);
}

/* The capture ticks more often than we flush, so only the other two deadlines need a timeout. */
static void wait_for_input(struct recorder *recorder, bool has_more)
{
	struct pollfd inputs[] = { { recorder->child.signal_fd, POLLIN, 0 },
				   { pu_session_fd(recorder->session), POLLIN, 0 } };
	uint64_t deadline = PU_MIN(recorder->end, recorder->next_rotation), time = now();
	uint64_t left = has_more || deadline < time ? 0 : deadline - time;

	poll(inputs, PU_COUNT(inputs),
	     left > FLUSH_NS ? -1 : (int)((left + PU_NS_PER_MS - 1) / PU_NS_PER_MS));
	if (inputs[0].revents && child_take_signals(&recorder->child))
		stop(recorder);
}

static enum pu_status record(struct recorder *recorder, struct pu_error *error)
{
	for (;;) {
		enum pu_status status = write_records(recorder, error);
		bool has_more = status == PU_OK || recorder->is_stopping;

		if (status == PU_OK || status == PU_AGAIN)
			status = keep_time(recorder, error);
		if (status)
			return status == PU_END ? PU_OK : status;
		wait_for_input(recorder, has_more);
	}
}

static enum pu_status record_to_end(struct recorder *recorder, struct recorder_result *result,
				    struct pu_error *error)
{
	enum pu_status status = record(recorder, error), ending;

	pu_session_stop(recorder->session);
	ending = journal_finish(recorder->journal, result, status ? nullptr : error);
	return status ? status : ending;
}

/* Whether to end the command. Our failure is no reason to, unless we would have ended it anyway. */
static bool has_served(const struct recorder_options *options, enum pu_status status)
{
	if (status == PU_OK)
		return !records_command(options);
	return status == PU_END || options->duration;
}

enum pu_status recorder_run(const struct recorder_options *options, struct recorder_result *result)
{
	struct recorder recorder = { .options = options };
	struct pu_error error = {};
	/* Before we take over the signals, since a named pipe waits here for its reader. */
	enum pu_status status = target_open(&recorder.target, options->path, &error);

	*result = (struct recorder_result){ .is_stream = recorder.target.is_stream };
	if (status) {
		options->report_failure(&error);
		target_free(&recorder.target);
		return status;
	}
	status = begin(&recorder, &error);
	if (!status)
		status = record_to_end(&recorder, result, &error);
	if (error.os_errno == EPIPE)
		status = PU_END;
	else if (status)
		options->report_failure(&error);
	if (has_served(options, status))
		child_dismiss(&recorder.child);
	journal_free(recorder.journal);
	pu_session_close(recorder.session);
	target_free(&recorder.target);
	result->wait_status = child_wait(&recorder.child);
	return status;
}
