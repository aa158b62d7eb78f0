#include "capture/buffers.h"

#include "base/error.h"
#include "capture/open.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
	/* A sample takes the whole size of its copy in the ring, however little of it is valid. */
	LARGEST_COPY = 65528,
	SMALLEST_COPY = 8192,
	SAMPLE_OVERHEAD = 512,

	/* For how long a ring can go unread: what we ask for, and what we shrink copies to keep. */
	WANTED_MS = 250,
	NEEDED_MS = 10,
	NEEDED_MS_FOR_BURSTS = 50,

	/* Guesses, for events whose rate the workload decides. Per second and CPU. */
	SOFTWARE_EVENT_RATE = 25000,
	HARDWARE_EVENTS_PER_NS = 3,

	SMALLEST_RING = 64 << 10,
	USUAL_RING = 512 << 10,
	LARGEST_RING = 64 << 20,
	LARGEST_TOTAL = 1 << 30,
	LARGEST_TASK_RING = 1 << 20,

	/* Less than any MMAP2, so that we open each file while its process runs. */
	TASK_WATERMARK = 96,
};

static uint64_t expected_rate(const struct perf_event_attr *attr)
{
	uint64_t events = SOFTWARE_EVENT_RATE;

	if (attr->freq)
		return attr->sample_freq;
	if (attr->type == PERF_TYPE_HARDWARE)
		events = HARDWARE_EVENTS_PER_NS * PU_NS_PER_S;
	else if (attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK)
		events = PU_NS_PER_S;
	return events / attr->sample_period + 1;
}

static uint32_t asked_copy(const struct pu_plan *plan)
{
	return (PU_MIN(plan->options.stack_size, LARGEST_COPY) + 7) & ~7U;
}

static size_t wanted_ring_size(const struct pu_plan *plan)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	uint64_t share = PU_MIN(memory / 16, LARGEST_TOTAL) / plan->sampled_cpus.all.count;
	uint64_t sample_size = SAMPLE_OVERHEAD, rate = 0;
	size_t size = USUAL_RING;

	if (!(plan->options.flags & PU_CAPTURE_FRAME_POINTERS))
		sample_size += asked_copy(plan) ? asked_copy(plan) : LARGEST_COPY;
	for (size_t i = 0; i < plan->opened_count; i++)
		rate += expected_rate(&plan->header->events.items[i]->attr);
	while (size < rate * PU_MIN(sample_size, UINT16_MAX) * WANTED_MS / 1000 &&
	       2 * size <= PU_MIN(share, LARGEST_RING))
		size *= 2;
	return size;
}

/* The events share a ring equally. */
static uint32_t affordable_copy(const struct pu_plan *plan, const struct perf_event_attr *attr,
				size_t ring_size)
{
	uint64_t needed_ms = attr->freq ? NEEDED_MS : NEEDED_MS_FOR_BURSTS;
	uint64_t samples = expected_rate(attr) * plan->opened_count * needed_ms / 1000 + 4;
	uint64_t room = PU_MAX(ring_size / samples, SMALLEST_COPY + SAMPLE_OVERHEAD);

	return PU_MIN(room - SAMPLE_OVERHEAD, LARGEST_COPY) & ~7U;
}

static void unmap_all(struct pu_buffers *buffers)
{
	for (size_t i = 0; i < buffers->count; i++) {
		pu_ring_unmap(&buffers->rings[i]);
		close(buffers->rings[i].fd);
	}
	buffers->count = 0;
}

/*
 * A ring belongs to an idle event on our own process, so that it outlives every sampled task.
 * Returns PU_AGAIN if there is not that much memory to lock.
 */
static enum pu_status map_rings(struct pu_buffers *buffers, const struct pu_plan *plan,
				const struct pu_numbers *cpus, size_t size, uint32_t watermark,
				struct pu_error *error)
{
	struct perf_event_attr owner = pu_dummy_event(&plan->tracking);

	owner.disabled = true;
	owner.watermark = true;
	owner.wakeup_watermark = watermark;
	for (size_t i = 0; i < cpus->all.count; i++) {
		struct pu_ring *ring = &buffers->rings[buffers->count];

		ring->cpu = cpus->all.items[i];
		ring->fd = pu_event_open(&owner, getpid(), ring->cpu);
		if (ring->fd < 0)
			return pu_event_refusal("dummy", &owner, PU_THIS_THREAD, ring->cpu, error);
		buffers->count++;
		if (pu_ring_map(ring, PU_MAX(size, (size_t)getpagesize())))
			continue;
		if (errno == EPERM || errno == ENOMEM)
			return PU_AGAIN;
		return pu_fail_errno(error, "cannot map a ring buffer");
	}
	return PU_OK;
}

