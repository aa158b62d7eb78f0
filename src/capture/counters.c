#include "capture/counters.h"

#include "base/error.h"
#include "capture/layout.h"
#include "capture/open.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* By then any thread that is left to find has inherited its events. */
enum { MAX_PASSES = 8 };

enum role { TRACKED, SAMPLED };

/* Returns PU_END if the task has exited. */
static enum pu_status open_one(struct pu_counters *counters, struct pu_perf_event *event,
			       const struct perf_event_attr *attr, int32_t tid,
			       const struct pu_ring *ring, struct pu_error *error)
{
	uint64_t id;
	int fd;

	if (!pu_array_reserve(&counters->fds.all, 1))
		return pu_fail_nomem(error);
	fd = pu_event_open(attr, tid, ring->cpu);
	if (fd < 0 && errno == ESRCH)
		return PU_END;
	if (fd < 0)
		return pu_event_refusal(event->public.name, attr, tid, ring->cpu, error);
	counters->fds.all.items[counters->fds.all.count++] = fd;
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) || ioctl(fd, PERF_EVENT_IOC_ID, &id))
		return pu_fail_errno(error, "cannot connect %s to its ring", event->public.name);
	if (!pu_header_add_id(counters->plan->header, event, id))
		return pu_fail_nomem(error);
	return PU_OK;
}

/* On every CPU, since what is mapped on one may be sampled on another. */
static enum pu_status track(struct pu_counters *counters, int32_t tid, struct pu_error *error)
{
	const struct pu_plan *plan = counters->plan;
	enum pu_status status = PU_OK;

	for (size_t i = 0; !status && i < plan->online_cpus.all.count; i++)
		status = open_one(counters, plan->header->events.items[0], &plan->tracking, tid,
				  &counters->buffers->task_rings[i], error);
	return status;
}

static enum pu_status sample(struct pu_counters *counters, int32_t tid, struct pu_error *error)
{
	const struct pu_plan *plan = counters->plan;
	const struct pu_numbers *fds = &counters->fds;
	enum pu_status status = PU_OK;

	for (size_t i = 0; !status && i < plan->opened_count; i++) {
		struct pu_perf_event *event = plan->header->events.items[i];

		for (size_t j = 0; !status && j < plan->sampled_cpus.all.count; j++)
			status = open_one(counters, event, &event->attr, tid,
					  &counters->buffers->sample_rings[j], error);
	}
	if (!status && tid != PU_ANY_TASK &&
	    !pu_array_push(&counters->life_fds.all, fds->all.items[fds->all.count - 1]))
		return pu_fail_nomem(error);
	return status;
}

/* Does nothing if the task has the role already, or has exited. */
static enum pu_status attach(struct pu_counters *counters, struct pu_map *attached, int32_t tid,
			     enum role role, struct pu_error *error)
{
	enum pu_status status;

	if (pu_map_get(attached, tid, role))
		return PU_OK;
	if (!pu_map_put(attached, tid, role, true))
		return pu_fail_nomem(error);
	status = role == TRACKED ? track(counters, tid, error) : sample(counters, tid, error);
	return status == PU_END ? PU_OK : status;
}

/* Lists the threads until no new one turns up, as one may start before its creator is attached. */
static enum pu_status attach_threads(struct pu_counters *counters, struct pu_map *attached,
				     int32_t pid, enum role role, struct pu_error *error)
{
	struct pu_numbers tids = {};
	enum pu_status status = PU_OK;

	for (unsigned pass = 0; !status && pass < MAX_PASSES; pass++) {
		size_t known = attached->count;

		tids.all.count = 0;
		status = pu_list_tasks(pid, &tids, error);
		for (size_t i = 0; !status && i < tids.all.count; i++) {
			status = attach(counters, attached, tids.all.items[i], TRACKED, error);
			if (!status)
				status = attach(counters, attached, tids.all.items[i], role, error);
		}
		if (attached->count == known)
			break;
		counters->may_overlap |= pass > 0;
	}
	pu_array_free(&tids.all);
	return status;
}

