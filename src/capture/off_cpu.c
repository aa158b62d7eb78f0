#include "capture/off_cpu.h"

#include "capture/layout.h"

#include <string.h>

struct wait {
	struct pu_record sample; /* Its time is when the wait began. Its bytes are from malloc(). */
	bool has_exited;	 /* A task's last switch comes after its EXIT, and is no wait. */
	bool seemed_gone;
};

static void forget(struct pu_off_cpu *off_cpu, int32_t tid)
{
	struct wait *wait = pu_map_get_pointer(&off_cpu->waits, tid, 0);

	if (!wait)
		return;
	pu_map_remove(&off_cpu->waits, tid, 0);
	free((void *)wait->sample.bytes);
	free(wait);
}

static struct wait *begin(struct pu_off_cpu *off_cpu, const struct pu_record *record)
{
	struct wait *wait = calloc(1, sizeof(*wait));

	forget(off_cpu, record->tid);
	if (!wait || !pu_map_put_pointer(&off_cpu->waits, record->tid, 0, wait)) {
		free(wait);
		return nullptr;
	}
	wait->sample = *record;
	wait->sample.bytes = nullptr;
	return wait;
}

/* Copies a sample without the unused part of its stack, which is its last field. */
static bool keep(struct pu_off_cpu *off_cpu, const struct pu_record *record)
{
	size_t before_stack = record->size, size = record->size;
	struct pu_raw_sample raw;
	uint64_t room = 0;
	struct wait *wait;
	uint8_t *bytes;

	if (!pu_decode_sample(off_cpu->plan->header, record, &raw))
		return true;
	if (raw.stack_room) {
		/* Some room stays unused, which tells a stack that ended from one that was cut. */
		room = PU_MIN(raw.stack_room, (raw.stack_size + 8) & ~7U);
		before_stack = raw.stack - record->bytes;
		size = before_stack + room + sizeof(raw.stack_size);
	}
	wait = begin(off_cpu, record);
	bytes = wait ? malloc(size) : nullptr;
	if (!bytes)
		return false;
	memcpy(bytes, record->bytes, before_stack + room);
	if (room) {
		memcpy(bytes + before_stack - sizeof(room), &room, sizeof(room));
		memcpy(bytes + before_stack + room, &raw.stack_size, sizeof(raw.stack_size));
	}
	((struct perf_event_header *)bytes)->size = size;
	wait->sample.bytes = bytes;
	wait->sample.size = size;
	return true;
}

/* Queues the wait up to `time`, in `bytes`, which the outbox takes. */
static bool report(struct pu_off_cpu *off_cpu, struct wait *wait, void *bytes, uint64_t time)
{
	struct pu_record sample = wait->sample;
	struct pu_sample_start *start = bytes;
	uint64_t period = time > sample.time ? time - sample.time : 0;

	if (sample.event == off_cpu->plan->preempted)
		start->id = sample.event->ids.items[0];
	start->time = sample.time = wait->sample.time = time;
	memcpy((uint8_t *)(start + 1) + pu_cpu_field_size(sample.event), &period, sizeof(period));
	sample.bytes = bytes;
	return pu_outbox_adopt(off_cpu->outbox, &sample);
}

static bool see_switch(struct pu_off_cpu *off_cpu, const struct pu_record *record)
{
	struct wait *wait = pu_map_get_pointer(&off_cpu->waits, record->tid, 0);
	bool reported;

	if (!wait || !wait->sample.bytes)
		return true;
	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
		if (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
			wait->sample.event = off_cpu->plan->preempted;
		return true;
	}
	reported = report(off_cpu, wait, (void *)wait->sample.bytes, record->time);
	wait->sample.bytes = nullptr;
	forget(off_cpu, record->tid);
	return reported;
}

static bool see_leaving(struct pu_off_cpu *off_cpu, const struct pu_record *record)
{
	const struct wait *wait = pu_map_get_pointer(&off_cpu->waits, record->tid, 0);

	/* 0 is the idle task or one in another pid namespace, and -1 is one that has gone. */
	return record->tid <= 0 || (wait && wait->has_exited) || keep(off_cpu, record);
}

static bool see_exit(struct pu_off_cpu *off_cpu, const struct pu_record *record)
{
	struct wait *wait = begin(off_cpu, record);

	if (wait)
		wait->has_exited = true;
	return wait;
}

bool pu_off_cpu_see(struct pu_off_cpu *off_cpu, const struct pu_record *record, bool *is_consumed)
{
	struct pu_task_change change;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		*is_consumed = record->event == off_cpu->plan->off_cpu;
		return !*is_consumed || see_leaving(off_cpu, record);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		*is_consumed = true;
		return see_switch(off_cpu, record);
	case PERF_RECORD_EXIT:
		return see_exit(off_cpu, record);
	case PERF_RECORD_FORK:
		if (pu_decode_task_change(off_cpu->plan->header, record, &change))
			forget(off_cpu, change.tid);
		return true;
	case PERF_RECORD_COMM:
		/* A thread that calls exec takes the id of its leader, which has exited. */
		if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
			forget(off_cpu, record->tid);
		return true;
	case PERF_RECORD_LOST:
		/* Any of them may have ended unseen. */
		pu_off_cpu_clear(off_cpu);
		return true;
	default:
		return true;
	}
}

static bool report_copy(struct pu_off_cpu *off_cpu, struct wait *wait, uint64_t time)
{
	void *copy = malloc(wait->sample.size);

	return copy &&
	       report(off_cpu, wait, memcpy(copy, wait->sample.bytes, wait->sample.size), time);
}

bool pu_off_cpu_flush(struct pu_off_cpu *off_cpu, uint64_t time)
{
	struct pu_numbers gone = {};
	size_t position = 0;
	struct wait *wait;
	bool ok = true;

	while (ok && (wait = pu_map_next_pointer(&off_cpu->waits, &position))) {
		/* The last records of a thread that has gone are through by the next flush. */
		if (wait->seemed_gone) {
			ok = pu_array_push(&gone.all, wait->sample.tid);
			continue;
		}
		wait->seemed_gone = pu_task_is_gone(wait->sample.tid);
		if (wait->sample.bytes && !wait->seemed_gone)
			ok = report_copy(off_cpu, wait, time);
	}
	for (size_t i = 0; i < gone.all.count; i++)
		forget(off_cpu, gone.all.items[i]);
	pu_array_free(&gone.all);
	return ok;
}

void pu_off_cpu_clear(struct pu_off_cpu *off_cpu)
{
	size_t position = 0;
	struct wait *wait;

	while ((wait = pu_map_next_pointer(&off_cpu->waits, &position))) {
		free((void *)wait->sample.bytes);
		free(wait);
	}
	pu_map_free(&off_cpu->waits);
}
