/*
 * One descriptor that becomes readable when a ring fills, code is mapped, a timer ticks or the last
 * task exits.
 */
#pragma once

#include "capture/counters.h"

struct pu_waker {
	int fd; /* An epoll of the next two. */
	int timer_fd;
	int events_fd; /* An epoll of the rings, and of one of life_fds. */
	bool heeds_events;
	const struct pu_numbers *life_fds;
	size_t exited; /* Of life_fds. Only the next is watched, as all must hang up. */
};

/* `waker` starts as zeros. Close it even after a failure. */
enum pu_status pu_waker_open(struct pu_waker *waker, const struct pu_counters *counters,
			     struct pu_error *error);
void pu_waker_close(struct pu_waker *waker);

/* Makes the rings quiet until something new happens, and notes the tasks that have exited. */
enum pu_status pu_waker_acknowledge(struct pu_waker *waker, struct pu_error *error);

/*
 * Sets the next tick. In a hurry it comes soon, and nothing else counts: tasks come and go in
 * bursts, and a wake-up for each mapping and each exit would cost far more than the samples do.
 */
void pu_waker_set(struct pu_waker *waker, bool is_hurried);
