/*
 * Merges the rings into one stream. A scan reads the clock and then the rings' heads, and passes on
 * only what is older than that reading. Whatever such a record depends on, like the MMAP of the
 * code that a sample is in, was written before the record was stamped, so the same scan has seen
 * it.
 */
#include "capture/capture.h"

#include "base/error.h"
#include "capture/compose.h"
#include "capture/layout.h"
#include "capture/off_cpu.h"
#include "capture/running.h"
#include "capture/waker.h"

/* Ample time for another CPU to finish a record that it has stamped. */
static constexpr uint64_t WRITING_NS = PU_NS_PER_MS / 5;

/* For this long after a record about a task, more are likely. */
static constexpr uint64_t BURST_NS = 4 * PU_NS_PER_MS;

/* A long wait is reported in parts, so that a stream or a series of files keeps up with it. */
static constexpr uint64_t WAIT_PART_NS = PU_NS_PER_S;

struct capture {
	struct pu_source source;
	struct pu_context *context;
	struct pu_plan plan;
	struct pu_buffers buffers;
	struct pu_counters counters;
	struct pu_waker waker;
	struct pu_off_cpu off_cpu;
	PU_ARRAY(struct pu_outgoing) pending; /* Seen in a ring, but not yet in the outbox. */
	struct pu_outbox outbox;
	uint64_t horizon; /* All up to this time is queued. */
	uint64_t tasks_changed_at, waits_flushed_at, stopped_at;
	bool has_ended;
};

static struct capture *capture_of(struct pu_source *source)
{
	return PU_CONTAINER(source, struct capture, source);
}

/* Every record is given the task that was running, and not only a sample. */
static bool read_record(const struct capture *capture, const void *bytes, struct pu_record *record)
{
	const struct pu_trailer_start *trailer;

	if (!pu_record_parse(&capture->source.header, bytes, record) || !record->event)
		return false;
	if (record->type == PERF_RECORD_SAMPLE)
		return true;
	trailer = (const void *)(record->bytes + record->size - pu_trailer_size(record->event));
	record->pid = trailer->pid;
	record->tid = trailer->tid;
	/* We never ask for build ids, but the kernel leaks the bit from other events that do. */
	if (record->type == PERF_RECORD_MMAP2)
		record->misc &= ~PERF_RECORD_MISC_MMAP_BUILD_ID;
	return true;
}

static bool is_for_tasks(const struct capture *capture, const struct pu_ring *ring)
{
	return ring < capture->buffers.sample_rings;
}

static void count_loss(struct capture *capture, struct pu_ring *ring,
		       const struct perf_event_header *header)
{
	if (is_for_tasks(capture, ring) && !ring->lost)
		pu_log(capture->context, PU_LOG_WARNING,
		       "records of tasks and mappings were lost on CPU %d, so some stacks may be broken",
		       ring->cpu);
	ring->lost += ((const struct pu_lost_body *)(header + 1))->count;
}

static bool drain(struct capture *capture, struct pu_ring *ring)
{
	uint64_t head = pu_ring_look(ring);

	if (ring->position < head && is_for_tasks(capture, ring))
		capture->tasks_changed_at = capture->horizon;
	while (ring->position < head) {
		const struct perf_event_header *header = pu_ring_next(ring);
		struct pu_outgoing entry = { .ring = ring, .end = ring->position };

		if (!read_record(capture, header, &entry.record))
			continue;

		/* An interrupt can write a later record first. Sorting must keep a ring's order. */
		entry.record.time = ring->newest = PU_MAX(ring->newest, entry.record.time);
		if (header->type == PERF_RECORD_LOST)
			count_loss(capture, ring, header);
		if (!pu_array_push(&capture->pending, entry))
			return false;
	}
	return true;
}

static int compare_entries(const void *left, const void *right)
{
	const struct pu_outgoing *a = left, *b = right;

	if (a->record.time != b->record.time)
		return PU_COMPARE(a->record.time, b->record.time);
	return a->ring != b->ring ? PU_COMPARE(a->ring, b->ring) : PU_COMPARE(a->end, b->end);
}

