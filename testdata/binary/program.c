/*
 * Spends 20 ms of CPU time in main > OUTER > INNER: in its own code, with "vdso" in the vdso, or
 * with "kernel" in system calls. "delete" first removes its file, and "stop" only sleeps. Builds
 * with other names have their code at the same addresses.
 */
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static volatile long counter;

__attribute__((noinline)) static void INNER(int in_vdso, int in_kernel)
{
	clock_t end = clock() + CLOCKS_PER_SEC / 50;
	struct timespec now;

	while (clock() < end) {
		for (int i = 0; i < 10000; i++) {
			if (in_vdso)
				clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
			else if (in_kernel)
				syscall(SYS_getppid);
			counter++;
		}
	}
}

__attribute__((noinline)) static void OUTER(const char *mode)
{
	INNER(strcmp(mode, "vdso") == 0, strcmp(mode, "kernel") == 0);
	counter++;
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "stop") == 0)
		return sleep(100);
	if (argc > 1 && strcmp(argv[1], "delete") == 0)
		unlink(argv[0]);
	for (int i = 1; i < argc || i == 1; i++)
		OUTER(i < argc ? argv[i] : "");
	return 0;
}
