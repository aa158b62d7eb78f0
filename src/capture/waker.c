#include "capture/waker.h"

#include "base/error.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* The tick bounds how long a record lies in a ring that is far from full. */
enum { TICK_MS = 100, EARLY_TICK_MS = 5 };

static bool watch(const struct pu_waker *waker, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	return epoll_ctl(waker->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

static int watched_life_fd(const struct pu_waker *waker)
{
	return waker->exited < waker->life_fds->all.count ?
		       waker->life_fds->all.items[waker->exited] :
		       -1;
}

static bool watch_next_task(const struct pu_waker *waker)
{
	return watched_life_fd(waker) < 0 || watch(waker, watched_life_fd(waker));
}

/* Also clears a tick that has come. */
static void set_timer(const struct pu_waker *waker, unsigned milliseconds)
{
	struct itimerspec timer = { .it_value.tv_nsec = milliseconds * PU_NS_PER_MS };

	timerfd_settime(waker->timer_fd, 0, &timer, NULL);
}

enum pu_status pu_waker_open(struct pu_waker *waker, const struct pu_counters *counters,
			     struct pu_error *error)
{
	bool ok;

	waker->life_fds = &counters->life_fds;
	waker->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	waker->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	ok = waker->epoll_fd >= 0 && waker->timer_fd >= 0 && watch(waker, waker->timer_fd) &&
	     watch_next_task(waker);
	for (size_t i = 0; ok && i < counters->buffers->count; i++)
		ok = watch(waker, counters->buffers->rings[i].fd);
	if (!ok)
		return pu_fail_errno(error, "cannot watch the ring buffers");
	pu_waker_expect_more(waker);
	return PU_OK;
}

void pu_waker_close(struct pu_waker *waker)
{
	if (waker->epoll_fd >= 0)
		close(waker->epoll_fd);
	if (waker->timer_fd >= 0)
		close(waker->timer_fd);
}

static bool acknowledge(struct pu_waker *waker, const struct epoll_event *event)
{
	if (event->data.fd == waker->timer_fd) {
		waker->expects_more = false;
		set_timer(waker, TICK_MS);
	}
	if (!(event->events & (EPOLLHUP | EPOLLERR)))
		return true;
	epoll_ctl(waker->epoll_fd, EPOLL_CTL_DEL, event->data.fd, NULL);
	if (event->data.fd != watched_life_fd(waker))
		return true;
	waker->exited++;
	return watch_next_task(waker);
}

enum pu_status pu_waker_acknowledge(struct pu_waker *waker, struct pu_error *error)
{
	struct epoll_event events[64];
	int count = epoll_wait(waker->epoll_fd, events, PU_COUNT(events), 0);

	for (int i = 0; i < count; i++)
		if (!acknowledge(waker, &events[i]))
			return pu_fail_errno(error, "cannot watch a task");
	return PU_OK;
}

void pu_waker_expect_more(struct pu_waker *waker)
{
	if (!waker->expects_more)
		set_timer(waker, EARLY_TICK_MS);
	waker->expects_more = true;
}