/* Tasks outside our pid namespace look alike, so one's code would name another's frames. */
static bool is_foreign(const struct capture *capture, const struct pu_record *record)
{
	return capture->plan.is_in_pid_namespace && !record->pid &&
	       (record->type == PERF_RECORD_SAMPLE || record->type == PERF_RECORD_MMAP2 ||
		record->type == PERF_RECORD_COMM);
}

static bool pass_on(struct capture *capture, struct pu_outgoing *entry)
{
	bool is_dropped = is_foreign(capture, &entry->record);

	if (!is_dropped && !pu_counters_find_double(&capture->counters, &entry->record,
						    entry->ring->cpu, &is_dropped))
		return false;
	if (!is_dropped && capture->plan.off_cpu &&
	    !pu_off_cpu_see(&capture->off_cpu, &entry->record, &is_dropped))
		return false;
	if (is_dropped)
		entry->record.bytes = nullptr;
	else
		capture->source.bytes_read += entry->record.size;
	return pu_outbox_add(&capture->outbox, entry);
}

static bool queue_up_to(struct capture *capture, uint64_t time)
{
	size_t kept = 0;

	for (size_t i = 0; i < capture->buffers.count; i++)
		if (!drain(capture, &capture->buffers.rings[i]))
			return false;
	pu_array_sort(&capture->pending, compare_entries);
	for (size_t i = 0; i < capture->pending.count; i++) {
		struct pu_outgoing *entry = &capture->pending.items[i];

		if (entry->record.time > time)
			capture->pending.items[kept++] = *entry;
		else if (!pass_on(capture, entry))
			return false;
	}
	capture->pending.count = kept;
	return true;
}

/*
 * The events' own counts have the losses that a full ring could not tell of. Recent kernels also
 * count there the ticks that a late timer merged into one sample, so ask only if there is cause.
 */
static uint64_t untold_losses(const struct capture *capture)
{
	uint64_t all, told = 0;
	bool has_cause = false;

	for (size_t i = 0; i < capture->buffers.count; i++) {
		told += capture->buffers.rings[i].lost;
		has_cause |= capture->buffers.rings[i].may_hide_loss;
	}
	all = has_cause ? pu_counters_lost(&capture->counters) : 0;
	return all > told ? all - told : 0;
}

static bool scan(struct capture *capture)
{
	capture->horizon =
		PU_MAX(capture->horizon, pu_clock_now(&capture->plan.clock) - WRITING_NS);
	if (!queue_up_to(capture, capture->horizon))
		return false;
	pu_waker_set(&capture->waker, capture->horizon - capture->tasks_changed_at < BURST_NS);
	if (capture->horizon - capture->waits_flushed_at < WAIT_PART_NS)
		return true;
	capture->waits_flushed_at = capture->horizon;
	return pu_off_cpu_flush(&capture->off_cpu, capture->horizon);
}

static bool scan_last(struct capture *capture)
{
	struct pu_record lost = { .event = capture->source.header.events.items[0] };
	uint64_t count;

	capture->has_ended = true;
	if (!queue_up_to(capture, UINT64_MAX))
		return false;
	lost.time = PU_MAX(capture->stopped_at, capture->outbox.newest);
	count = untold_losses(capture);
	if (!count)
		return pu_off_cpu_flush(&capture->off_cpu, lost.time);
	return pu_compose_lost(&lost, count) && pu_outbox_adopt(&capture->outbox, &lost);
}

static void stop_capture(struct pu_source *source)
{
	struct capture *capture = capture_of(source);

	if (capture->stopped_at)
		return;
	capture->stopped_at = pu_clock_now(&capture->plan.clock);
	pu_counters_enable(&capture->counters, false);
	pu_waker_set(&capture->waker, true);
}

static enum pu_status refill(struct capture *capture, struct pu_error *error)
{
	enum pu_status status = pu_waker_acknowledge(&capture->waker, error);

	if (status)
		return status;
	if (!capture->plan.is_system_wide &&
	    capture->waker.exited == capture->counters.life_fds.all.count)
		stop_capture(&capture->source);
	if (!(capture->stopped_at ? scan_last(capture) : scan(capture)))
		return pu_fail_nomem(error);
	return PU_OK;
}