/* All threads are tracked even if one is sampled, since any of them may map code. */
static enum pu_status attach_target(struct pu_counters *counters, struct pu_map *attached,
				    int32_t tid, bool whole_process, struct pu_error *error)
{
	int32_t pid = tid > 0 ? pu_task_status(tid, "Tgid") : -1;
	enum pu_status status;

	if (pid < 0)
		return pu_fail(error, PU_ERR_INVALID, "there is no %s %d",
			       whole_process ? "process" : "thread", tid);
	if (!pu_numbers_have(&counters->pids, pid) && !pu_array_push(&counters->pids.all, pid))
		return pu_fail_nomem(error);
	status = attach_threads(counters, attached, pid, whole_process ? SAMPLED : TRACKED, error);
	return status ? status : attach(counters, attached, tid, SAMPLED, error);
}

enum pu_status pu_counters_open(struct pu_counters *counters, const struct pu_plan *plan,
				const struct pu_buffers *buffers, struct pu_error *error)
{
	const struct pu_capture_options *options = &plan->options;
	struct pu_map attached = {};
	enum pu_status status = PU_OK;

	counters->plan = plan;
	counters->buffers = buffers;
	if (plan->is_system_wide) {
		status = track(counters, PU_ANY_TASK, error);
		return status ? status : sample(counters, PU_ANY_TASK, error);
	}
	for (size_t i = 0; !status && i < options->pid_count; i++)
		status = attach_target(counters, &attached, options->pids[i], true, error);
	for (size_t i = 0; !status && i < options->tid_count; i++)
		status = attach_target(counters, &attached, options->tids[i], false, error);
	pu_map_free(&attached);
	return status;
}

void pu_counters_close(struct pu_counters *counters)
{
	for (size_t i = 0; i < counters->fds.all.count; i++)
		close(counters->fds.all.items[i]);
	pu_array_free(&counters->fds.all);
	pu_array_free(&counters->life_fds.all);
	pu_array_free(&counters->pids.all);
	pu_map_free(&counters->first_ids);
}

void pu_counters_enable(const struct pu_counters *counters, bool enable)
{
	size_t count = counters->fds.all.count;

	/* Backwards when stopping, so that no task is sampled once it is no longer tracked. */
	for (size_t i = 0; i < count; i++)
		ioctl(counters->fds.all.items[enable ? i : count - 1 - i],
		      enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t pu_counters_lost(const struct pu_counters *counters)
{
	uint64_t total = 0;

	for (size_t i = 0; i < counters->fds.all.count; i++) {
		struct {
			uint64_t value, lost;
		} counts;

		if (read(counters->fds.all.items[i], &counts, sizeof(counts)) == sizeof(counts))
			total += counts.lost;
	}
	return total;
}

static uint64_t overlap_key(size_t event_index, int32_t cpu)
{
	return (uint64_t)event_index << 32 | (uint32_t)cpu;
}

static void forget_thread(struct pu_counters *counters, int32_t tid)
{
	const struct pu_numbers *cpus = &counters->plan->sampled_cpus;

	for (size_t event = 0; event < counters->plan->opened_count; event++)
		for (size_t i = 0; i < cpus->all.count; i++)
			pu_map_remove(&counters->first_ids, tid,
				      overlap_key(event, cpus->all.items[i]));
}

/* Each of the overlapping events sees all of the thread, so keep to the first one heard from. */
bool pu_counters_find_double(struct pu_counters *counters, const struct pu_record *record,
			     int32_t cpu, bool *is_double)
{
	uint64_t key = overlap_key(record->event->public.index, cpu), id, first_id;

	*is_double = false;
	if (counters->may_overlap && record->type == PERF_RECORD_EXIT)
		forget_thread(counters, record->tid);
	if (!counters->may_overlap || record->type != PERF_RECORD_SAMPLE)
		return true;
	id = ((const struct pu_sample_start *)record->bytes)->id;
	first_id = pu_map_get(&counters->first_ids, record->tid, key);
	*is_double = first_id && first_id != id;
	return first_id || pu_map_put(&counters->first_ids, record->tid, key, id);
}
