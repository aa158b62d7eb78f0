/* Runs a command, and prints its stacks while it runs: profile_child COMMAND [ARGUMENT...] */
#include <err.h>
#include <perfunwind.h>
#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* The child runs the command once a byte is written to `gate`, and exits if that is closed. */
static pid_t fork_waiting(char **command, int *gate)
{
	int ends[2];
	pid_t child;
	char byte;

	if (pipe(ends) < 0 || (child = fork()) < 0)
		err(1, "cannot start a child");
	if (child == 0) {
		close(ends[1]);
		if (read(ends[0], &byte, 1) != 1)
			_exit(1);
		close(ends[0]);
		execvp(command[0], command);
		err(127, "%s", command[0]);
	}
	close(ends[0]);
	*gate = ends[1];
	return child;
}

static void print_stack(const struct pu_sample *sample)
{
	printf("%s", sample->comm);
	for (uint32_t i = sample->frame_count; i-- > 0;) {
		const char *symbol = sample->frames[i].location->name->symbol;

		printf(";%s", symbol ? symbol : "[unknown]");
	}
	putchar('\n');
}

int main(int argc, char **argv)
{
	int32_t child;
	const struct pu_capture_options capture = {
		.size = sizeof(capture),
		.pids = &child,
		.pid_count = 1,
		.flags = PU_CAPTURE_FROM_EXEC,
	};
	const struct pu_sample *sample;
	struct pu_session *session;
	struct pu_error error;
	enum pu_status status;
	int gate, result;

	if (argc < 2)
		errx(2, "name a command to profile");
	child = fork_waiting(argv + 1, &gate);
	if (pu_session_capture(&capture, NULL, &session, &error) != PU_OK)
		errx(1, "%s", error.message);
	if (write(gate, "", 1) != 1)
		err(1, "cannot release the child");

	while ((status = pu_session_next(session, &sample, &error)) != PU_END) {
		if (status == PU_OK)
			print_stack(sample);
		else if (status == PU_AGAIN)
			poll(&(struct pollfd){ pu_session_fd(session), POLLIN, 0 }, 1, -1);
		else
			errx(1, "%s", error.message);
	}
	pu_session_close(session);
	return waitpid(child, &result, 0) == child && WIFEXITED(result) ? WEXITSTATUS(result) : 1;
}