static enum pu_status read_capture(struct pu_source *source, struct pu_window *window,
				   struct pu_error *error)
{
	struct capture *capture = capture_of(source);
	enum pu_status status;

	if (!pu_outbox_lend(&capture->outbox, window))
		return pu_fail_nomem(error);
	if (!window->records.count && !capture->has_ended) {
		status = refill(capture, error);
		if (status)
			return status;
		if (!pu_outbox_lend(&capture->outbox, window))
			return pu_fail_nomem(error);
	}
	if (window->records.count)
		return PU_OK;
	return capture->has_ended ? PU_END : PU_AGAIN;
}

static void release_window(struct pu_source *source, const struct pu_window *window)
{
	pu_outbox_release(&capture_of(source)->outbox, window);
}

static void close_capture(struct pu_source *source)
{
	struct capture *capture = capture_of(source);

	pu_outbox_free(&capture->outbox);
	pu_array_free(&capture->pending);
	pu_off_cpu_clear(&capture->off_cpu);
	pu_waker_close(&capture->waker);
	pu_counters_close(&capture->counters);
	pu_buffers_close(&capture->buffers);
	pu_plan_destroy(&capture->plan);
	pu_header_destroy(&source->header);
	free(capture);
}

static const struct pu_source_ops capture_ops = {
	.read = read_capture,
	.release = release_window,
	.stop = stop_capture,
	.close = close_capture,
};

/* What changes meanwhile is tracked, and replayed over what /proc says, before the first sample. */
static enum pu_status start(struct capture *capture, struct pu_error *error)
{
	const struct pu_numbers *pids = &capture->counters.pids;
	const struct pu_plan *plan = &capture->plan;
	enum pu_status status = PU_OK;

	if (plan->is_system_wide && plan->is_in_pid_namespace)
		pu_log(capture->context, PU_LOG_NOTE,
		       "recording only the tasks of this pid namespace. For the whole machine: docker run --pid=host");
	if (plan->samples_kernel)
		status = pu_describe_kernel(plan, &capture->outbox, capture->context, error);
	if (!status && plan->is_system_wide)
		status = pu_describe_all_processes(plan, &capture->outbox, error);
	if (status || plan->options.flags & PU_CAPTURE_FROM_EXEC)
		return status;
	for (size_t i = 0; !status && i < pids->all.count; i++)
		status = pu_describe_process(plan, &capture->outbox, pids->all.items[i], error);
	if (!status)
		pu_counters_enable(&capture->counters, true);
	return status;
}

enum pu_status pu_capture_open(struct pu_context *context, const struct pu_capture_options *options,
			       struct pu_source **source, struct pu_error *error)
{
	struct capture *capture = calloc(1, sizeof(*capture));
	enum pu_status status;

	if (!capture)
		return pu_fail_nomem(error);
	capture->source =
		(struct pu_source){ .ops = &capture_ops, .name = "capture", .is_live = true };
	pu_header_init(&capture->source.header);
	capture->context = context;
	capture->off_cpu =
		(struct pu_off_cpu){ .plan = &capture->plan, .outbox = &capture->outbox };

	status = pu_plan_init(&capture->plan, context, options, &capture->source.header, error);
	if (!status)
		status = pu_buffers_open(&capture->buffers, &capture->plan, context, error);
	if (!status)
		status = pu_counters_open(&capture->counters, &capture->plan, &capture->buffers,
					  error);
	if (!status)
		status = pu_plan_publish(&capture->plan, error);
	if (!status)
		status = pu_waker_open(&capture->waker, &capture->counters, error);
	if (!status)
		status = start(capture, error);
	if (status) {
		close_capture(&capture->source);
		return status;
	}
	/* Small windows give a small ring its space back in good time. */
	capture->outbox.window_bytes =
		PU_MIN(capture->buffers.sample_rings->size / 8, PU_WINDOW_BYTES);
	capture->source.poll_fd = capture->waker.fd;
	*source = &capture->source;
	return PU_OK;
}
