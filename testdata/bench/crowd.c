/* `crowd threads N` runs N threads. `crowd mappings N` maps its own code N times as it works. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ROUNDS_IN_ALL = 60000 };

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static void *work(void *rounds)
{
	int numbers[1000];

	for (int round = 0; round < *(int *)rounds; round++) {
		for (int i = 0; i < 1000; i++)
			numbers[i] = (i + round) * 7919 % 997;
		qsort(numbers, 1000, sizeof(*numbers), compare);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	int count = argc == 3 ? atoi(argv[2]) : 1;
	int rounds = ROUNDS_IN_ALL / count;
	int self = open(argv[0], O_RDONLY);
	pthread_t thread;

	for (int i = 0; i < count; i++) {
		if (argc == 3 && strcmp(argv[1], "threads") == 0) {
			if (pthread_create(&thread, NULL, work, &rounds) != 0 ||
			    pthread_join(thread, NULL) != 0)
				return 1;
		} else {
			if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, self, 0) ==
			    MAP_FAILED)
				return 1;
			work(&rounds);
		}
	}
	return 0;
}
