#include "recorder/child.h"

#include "base/error.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* As in the shell. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static bool is_ignored(int number)
{
	struct sigaction action;

	return sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

static bool take_over_signals(struct child *child)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGQUIT);
	sigaddset(&signals, SIGTERM);
	if (!is_ignored(SIGHUP))
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, &child->given_mask);
	child->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	return child->signal_fd >= 0;
}

/* A byte on the socket is the word to go. The answer is an errno, or its closing by exec. */
static _Noreturn void run_when_told(const struct child *child, int socket, char *const *argv,
				    bool keep_off_stdout)
{
	int failure;
	char go;

	if (read(socket, &go, 1) != 1)
		_exit(EXIT_FAILURE);
	if (keep_off_stdout)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	sigprocmask(SIG_SETMASK, &child->given_mask, nullptr);
	execvp(argv[0], argv);
	failure = errno;
	send(socket, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(failure == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

enum pu_status child_prepare(struct child *child, char *const *argv, bool keep_off_stdout,
			     struct pu_error *error)
{
	int sockets[2];
	pid_t pid;

	*child = (struct child){ .socket = -1 };
	if (!take_over_signals(child))
		return pu_fail_errno(error, "cannot watch for signals");
	if (!argv)
		return PU_OK;
	child->name = argv[0];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return pu_fail_errno(error, "cannot run %s", child->name);
	child->socket = sockets[0];
	pid = fork();
	if (pid == 0) {
		close(sockets[0]);
		run_when_told(child, sockets[1], argv, keep_off_stdout);
	}
	close(sockets[1]);
	if (pid < 0)
		return pu_fail_errno(error, "cannot run %s", child->name);
	child->pid = pid;
	signal(SIGCHLD, SIG_DFL); /* If it were ignored, the exit status would be thrown away. */
	return PU_OK;
}

static void close_socket(struct child *child)
{
	if (child->socket >= 0)
		close(child->socket);
	child->socket = -1;
}

enum pu_status child_start(struct child *child, struct pu_error *error)
{
	int failure = 0;

	if (!child->pid)
		return PU_OK;
	if (send(child->socket, "", 1, MSG_NOSIGNAL) < 0 ||
	    read(child->socket, &failure, sizeof(failure)) < 0)
		failure = errno;
	close_socket(child);
	errno = failure;
	return failure ? pu_fail_errno(error, "cannot run %s", child->name) : PU_OK;
}

static bool is_running(const struct child *child)
{
	return child->pid && !child->has_exited;
}

bool child_take_signals(struct child *child)
{
	struct signalfd_siginfo info;
	bool is_over = false;

	while (read(child->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		/* The terminal sends these to the command too, which decides what they mean. */
		bool was_typed = info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP;

		if (info.ssi_signo == SIGCHLD || (was_typed && child->pid))
			continue;
		child->signal_to_pass_on = info.ssi_signo;
		is_over = true;
	}
	if (is_running(child))
		child->has_exited = waitpid(child->pid, &child->wait_status, WNOHANG) != 0;
	return is_over || child->has_exited;
}

void child_dismiss(struct child *child)
{
	child_take_signals(child);
	if (!is_running(child) || child->signal_to_pass_on)
		return;
	child->was_dismissed = true;
	child->signal_to_pass_on = SIGTERM;
}

static bool has_own_status(const struct child *child)
{
	return !child->was_dismissed || !WIFSIGNALED(child->wait_status) ||
	       WTERMSIG(child->wait_status) != SIGTERM;
}

int child_wait(struct child *child)
{
	struct pollfd signals = { .fd = child->signal_fd, .events = POLLIN };
	bool was_started = child->socket < 0;

	close_socket(child);
	for (child_take_signals(child); is_running(child); child_take_signals(child)) {
		int number = child->signal_to_pass_on;

		/* A script's background job ignores SIGINT, and so then does the command. */
		if (number)
			kill(child->pid, is_ignored(number) ? SIGTERM : number);
		child->signal_to_pass_on = 0;
		poll(&signals, 1, -1);
	}
	if (child->signal_fd >= 0)
		close(child->signal_fd);
	sigprocmask(SIG_SETMASK, &child->given_mask, nullptr);
	return was_started && has_own_status(child) ? child->wait_status : 0;
}
