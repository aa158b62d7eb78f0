/*
 * Work that the first thread to need it does, while the others wait. Afterwards it costs one load.
 *
 *	if (pu_once_begin(&once)) {
 *		...
 *		pu_once_end(&once);
 *	}
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

/* All zeros is work not yet done, as that is Linux's PTHREAD_MUTEX_INITIALIZER. */
struct pu_once {
	pthread_mutex_t lock;
	atomic_bool done;
};

static inline bool pu_once_begin(struct pu_once *once)
{
	if (once->done)
		return false;
	pthread_mutex_lock(&once->lock);
	if (!once->done)
		return true;
	pthread_mutex_unlock(&once->lock);
	return false;
}

static inline void pu_once_end(struct pu_once *once)
{
	once->done = true;
	pthread_mutex_unlock(&once->lock);
}
