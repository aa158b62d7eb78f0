/* Two threads that compute in inlined code, one of which then sleeps. */
#include "../record/spin.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

static inline __attribute__((always_inline)) void compute(void)
{
	outer(0.03);
}

static KEEP void nap(void)
{
	usleep(200000);
	STAY();
}

static KEEP void *work(void *unused)
{
	prctl(PR_SET_NAME, "the worker");
	compute();
	nap();
	return unused;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, work, NULL);
	compute();
	return pthread_join(thread, NULL);
}
