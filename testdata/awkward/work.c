#include "work.h"

#include <stddef.h>

volatile sig_atomic_t is_done;

static void on_timer(int number)
{
	is_done = number;
}

void start_timer(void)
{
	struct itimerval timer = { .it_value.tv_usec = WORK_MICROSECONDS };

	is_done = 0;
	signal(SIGPROF, on_timer);
	setitimer(ITIMER_PROF, &timer, NULL);
}
