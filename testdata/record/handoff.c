/*
 * handoff COUNT MICROSECONDS: two threads take turns, working for that long in each, and hand over
 * COUNT times. Prints the seconds that it took, and those that the threads spent off the CPU
 * while they waited for their turn.
 */
#include "spin.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

struct player {
	sem_t turn;
	struct player *other;
	double off_cpu;
};

static long turns;
static double work_seconds;

static KEEP void wait_for_turn(struct player *player)
{
	while (sem_wait(&player->turn))
		continue;
}

static KEEP void work(void)
{
	double end = seconds_on(CLOCK_MONOTONIC) + work_seconds;

	while (seconds_on(CLOCK_MONOTONIC) < end)
		continue;
}

static KEEP void *play(void *data)
{
	struct player *player = data;
	double start = seconds_on(CLOCK_MONOTONIC) - seconds_on(CLOCK_THREAD_CPUTIME_ID);

	for (long i = 0; i < turns; i++) {
		wait_for_turn(player);
		work();
		sem_post(&player->other->turn);
	}
	player->off_cpu = seconds_on(CLOCK_MONOTONIC) - seconds_on(CLOCK_THREAD_CPUTIME_ID) - start;
	return NULL;
}

int main(int argc, char **argv)
{
	struct player first = { 0 }, second = { .other = &first };
	double start = seconds_on(CLOCK_MONOTONIC);
	pthread_t thread;

	if (argc != 3)
		return 2;
	turns = atol(argv[1]) / 2;
	work_seconds = atof(argv[2]) / 1e6;
	first.other = &second;
	sem_init(&first.turn, 0, 1);
	sem_init(&second.turn, 0, 0);
	pthread_create(&thread, NULL, play, &second);
	play(&first);
	pthread_join(thread, NULL);
	printf("%f %f\n", seconds_on(CLOCK_MONOTONIC) - start, first.off_cpu + second.off_cpu);
	return 0;
}
