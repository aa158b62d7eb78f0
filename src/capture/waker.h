/*
 * One descriptor that becomes readable when a ring fills, code is mapped, a timer ticks or the last
 * task exits.
 */
#pragma once

#include "capture/counters.h"

struct pu_waker {
	int epoll_fd, timer_fd;
	const struct pu_counters *counters;
	size_t exited; /* Of the counters' life_fds. Only the next is watched, as all must hang up. */
	bool is_hurried;
};

/* Close it even after a failure. */
enum pu_status pu_waker_open(struct pu_waker *waker, const struct pu_counters *counters,
			     struct pu_error *error);
void pu_waker_close(struct pu_waker *waker);

/* Makes the rings quiet until something new happens, and notes the tasks that have exited. */
enum pu_status pu_waker_acknowledge(struct pu_waker *waker, struct pu_error *error);

/*
 * Sets the next tick. In a hurry it comes soon, and stands in for the rings of tasks: their records
 * come in bursts, and one wake-up for each would cost more than the samples do.
 */
void pu_waker_set(struct pu_waker *waker, bool is_hurried);
