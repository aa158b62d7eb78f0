/* One descriptor that becomes readable when a ring fills, a timer ticks or the last task exits. */
#pragma once

#include "capture/counters.h"

struct pu_waker {
	int epoll_fd, timer_fd;
	const struct pu_numbers *life_fds;
	size_t exited;	   /* Of life_fds. Only the next is watched, as all must hang up. */
	bool expects_more; /* The next tick comes early. */
};

/* Close it even after a failure. */
enum pu_status pu_waker_open(struct pu_waker *waker, const struct pu_counters *counters,
			     struct pu_error *error);
void pu_waker_close(struct pu_waker *waker);

/* Makes the descriptor quiet until something new happens, and notes the tasks that have exited. */
enum pu_status pu_waker_acknowledge(struct pu_waker *waker, struct pu_error *error);

/* Brings the next tick forward, for when more records are likely to follow at once. */
void pu_waker_expect_more(struct pu_waker *waker);
