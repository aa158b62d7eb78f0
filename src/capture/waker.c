#include "capture/waker.h"

#include "base/error.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* The tick bounds how long a record lies in a ring that is far from full. */
enum { TICK_MS = 200, HURRIED_TICK_MS = 3 };

static bool control(const struct pu_waker *waker, int operation, int fd, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.fd = fd };

	return epoll_ctl(waker->epoll_fd, operation, fd, &event) == 0;
}

static bool watch(const struct pu_waker *waker, int fd)
{
	return control(waker, EPOLL_CTL_ADD, fd, EPOLLIN);
}

static int watched_life_fd(const struct pu_waker *waker)
{
	const struct pu_numbers *fds = &waker->counters->life_fds;

	return waker->exited < fds->all.count ? fds->all.items[waker->exited] : -1;
}

static bool watch_next_task(const struct pu_waker *waker)
{
	return watched_life_fd(waker) < 0 || watch(waker, watched_life_fd(waker));
}

enum pu_status pu_waker_open(struct pu_waker *waker, const struct pu_counters *counters,
			     struct pu_error *error)
{
	bool ok;

	waker->counters = counters;
	waker->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	waker->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	ok = waker->epoll_fd >= 0 && waker->timer_fd >= 0 && watch(waker, waker->timer_fd) &&
	     watch_next_task(waker);
	for (size_t i = 0; ok && i < counters->buffers->count; i++)
		ok = watch(waker, counters->buffers->rings[i].fd);
	if (!ok)
		return pu_fail_errno(error, "cannot watch the ring buffers");
	pu_waker_set(waker, true);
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
	if (!(event->events & (EPOLLHUP | EPOLLERR)))
		return true;
	control(waker, EPOLL_CTL_DEL, event->data.fd, 0);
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

void pu_waker_set(struct pu_waker *waker, bool is_hurried)
{
	const struct pu_buffers *buffers = waker->counters->buffers;
	struct itimerspec timer = { .it_value.tv_nsec =
					    (is_hurried ? HURRIED_TICK_MS : TICK_MS) * PU_NS_PER_MS };

	timerfd_settime(waker->timer_fd, 0, &timer, NULL); /* It also clears a tick that has come. */
	if (is_hurried == waker->is_hurried)
		return;
	waker->is_hurried = is_hurried;
	for (const struct pu_ring *ring = buffers->task_rings; ring < buffers->sample_rings; ring++)
		control(waker, EPOLL_CTL_MOD, ring->fd, is_hurried ? 0 : EPOLLIN);
}
