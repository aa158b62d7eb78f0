/*
 * There are three jobs, in order of urgency: to prepare a binary for naming, which is slow; to name
 * the oldest batch whose binaries are prepared; and to read and unwind a new batch. So while one
 * thread reads a large symbol table, the others unwind ahead instead of waiting for it.
 *
 * The thread that reads a batch also unwinds it, while its headers are in that core's cache. Each
 * walker therefore sees batches in time order, which its cache relies on: a site that it does not
 * list as unnamed is listed by an earlier batch.
 */
#include "pipeline/scheduler.h"

#include "base/error.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>

enum {
	MAX_JOBS = 256,
	/* How far unwinding may run ahead of delivery. */
	SPARE_BATCHES = 16,
	BATCHES_PER_JOB = 4,
};

enum stage { UNWINDING, UNWOUND, NAMING, READY };
enum { PREPARING = 1, PREPARED };

struct slot {
	struct pu_batch batch;
	enum stage stage;
};

struct pu_scheduler {
	struct pu_engine *engine;
	struct pu_worker callers_worker;
	size_t jobs;

	pthread_mutex_t lock; /* For the rest. It is not held during a job. */
	pthread_cond_t work_changed, progress_made;
	pthread_t threads[MAX_JOBS];
	size_t thread_count, idle_threads;
	bool is_closing;

	/* Batches are numbered from 0. Those below each count have got that far. */
	uint64_t read, released, delivered, recycled;
	bool caller_has_batch, keeps_windows;
	size_t ring_size;
	struct slot *slots;
	struct slot **ring;	       /* By batch number. */
	PU_ARRAY(struct slot *) spare; /* The last is the likeliest to be in a cache. */

	bool source_is_busy;
	enum pu_status source_status; /* Of the latest read. */
	struct pu_error source_error;

	struct pu_map preparation; /* Of each binary seen. */
	PU_ARRAY(struct pu_binary *) unprepared;
};

static void *work(void *argument);

static struct slot *slot_of(const struct pu_scheduler *scheduler, uint64_t number)
{
	return scheduler->ring[number % scheduler->ring_size];
}

