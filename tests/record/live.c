/* A live capture through the public interface alone, with this program as the workload. */
#include "../../testdata/record/spin.h"
#include "unit.h"

#include <dirent.h>
#include <perfunwind.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_SKIP = 77, PATIENCE_MS = 120000, ENOUGH_SAMPLES = 10 };

static const char *const cpu_clock[] = { "cpu-clock:u", nullptr };

static struct pu_capture_options options_for(const int32_t *pid)
{
	return (struct pu_capture_options){ .size = sizeof(struct pu_capture_options),
					    .events = cpu_clock,
					    .pids = pid,
					    .pid_count = 1,
					    .stack_size = 16384 };
}

static struct pu_session *capture(int32_t pid, uint32_t jobs, uint64_t flags)
{
	const struct pu_options options = { .size = sizeof(options),
					    .jobs = jobs,
					    .detail = PU_DETAIL_SYMBOLS };
	struct pu_capture_options what = options_for(&pid);
	struct pu_session *session;
	struct pu_error error;

	what.flags = flags;
	if (pu_session_capture(&what, &options, &session, &error))
		fail_msg("%s", error.message);
	return session;
}

static bool is_in(const struct pu_sample *sample, size_t frame, const char *function)
{
	const char *symbol = frame < sample->frame_count ?
				     sample->frames[frame].location->name->symbol :
				     nullptr;

	return symbol && strncmp(symbol, function, strlen(function)) == 0;
}

/* Reads to the end, or until there are `wanted` samples in inner(). Returns how many there were. */
static size_t read_samples(struct pu_session *session, int32_t pid, size_t wanted)
{
	struct pollfd input = { .fd = pu_session_fd(session), .events = POLLIN };
	const struct pu_sample *sample;
	enum pu_status status;
	uint64_t time = 0;
	size_t count = 0;

	while (count < wanted && (status = pu_session_next(session, &sample, nullptr)) != PU_END) {
		if (status == PU_AGAIN) {
			assert_int_equal(poll(&input, 1, PATIENCE_MS), 1);
			continue;
		}
		assert_int_equal(status, PU_OK);
		assert_int_equal(sample->pid, pid);
		assert_true(sample->time >= time);
		time = sample->time;
		if (!is_in(sample, 0, "inner"))
			continue;
		assert_true(is_in(sample, 1, "outer"));
		assert_int_equal(sample->stop, PU_STOP_WHOLE);
		count++;
	}
	return count;
}

/* Once it is continued, the child burns that much CPU time, and 50 ms more after an exec. */
static pid_t start_stopped(double seconds, bool then_execs)
{
	pid_t pid = fork();

	if (pid == 0) {
		raise(SIGSTOP);
		outer(seconds);
		if (then_execs)
			execl("/proc/self/exe", "live", "burn", nullptr);
		_exit(0);
	}
	assert_int_equal(waitpid(pid, nullptr, WUNTRACED), pid);
	return pid;
}

static size_t count_open_files()
{
	DIR *folder = opendir("/proc/self/fd");
	size_t count = 0;

	while (folder && readdir(folder))
		count++;
	if (folder)
		closedir(folder);
	return count;
}

TEST(a_capture_ends_with_its_process_and_leaves_nothing_open)
{
	size_t open_files = count_open_files();

	for (uint32_t jobs = 1; jobs <= 3; jobs += 2) {
		pid_t pid = start_stopped(0.05, false);
		struct pu_session *session = capture(pid, jobs, 0);
		const struct pu_sample *sample;

		assert_int_equal(pu_session_next(session, &sample, nullptr), PU_AGAIN);
		kill(pid, SIGCONT);
		assert_true(read_samples(session, pid, SIZE_MAX) >= ENOUGH_SAMPLES);
		assert_int_equal(pu_session_next(session, &sample, nullptr), PU_END);
		pu_session_close(session);
		waitpid(pid, nullptr, 0);
	}
	assert_int_equal(count_open_files(), open_files);
}

