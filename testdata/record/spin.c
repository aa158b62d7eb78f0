/* spin SECONDS [THREADS [KIB]]: each thread burns that much CPU time below that much stack. */
#include "spin.h"

#include <pthread.h>
#include <stdlib.h>

static double seconds;
static int depth;

static KEEP void descend(int kib)
{
	volatile char frame[1024];

	frame[0] = 0;
	if (kib > 0)
		descend(kib - 1);
	else
		outer(seconds);
	frame[1] = frame[0];
}

static KEEP void *worker(void *unused)
{
	descend(depth);
	STAY();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[1024];
	int count = argc > 2 ? atoi(argv[2]) - 1 : 0;

	seconds = atof(argv[1]);
	depth = argc > 3 ? atoi(argv[3]) : 0;
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, worker, NULL);
	worker(NULL);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
