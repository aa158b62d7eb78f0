/* churn COUNT: runs that many short processes, one after another. */
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>

int main(int argc, char **argv, char **environment)
{
	char *const again[] = { argv[0], NULL };

	for (long left = argc > 1 ? atol(argv[1]) : 0; left > 0; left--) {
		pid_t child;

		if (posix_spawn(&child, argv[0], NULL, NULL, again, environment))
			return 1;
		waitpid(child, NULL, 0);
	}
	return 0;
}