TEST(samples_come_while_the_process_runs)
{
	pid_t pid = start_stopped(60, false);
	struct pu_session *session = capture(pid, 2, 0);

	kill(pid, SIGCONT);
	assert_int_equal(read_samples(session, pid, ENOUGH_SAMPLES), ENOUGH_SAMPLES);
	pu_session_close(session);
	assert_int_equal(waitpid(pid, nullptr, WNOHANG), 0);
	kill(pid, SIGKILL);
	waitpid(pid, nullptr, 0);
}

TEST(a_program_samples_itself_until_it_stops)
{
	struct pu_session *session = capture(getpid(), 1, 0);
	uint64_t stopped_at;
	const struct pu_sample *sample;

	outer(0.03);
	pu_session_stop(session);
	stopped_at = seconds_on(CLOCK_MONOTONIC) * 1e9;
	outer(0.01);
	assert_int_equal(read_samples(session, getpid(), ENOUGH_SAMPLES), ENOUGH_SAMPLES);
	while (pu_session_next(session, &sample, nullptr) == PU_OK)
		assert_true(sample->time < stopped_at);
	assert_int_equal(pu_session_next(session, &sample, nullptr), PU_END);
	pu_session_close(session);
}

TEST(what_comes_before_exec_can_be_left_out)
{
	pid_t pid = start_stopped(0.2, true);
	struct pu_session *session = capture(pid, 1, PU_CAPTURE_FROM_EXEC);

	kill(pid, SIGCONT);
	assert_in_range(read_samples(session, pid, SIZE_MAX), ENOUGH_SAMPLES, 150);
	pu_session_close(session);
	waitpid(pid, nullptr, 0);
}

static void assert_refused(const struct pu_capture_options *options, enum pu_status status)
{
	struct pu_session *session;
	struct pu_error error;

	assert_int_equal(pu_session_capture(options, nullptr, &session, &error), status);
	assert_true(error.status == status && *error.message);
	assert_null(session);
	assert_int_equal(pu_session_capture(options, nullptr, &session, nullptr), status);
}

TEST(wrong_options_are_refused)
{
	int32_t pid = getpid();
	struct pu_capture_options options = options_for(nullptr);

	assert_refused(nullptr, PU_ERR_INVALID);
	assert_refused(&options, PU_ERR_INVALID);
	options = options_for(&pid);
	options.flags = PU_CAPTURE_ALL_TASKS;
	assert_refused(&options, PU_ERR_INVALID);
	options.flags = 1 << 20;
	assert_refused(&options, PU_ERR_UNSUPPORTED);
	options.flags = 0;
	options.frequency = options.period = 100;
	assert_refused(&options, PU_ERR_INVALID);
	options.period = 0;
	pid = INT32_MAX;
	assert_refused(&options, PU_ERR_INVALID);
}

static bool may_sample()
{
	int32_t pid = getpid();
	struct pu_capture_options options = options_for(&pid);
	struct pu_session *session;
	struct pu_error error;
	enum pu_status status = pu_session_capture(&options, nullptr, &session, &error);

	pu_session_close(session);
	if (status != PU_ERR_DENIED && status != PU_ERR_UNSUPPORTED)
		return true;
	puts(error.message);
	return false;
}

int main(int argc, char **)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_capture_ends_with_its_process_and_leaves_nothing_open),
		cmocka_unit_test(samples_come_while_the_process_runs),
		cmocka_unit_test(a_program_samples_itself_until_it_stops),
		cmocka_unit_test(what_comes_before_exec_can_be_left_out),
		cmocka_unit_test(wrong_options_are_refused),
	};

	if (argc > 1) {
		outer(0.05);
		_exit(0);
	}
	return may_sample() ? cmocka_run_group_tests(tests, nullptr, nullptr) : EXIT_SKIP;
}
