/*
 * Blocks for a known time in nap(), while another thread blocks for good in hang(). Prints how long
 * the nap took.
 */
#include "spin.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static KEEP void *hang(void *unused)
{
	pause();
	STAY();
	return unused;
}

static KEEP double nap(double seconds)
{
	double start = seconds_on(CLOCK_MONOTONIC);

	usleep(seconds * 1e6);
	return seconds_on(CLOCK_MONOTONIC) - start;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	pthread_create(&thread, NULL, hang, NULL);
	outer(0.05);
	printf("%f\n", nap(argc > 1 ? atof(argv[1]) : 0));
	return 0;
}
