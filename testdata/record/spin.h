/* Known call chains that burn CPU time: CALLER -> outer -> inner. */
#pragma once

#include <time.h>

#define KEEP __attribute__((noinline, unused))
/* After a call, so that it is no tail call. */
#define STAY() __asm__ volatile("" ::: "memory")

static inline double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static KEEP void inner(void)
{
	for (volatile int i = 0; i < 500000; i++)
		continue;
}

/* CPU time, so that the number of samples does not depend on the machine's load. */
static KEEP void outer(double seconds)
{
	double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;

	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end)
		inner();
	STAY();
}
