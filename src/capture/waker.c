#include "capture/waker.h"

#include "base/error.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* The tick bounds how long a record lies in a ring that is far from full. */
enum { TICK_MS = 200, HURRIED_TICK_MS = 5 };

static bool watch(int epoll_fd, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

static int watched_life_fd(const struct pu_waker *waker)
{
	return waker->exited < waker->life_fds->all.count ?
		       waker->life_fds->all.items[waker->exited] :
		       -1;
}

static bool watch_next_task(const struct pu_waker *waker)
{
	return watched_life_fd(waker) < 0 || watch(waker->events_fd, watched_life_fd(waker));
}

enum pu_status pu_waker_open(struct pu_waker *waker, const struct pu_counters *counters,
			     struct pu_error *error)
{
	bool ok;

	waker->life_fds = &counters->life_fds;
	waker->fd = epoll_create1(EPOLL_CLOEXEC);
	waker->events_fd = epoll_create1(EPOLL_CLOEXEC);
	waker->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	ok = waker->fd >= 0 && waker->events_fd >= 0 && waker->timer_fd >= 0 &&
	     watch(waker->fd, waker->timer_fd) && watch_next_task(waker);
	for (size_t i = 0; ok && i < counters->buffers->count; i++)
		ok = watch(waker->events_fd, counters->buffers->rings[i].fd);
	if (!ok)
		return pu_fail_errno(error, "cannot watch the ring buffers");
	pu_waker_set(waker, true);
	return PU_OK;
}

void pu_waker_close(struct pu_waker *waker)
{
	const int fds[] = { waker->fd, waker->events_fd, waker->timer_fd };

	for (size_t i = 0; waker->life_fds && i < PU_COUNT(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
}

static bool acknowledge(struct pu_waker *waker, const struct epoll_event *event)
{
	if (!(event->events & (EPOLLHUP | EPOLLERR)))
		return true;
	epoll_ctl(waker->events_fd, EPOLL_CTL_DEL, event->data.fd, nullptr);
	if (event->data.fd != watched_life_fd(waker))
		return true;
	waker->exited++;
	return watch_next_task(waker);
}

enum pu_status pu_waker_acknowledge(struct pu_waker *waker, struct pu_error *error)
{
	struct epoll_event events[64];
	size_t exited;

	do {
		int count = epoll_wait(waker->events_fd, events, PU_COUNT(events), 0);

		exited = waker->exited;
		for (int i = 0; i < count; i++)
			if (!acknowledge(waker, &events[i]))
				return pu_fail_errno(error, "cannot watch a task");
	} while (waker->exited > exited);
	return PU_OK;
}

void pu_waker_set(struct pu_waker *waker, bool is_hurried)
{
	struct itimerspec timer = {};

	if (is_hurried && waker->heeds_events)
		epoll_ctl(waker->fd, EPOLL_CTL_DEL, waker->events_fd, nullptr);
	waker->heeds_events =
		!is_hurried && (waker->heeds_events || watch(waker->fd, waker->events_fd));
	timer.it_value.tv_nsec = (waker->heeds_events ? TICK_MS : HURRIED_TICK_MS) * PU_NS_PER_MS;
	timerfd_settime(waker->timer_fd, 0, &timer,
			nullptr); /* This clears a tick that has come. */
}
