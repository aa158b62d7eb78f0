#include "cli/signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static const char *_Atomic unfinished_file;

static void remove_unfinished_file()
{
	const char *path = unfinished_file;

	if (path)
		unlink(path);
}

static void do_nothing(int)
{
}

static void end_by_signal(int number)
{
	remove_unfinished_file();
	signal(number, SIG_DFL);
	raise(number);
}

static void end_on_lost_page(int number, siginfo_t *info, void *)
{
	static const char text[] =
		"perfunwind: a file was truncated, or its disk failed, while it was being read\n";
	static atomic_flag is_ending = ATOMIC_FLAG_INIT;

	if (info->si_code != BUS_ADRERR) {
		end_by_signal(number);
		return;
	}
	/* Several threads may fault at once. */
	while (atomic_flag_test_and_set(&is_ending))
		pause();
	remove_unfinished_file();
	(void)!write(STDERR_FILENO, text, sizeof(text) - 1);
	_exit(EXIT_FAILURE);
}

/* Unlike SIG_IGN, a handler is not passed on to a recorded command. What is ignored stays so. */
static void catch_if_default(int number, void (*handler)(int))
{
	struct sigaction action;

	if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_DFL)
		signal(number, handler);
}

void signals_init()
{
	struct sigaction action = { .sa_sigaction = end_on_lost_page, .sa_flags = SA_SIGINFO };

	sigaction(SIGBUS, &action, nullptr);
	catch_if_default(SIGPIPE, do_nothing);
	catch_if_default(SIGXFSZ, do_nothing);
}

void signals_remove_on_exit(const char *path)
{
	unfinished_file = path;
	catch_if_default(SIGHUP, end_by_signal);
	catch_if_default(SIGINT, end_by_signal);
	catch_if_default(SIGQUIT, end_by_signal);
	catch_if_default(SIGTERM, end_by_signal);
}
