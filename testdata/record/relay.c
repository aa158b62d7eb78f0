/*
 * relay IDLE: with that many idle threads, which make attaching slow, runs a chain of threads that
 * each start the next. Once standard input ends, the one at hand and its next few heirs each burn
 * 50 ms, and the program ends.
 */
#include "spin.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *idle(void *unused)
{
	pause();
	return unused;
}

static void start(void *(*function)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, NULL) || pthread_detach(thread))
		abort();
}

static void *runner(void *unused)
{
	static int heirs = 3;

	if (poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 2) > 0) {
		outer(0.05);
		if (!heirs--)
			exit(0);
	}
	start(runner);
	return unused;
}

int main(int argc, char **argv)
{
	for (int i = argc > 1 ? atoi(argv[1]) : 0; i > 0; i--)
		start(idle);
	start(runner);
	puts("ready");
	fflush(stdout);
	pthread_exit(NULL);
}
