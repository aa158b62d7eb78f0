/* To preload into `openssl speed`, which otherwise runs for whole seconds. */
#include <signal.h>
#include <time.h>
#include <unistd.h>

unsigned alarm(unsigned seconds)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM };
	struct itimerspec soon = { .it_value.tv_nsec = 80000000 };
	timer_t timer;

	if (seconds && timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0)
		timer_settime(timer, 0, &soon, NULL);
	return 0;
}
