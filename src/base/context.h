/* The caller's options and the way back to the caller, shared by all threads of a handle. */
#pragma once

#include "base/arena.h"
#include "base/compiler.h"
#include "perfunwind.h"

#include <pthread.h>
#include <stdatomic.h>

struct pu_context {
	struct pu_options options; /* A deep copy. Its two lists are never NULL. */
	struct pu_arena strings;
	pthread_mutex_t log_lock;
	atomic_bool out_of_memory;
};

/* `options` may be NULL. On failure there is nothing to destroy. */
enum pu_status pu_context_init(struct pu_context *context, const struct pu_options *options,
			       struct pu_error *error);
void pu_context_destroy(struct pu_context *context);

PU_PRINTF(3, 4)
void pu_log(struct pu_context *context, enum pu_log_level level, const char *format, ...);

/*
 * Code that loads on demand has no status to return: it calls this and goes on as if the thing
 * were absent. The public call under way then fails, so that no such result reaches the caller.
 * Returns NULL, for `return pu_out_of_memory(context);`.
 */
void *pu_out_of_memory(struct pu_context *context);

/* PU_ERR_NOMEM once pu_out_of_memory() has been called. */
enum pu_status pu_context_status(struct pu_context *context, struct pu_error *error);

/*
 * Copies a public struct that begins with its size, from a caller built against an older or newer
 * header. Fields that the caller lacks become 0; those that we lack must be 0. NULL gives all 0.
 */
enum pu_status pu_copy_sized(void *ours, size_t our_size, const void *theirs,
			     struct pu_error *error);
