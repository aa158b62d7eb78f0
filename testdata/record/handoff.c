/*
 * handoff COUNT THREADS MICROSECONDS: the threads hand a lock round COUNT times, and each works for
 * that long while it has it. Prints the seconds that it took, and those that they spent waiting.
 */
#include "spin.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

struct player {
	pthread_t thread;
	sem_t turn;
	struct player *next;
	double waited;
};

static long turns;
static double work_seconds;

static KEEP void wait_for_turn(struct player *player)
{
	double start = seconds_on(CLOCK_MONOTONIC);

	while (sem_wait(&player->turn))
		continue;
	player->waited += seconds_on(CLOCK_MONOTONIC) - start;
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

	for (long i = 0; i < turns; i++) {
		wait_for_turn(player);
		work();
		sem_post(&player->next->turn);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	static struct player players[64];
	int count = argc == 4 ? atoi(argv[2]) : 0;
	double start = seconds_on(CLOCK_MONOTONIC), waited = 0;

	if (count < 2 || count > 64)
		return 2;
	turns = atol(argv[1]) / count;
	work_seconds = atof(argv[3]) / 1e6;
	for (int i = 0; i < count; i++) {
		players[i].next = &players[(i + 1) % count];
		sem_init(&players[i].turn, 0, i == 0);
	}
	for (int i = 0; i < count; i++)
		pthread_create(&players[i].thread, NULL, play, &players[i]);
	for (int i = 0; i < count; i++) {
		pthread_join(players[i].thread, NULL);
		waited += players[i].waited;
	}
	printf("%f %f\n", seconds_on(CLOCK_MONOTONIC) - start, waited);
	return 0;
}
