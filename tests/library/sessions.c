/* Sessions in a host program that has descriptors, timers and children of its own. */
#include "digest.h"
#include "self.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static uint64_t expected_digest()
{
	const struct pu_options options = fixture_options(1);
	uint64_t digest = 0;

	assert_int_equal(digest_recording(&digest, FIXTURE, &options), PU_OK);
	assert_int_not_equal(digest, 0);
	return digest;
}

static void expect_fixture_from(int fd)
{
	const struct pu_options options = fixture_options(2);
	struct pu_session *session;
	struct pu_error error;
	uint64_t digest = 0;

	if (pu_session_open_fd(fd, &options, &session, &error) != PU_OK)
		fail_msg("%s", error.message);
	assert_int_equal(pu_session_fd(session), -1);
	assert_int_equal(digest_session(&digest, session), PU_END);
	pu_session_close(session);
	assert_int_equal(digest, expected_digest());
}

/* A pipe that runs dry now and then. */
static FILE *slow_pipe()
{
	/* NOLINTNEXTLINE(bugprone-command-processor): the command is a constant. */
	FILE *pipe = popen("exec <" FIXTURE "; for size in 50 500 500000 9M; do "
			   "sleep 0.03; head -c $size; done",
			   "re");

	assert_non_null(pipe);
	return pipe;
}

TEST(a_descriptor_gives_what_its_path_gives)
{
	int fd = open(FIXTURE, O_RDONLY | O_CLOEXEC);

	expect_fixture_from(fd);
	assert_int_equal(close(fd), 0);
}

TEST(a_pipe_may_be_non_blocking)
{
	FILE *pipe = slow_pipe();

	assert_int_equal(fcntl(fileno(pipe), F_SETFL, O_NONBLOCK), 0);
	expect_fixture_from(fileno(pipe));
	assert_int_equal(pclose(pipe), 0);
}

static void ignore(int)
{
}

TEST(the_hosts_signals_interrupt_nothing)
{
	const struct itimerval often = { .it_interval.tv_usec = 1000, .it_value.tv_usec = 1000 };
	FILE *pipe = slow_pipe();

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, nullptr);
	setitimer(ITIMER_REAL, &often, nullptr);
	expect_fixture_from(fileno(pipe));
	setitimer(ITIMER_REAL, &(struct itimerval){}, nullptr);
	assert_int_equal(pclose(pipe), 0);
}

TEST(the_end_is_reported_again)
{
	const struct pu_options options = fixture_options(2);
	const struct pu_sample *sample;
	struct pu_session *session;
	uint64_t count = 0;

	assert_int_equal(pu_session_open(FIXTURE, &options, &session, nullptr), PU_OK);
	while (pu_session_next(session, &sample, nullptr) == PU_OK)
		count++;
	assert_int_equal(pu_session_next(session, &sample, nullptr), PU_END);
	assert_int_equal(pu_session_stats(session)->samples, count);
	pu_session_close(session);
}

TEST(a_session_closed_early_leaves_nothing_behind)
{
	const struct pu_options options = fixture_options(4);
	int descriptors = self_open_descriptors();

	for (int wanted = 0; wanted < 100; wanted += 33) {
		const struct pu_sample *sample;
		struct pu_session *session;

		assert_int_equal(pu_session_open(FIXTURE, &options, &session, nullptr), PU_OK);
		for (int i = 0; i < wanted; i++)
			assert_int_equal(pu_session_next(session, &sample, nullptr), PU_OK);
		pu_session_close(session);
	}
	assert_int_equal(self_open_descriptors(), descriptors);
	assert_int_equal(waitpid(-1, nullptr, WNOHANG | __WALL), -1);
}

static struct pu_session *capture_self()
{
	struct pu_session *session;
	enum pu_status status = self_sample(&session);

	if (status == PU_ERR_DENIED)
		skip();
	assert_int_equal(status, PU_OK);
	return session;
}

TEST(a_capture_wakes_its_poller_and_ends_when_stopped)
{
	struct pu_session *session = capture_self();
	struct pollfd ready = { .fd = pu_session_fd(session), .events = POLLIN };
	uint64_t digest = 0;

	while (!digest) {
		while (poll(&ready, 1, 0) == 0)
			;
		assert_int_equal(digest_session(&digest, session), PU_AGAIN);
	}
	pu_session_stop(session);
	pu_session_stop(session);
	assert_int_equal(digest_session(&digest, session), PU_END);
	assert_true(pu_session_stats(session)->samples > 0);
	pu_session_close(session);
}

TEST(descriptors_do_not_reach_the_hosts_children)
{
	enum { MAX_FD = 1024 };
	bool was_open[MAX_FD];
	struct pu_session *session;
	uint64_t digest = 0;

	for (int fd = 0; fd < MAX_FD; fd++)
		was_open[fd] = fcntl(fd, F_GETFD) >= 0;
	session = capture_self();
	while (!digest)
		assert_int_equal(digest_session(&digest, session), PU_AGAIN);
	for (int fd = 0; fd < MAX_FD; fd++)
		assert_true(was_open[fd] || fcntl(fd, F_GETFD) != 0);
	pu_session_close(session);
}

TEST(a_capture_needs_something_to_sample)
{
	const struct pu_capture_options nothing = { .size = sizeof(nothing) };
	const struct pu_capture_options no_list = { .size = sizeof(no_list), .pid_count = 1 };
	struct pu_session *session;

	assert_int_equal(pu_session_capture(nullptr, nullptr, &session, nullptr), PU_ERR_INVALID);
	assert_int_equal(pu_session_capture(&nothing, nullptr, &session, nullptr), PU_ERR_INVALID);
	assert_int_equal(pu_session_capture(&no_list, nullptr, &session, nullptr), PU_ERR_INVALID);
	assert_null(session);
}

int main()
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_descriptor_gives_what_its_path_gives),
		cmocka_unit_test(the_end_is_reported_again),
		cmocka_unit_test(a_session_closed_early_leaves_nothing_behind),
		cmocka_unit_test(a_pipe_may_be_non_blocking),
		cmocka_unit_test(the_hosts_signals_interrupt_nothing),
		cmocka_unit_test(a_capture_wakes_its_poller_and_ends_when_stopped),
		cmocka_unit_test(descriptors_do_not_reach_the_hosts_children),
		cmocka_unit_test(a_capture_needs_something_to_sample),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