/* Signals are for the caller's threads, except those that a thread brings on itself. */
static void start_thread(struct pu_scheduler *scheduler)
{
	static const int faults[] = { SIGBUS, SIGSEGV, SIGFPE, SIGILL };
	sigset_t blocked, callers;

	sigfillset(&blocked);
	for (size_t i = 0; i < PU_COUNT(faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_sigmask(SIG_SETMASK, &blocked, &callers);
	if (pthread_create(&scheduler->threads[scheduler->thread_count], nullptr, work,
			   scheduler) == 0)
		scheduler->thread_count++;
	else
		scheduler->jobs = scheduler->thread_count + 1;
	pthread_sigmask(SIG_SETMASK, &callers, nullptr);
}

/* Finds one more thread for a job that has just become possible. That one calls for the next. */
static void call_for_help(struct pu_scheduler *scheduler)
{
	if (scheduler->idle_threads)
		pthread_cond_signal(&scheduler->work_changed);
	else if (scheduler->thread_count + 1 < scheduler->jobs && !scheduler->is_closing)
		start_thread(scheduler);
	pthread_cond_signal(&scheduler->progress_made);
}

/* ---- Naming ---- */

static bool prepare_binary(struct pu_scheduler *scheduler)
{
	struct pu_binary *binary;

	if (!scheduler->unprepared.count)
		return false;
	binary = scheduler->unprepared.items[--scheduler->unprepared.count];
	call_for_help(scheduler);
	pthread_mutex_unlock(&scheduler->lock);
	pu_namer_prepare(scheduler->engine->namer, binary);
	pthread_mutex_lock(&scheduler->lock);
	pu_map_probe(&scheduler->preparation, (uintptr_t)binary, 0)->value = PREPARED;
	return true;
}

static void request_binaries(struct pu_scheduler *scheduler, struct pu_batch *batch)
{
	for (size_t i = 0; i < batch->binaries.count; i++) {
		struct pu_binary *binary = batch->binaries.items[i];

		if (pu_map_get(&scheduler->preparation, (uintptr_t)binary, 0))
			continue;
		if (!pu_array_reserve(&scheduler->unprepared, 1) ||
		    !pu_map_put(&scheduler->preparation, (uintptr_t)binary, 0, PREPARING))
			pu_out_of_memory(&scheduler->engine->context);
		else
			scheduler->unprepared.items[scheduler->unprepared.count++] = binary;
	}
}

static bool can_be_named(const struct pu_scheduler *scheduler, struct pu_batch *batch)
{
	for (; batch->binaries.count; batch->binaries.count--) {
		struct pu_binary *binary = batch->binaries.items[batch->binaries.count - 1];

		if (pu_map_get(&scheduler->preparation, (uintptr_t)binary, 0) == PREPARING)
			return false;
	}
	return true;
}

static bool name_batch(struct pu_scheduler *scheduler)
{
	for (uint64_t number = scheduler->delivered; number < scheduler->read; number++) {
		struct slot *slot = slot_of(scheduler, number);

		if (slot->stage != UNWOUND || !can_be_named(scheduler, &slot->batch))
			continue;
		slot->stage = NAMING;
		call_for_help(scheduler);
		pthread_mutex_unlock(&scheduler->lock);
		pu_batch_name(&slot->batch, scheduler->engine);
		pthread_mutex_lock(&scheduler->lock);
		slot->stage = READY;
		pthread_cond_signal(&scheduler->progress_made);
		return true;
	}
	return false;
}

/* ---- Reading and unwinding ---- */

static bool can_release(const struct pu_scheduler *scheduler)
{
	if (scheduler->keeps_windows)
		return scheduler->released < scheduler->delivered;
	return scheduler->released < scheduler->read &&
	       slot_of(scheduler, scheduler->released)->stage != UNWINDING;
}

static void recycle_slots(struct pu_scheduler *scheduler)
{
	while (scheduler->recycled < PU_MIN(scheduler->released, scheduler->delivered))
		scheduler->spare.items[scheduler->spare.count++] =
			slot_of(scheduler, scheduler->recycled++);
}

/* Only for the thread that has the source. */
static void release_windows(struct pu_scheduler *scheduler)
{
	while (can_release(scheduler)) {
		struct slot *slot = slot_of(scheduler, scheduler->released);

		pthread_mutex_unlock(&scheduler->lock);
		pu_batch_release(&slot->batch, scheduler->engine);
		pthread_mutex_lock(&scheduler->lock);
		scheduler->released++;
	}
	recycle_slots(scheduler);
}

/* Only for the thread that has the source. NULL if there is no batch to be had just now. */
static struct slot *read_batch(struct pu_scheduler *scheduler)
{
	struct slot *slot;
	enum pu_status status;

	release_windows(scheduler);
	if (!scheduler->spare.count)
		return nullptr;
	slot = scheduler->spare.items[--scheduler->spare.count];
	pthread_mutex_unlock(&scheduler->lock);
	status = pu_batch_read(&slot->batch, scheduler->engine, &scheduler->source_error);
	pthread_mutex_lock(&scheduler->lock);
	scheduler->source_status = status;
	if (status != PU_OK) {
		scheduler->spare.items[scheduler->spare.count++] = slot;
		return nullptr;
	}
	slot->stage = UNWINDING;
	scheduler->ring[scheduler->read++ % scheduler->ring_size] = slot;
	return slot;
}

static bool unwind_batch(struct pu_scheduler *scheduler, struct pu_worker *worker)
{
	struct slot *slot;

	if (scheduler->source_is_busy || scheduler->source_status != PU_OK ||
	    !(scheduler->spare.count || can_release(scheduler)))
		return false;
	scheduler->source_is_busy = true;
	slot = read_batch(scheduler);
	scheduler->source_is_busy = false;
	if (!slot) {
		pthread_cond_signal(&scheduler->progress_made);
		return true;
	}
	call_for_help(scheduler);
	pthread_mutex_unlock(&scheduler->lock);
	pu_batch_unwind(&slot->batch, scheduler->engine, worker);
	pthread_mutex_lock(&scheduler->lock);
	request_binaries(scheduler, &slot->batch);
	slot->stage = slot->batch.unnamed.count ? UNWOUND : READY;
	pthread_cond_signal(&scheduler->progress_made);
	return true;
}

/* ---- Threads ---- */

static bool do_job(struct pu_scheduler *scheduler, struct pu_worker *worker)
{
	return prepare_binary(scheduler) || name_batch(scheduler) ||
	       unwind_batch(scheduler, worker);
}

static void *work(void *argument)
{
	struct pu_scheduler *scheduler = argument;
	struct pu_worker worker = {};

	pthread_mutex_lock(&scheduler->lock);
	while (!scheduler->is_closing) {
		if (do_job(scheduler, &worker))
			continue;
		scheduler->idle_threads++;
		pthread_cond_wait(&scheduler->work_changed, &scheduler->lock);
		scheduler->idle_threads--;
	}
	pthread_mutex_unlock(&scheduler->lock);
	pu_worker_destroy(&worker);
	return nullptr;
}

/* Returns PU_OK once the next batch is ready, and otherwise why the source has no more. */
static enum pu_status work_until_ready(struct pu_scheduler *scheduler)
{
	bool has_retried = false;

	for (;;) {
		bool is_drained = scheduler->delivered == scheduler->read;

		/* Only this thread tries an idle source again, and always before it gives up. */
		if (scheduler->source_status == PU_AGAIN && !has_retried &&
		    (is_drained || !scheduler->engine->source->is_live)) {
			scheduler->source_status = PU_OK;
			has_retried = true;
		}
		if (!is_drained && slot_of(scheduler, scheduler->delivered)->stage == READY)
			return PU_OK;
		if (is_drained && scheduler->source_status != PU_OK)
			return scheduler->source_status;
		if (!do_job(scheduler, &scheduler->callers_worker))
			pthread_cond_wait(&scheduler->progress_made, &scheduler->lock);
	}
}

static void take_back_batch(struct pu_scheduler *scheduler)
{
	if (!scheduler->caller_has_batch)
		return;
	scheduler->caller_has_batch = false;
	scheduler->delivered++;
	recycle_slots(scheduler);
	if (scheduler->source_status == PU_OK)
		call_for_help(scheduler);
}

enum pu_status pu_scheduler_next(struct pu_scheduler *scheduler, bool keep_window,
				 const struct pu_batch **batch, struct pu_error *error)
{
	struct pu_source *source = scheduler->engine->source;
	struct pollfd input = { .fd = source->poll_fd, .events = POLLIN };
	enum pu_status status;

	do {
		pthread_mutex_lock(&scheduler->lock);
		scheduler->keeps_windows = keep_window;
		take_back_batch(scheduler);
		status = work_until_ready(scheduler);
		scheduler->caller_has_batch = status == PU_OK;
		if (status == PU_OK)
			*batch = &slot_of(scheduler, scheduler->delivered)->batch;
		else if (status > PU_AGAIN && error)
			*error = scheduler->source_error;
		pthread_mutex_unlock(&scheduler->lock);
		if (status != PU_AGAIN || source->is_live)
			return status;
	} while (poll(&input, 1, -1) >= 0 || errno == EINTR);
	return pu_fail_errno(error, "cannot wait for %s", source->name);
}

void pu_scheduler_stop_source(struct pu_scheduler *scheduler)
{
	struct pu_source *source = scheduler->engine->source;

	pthread_mutex_lock(&scheduler->lock);
	while (scheduler->source_is_busy)
		pthread_cond_wait(&scheduler->progress_made, &scheduler->lock);
	source->ops->stop(source);
	pthread_mutex_unlock(&scheduler->lock);
}

static size_t count_jobs(const struct pu_options *options)
{
	cpu_set_t cores;

	if (options->jobs)
		return PU_MIN(options->jobs, MAX_JOBS);
	/* That fails on a machine with more cores than the set has room for. */
	if (sched_getaffinity(0, sizeof(cores), &cores) != 0)
		return MAX_JOBS;
	return PU_MIN(CPU_COUNT(&cores), MAX_JOBS);
}

struct pu_scheduler *pu_scheduler_new(struct pu_engine *engine)
{
	struct pu_scheduler *scheduler = calloc(1, sizeof(*scheduler));

	if (!scheduler)
		return nullptr;
	scheduler->engine = engine;
	scheduler->jobs = count_jobs(&engine->context.options);
	pthread_mutex_init(&scheduler->lock, nullptr);
	pthread_cond_init(&scheduler->work_changed, nullptr);
	pthread_cond_init(&scheduler->progress_made, nullptr);
	scheduler->ring_size = SPARE_BATCHES + BATCHES_PER_JOB * scheduler->jobs;
	scheduler->slots = calloc(scheduler->ring_size, sizeof(*scheduler->slots));
	scheduler->ring = calloc(scheduler->ring_size, sizeof(*scheduler->ring));
	if (!scheduler->slots || !scheduler->ring ||
	    !pu_array_reserve(&scheduler->spare, scheduler->ring_size)) {
		pu_scheduler_free(scheduler);
		return nullptr;
	}
	while (scheduler->spare.count < scheduler->ring_size) {
		scheduler->spare.items[scheduler->spare.count] =
			&scheduler->slots[scheduler->spare.count];
		scheduler->spare.count++;
	}
	return scheduler;
}

void pu_scheduler_free(struct pu_scheduler *scheduler)
{
	if (!scheduler)
		return;
	pthread_mutex_lock(&scheduler->lock);
	scheduler->is_closing = true;
	pthread_cond_broadcast(&scheduler->work_changed);
	pthread_mutex_unlock(&scheduler->lock);
	for (size_t i = 0; i < scheduler->thread_count; i++)
		pthread_join(scheduler->threads[i], nullptr);

	for (; scheduler->released < scheduler->read; scheduler->released++)
		pu_batch_release(&slot_of(scheduler, scheduler->released)->batch,
				 scheduler->engine);
	for (size_t i = 0; scheduler->slots && i < scheduler->ring_size; i++)
		pu_batch_free(&scheduler->slots[i].batch);
	pu_worker_destroy(&scheduler->callers_worker);
	pu_map_free(&scheduler->preparation);
	pu_array_free(&scheduler->unprepared);
	pu_array_free(&scheduler->spare);
	free(scheduler->slots);
	free(scheduler->ring);
	free(scheduler);
}