/* First with roomy rings for tasks, and then with small ones. */
static enum pu_status map_all(struct pu_buffers *buffers, const struct pu_plan *plan, size_t size,
			      struct pu_error *error)
{
	enum pu_status status = PU_AGAIN;

	for (size_t task_size = LARGEST_TASK_RING; status == PU_AGAIN && task_size >= SMALLEST_RING;
	     task_size /= 4) {
		unmap_all(buffers);
		status = map_rings(buffers, plan, &plan->online_cpus, task_size, TASK_WATERMARK,
				   error);
		if (!status)
			status = map_rings(buffers, plan, &plan->sampled_cpus, size, size / 4,
					   error);
	}
	return status;
}

static enum pu_status refuse_locking(size_t size, struct pu_error *error)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_MEMLOCK, &limit);
	return pu_fail(
		error, PU_ERR_DENIED,
		"cannot lock %zu KiB of memory for each CPU's ring buffer: kernel.perf_event_mlock_kb is %ld and `ulimit -l` is %lld. Use a smaller -m, or: sudo sysctl kernel.perf_event_mlock_kb=%zu",
		size >> 10, pu_kernel_setting("perf_event_mlock_kb", 0),
		limit.rlim_cur == RLIM_INFINITY ? -1 : (long long)(limit.rlim_cur >> 10),
		(size + 2 * (size_t)LARGEST_TASK_RING) >> 10);
}

static enum pu_status size_copies(struct pu_plan *plan, size_t ring_size,
				  struct pu_context *context, struct pu_error *error)
{
	uint32_t first_copy;

	for (size_t i = 0; i < plan->header->events.count; i++) {
		struct perf_event_attr *attr = &plan->header->events.items[i]->attr;

		attr->sample_stack_user = asked_copy(plan) ? asked_copy(plan) :
							     affordable_copy(plan, attr, ring_size);
	}
	first_copy = plan->header->events.items[0]->attr.sample_stack_user;
	if (ring_size < 2 * (size_t)first_copy)
		return pu_fail(
			error, PU_ERR_INVALID,
			"a ring buffer of %zu KiB cannot hold stack copies of %u bytes. Use a larger -m or a smaller --call-graph dwarf,SIZE",
			ring_size >> 10, first_copy);
	if (!plan->options.ring_pages && !asked_copy(plan) && first_copy < LARGEST_COPY &&
	    ring_size < wanted_ring_size(plan))
		pu_log(context, PU_LOG_NOTE,
		       "copying %u bytes of each stack, as locked memory is limited. For more: sudo sysctl kernel.perf_event_mlock_kb=%zu",
		       first_copy, (wanted_ring_size(plan) + 2 * (size_t)LARGEST_TASK_RING) >> 10);
	return PU_OK;
}

enum pu_status pu_buffers_open(struct pu_buffers *buffers, struct pu_plan *plan,
			       struct pu_context *context, struct pu_error *error)
{
	uint64_t asked = (uint64_t)plan->options.ring_pages * getpagesize();
	size_t size = asked ? (size_t)getpagesize() : wanted_ring_size(plan);
	enum pu_status status;

	if (asked > LARGEST_TOTAL)
		return pu_fail(error, PU_ERR_UNSUPPORTED, "a ring buffer has at most 1 GiB");
	while (size < asked)
		size *= 2;
	buffers->rings = calloc(plan->online_cpus.all.count + plan->sampled_cpus.all.count,
				sizeof(*buffers->rings));
	if (!buffers->rings)
		return pu_fail_nomem(error);
	buffers->task_rings = buffers->rings;
	buffers->sample_rings = buffers->rings + plan->online_cpus.all.count;

	/* What may be locked depends on capabilities and on the user's other captures, so try. */
	while ((status = map_all(buffers, plan, size, error)) == PU_AGAIN) {
		if (asked || size <= SMALLEST_RING)
			return refuse_locking(size, error);
		size /= 2;
	}
	if (status || plan->options.flags & PU_CAPTURE_FRAME_POINTERS)
		return status;
	return size_copies(plan, size, context, error);
}

void pu_buffers_close(struct pu_buffers *buffers)
{
	unmap_all(buffers);
	free(buffers->rings);
}
