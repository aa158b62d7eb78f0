#include "recorder/ledger.h"

#include "base/error.h"
#include "capture/compose.h"
#include "capture/system.h"

#include <stdio.h>
#include <string.h>

struct mapping {
	size_t users; /* A child shares its parent's. */
	struct pu_mmap mmap;
	char path[];
};

struct process {
	int32_t pid; /* -1 is the kernel. */
	size_t thread_count;
	PU_ARRAY(struct mapping *) mappings; /* Later ones lie over earlier ones. */
};

struct thread {
	int32_t tid;
	struct process *process;
	char name[64];
	bool seemed_gone;
};

static void release(struct mapping *mapping)
{
	if (--mapping->users == 0)
		free(mapping);
}

static void clear_mappings(struct process *process)
{
	for (size_t i = 0; i < process->mappings.count; i++)
		release(process->mappings.items[i]);
	pu_array_free(&process->mappings);
}

static struct process *get_process(struct ledger *ledger, int32_t pid)
{
	struct process *process = pu_map_get_pointer(&ledger->processes, pid, 0);

	if (process)
		return process;
	process = calloc(1, sizeof(*process));
	if (!process || !pu_map_put_pointer(&ledger->processes, pid, 0, process)) {
		free(process);
		return nullptr;
	}
	process->pid = pid;
	return process;
}

static struct thread *find_thread(const struct ledger *ledger, int32_t tid)
{
	return pu_map_get_pointer(&ledger->threads, tid, 0);
}

static struct thread *get_thread(struct ledger *ledger, int32_t pid, int32_t tid)
{
	struct thread *thread = find_thread(ledger, tid);
	struct process *process;

	if (thread)
		return thread;
	process = get_process(ledger, pid);
	thread = process ? calloc(1, sizeof(*thread)) : nullptr;
	if (!thread || !pu_map_put_pointer(&ledger->threads, tid, 0, thread)) {
		free(thread);
		return nullptr;
	}
	thread->tid = tid;
	thread->process = process;
	process->thread_count++;
	return thread;
}

static void remove_thread(struct ledger *ledger, int32_t tid)
{
	struct thread *thread = find_thread(ledger, tid);

	if (!thread)
		return;
	pu_map_remove(&ledger->threads, tid, 0);
	if (--thread->process->thread_count == 0) {
		pu_map_remove(&ledger->processes, thread->process->pid, 0);
		clear_mappings(thread->process);
		free(thread->process);
	}
	free(thread);
}

static void remove_covered(struct process *process, const struct pu_mmap *cover)
{
	size_t kept = 0;

	for (size_t i = 0; i < process->mappings.count; i++) {
		struct mapping *old = process->mappings.items[i];

		if (old->mmap.start >= cover->start &&
		    old->mmap.start + old->mmap.length <= cover->start + cover->length)
			release(old);
		else
			process->mappings.items[kept++] = old;
	}
	process->mappings.count = kept;
}

bool ledger_add_mmap(struct ledger *ledger, const struct pu_mmap *mmap)
{
	struct process *process = get_process(ledger, mmap->pid);
	size_t path_size = strlen(mmap->path) + 1;
	struct mapping *mapping;

	if (!process || (!mmap->is_kernel && !get_thread(ledger, mmap->pid, mmap->tid)))
		return false;
	remove_covered(process, mmap);
	mapping = malloc(sizeof(*mapping) + path_size);
	if (!mapping || !pu_array_push(&process->mappings, mapping)) {
		free(mapping);
		return false;
	}
	mapping->users = 1;
	mapping->mmap = *mmap;
	mapping->mmap.path = memcpy(mapping->path, mmap->path, path_size);
	return true;
}

static bool add_comm(struct ledger *ledger, const struct pu_comm *comm)
{
	struct thread *thread = get_thread(ledger, comm->pid, comm->tid);

	if (!thread)
		return false;
	snprintf(thread->name, sizeof(thread->name), "%s", comm->name);
	if (comm->is_exec)
		clear_mappings(thread->process);
	return true;
}

static bool add_fork(struct ledger *ledger, const struct pu_task_change *fork)
{
	const struct thread *parent;
	struct thread *child;

	if (fork->is_synthesized || !fork->tid)
		return true;
	if (fork->tid == fork->pid)
		remove_thread(ledger, fork->tid);
	child = get_thread(ledger, fork->pid, fork->tid);
	parent = find_thread(ledger, fork->parent_tid);
	if (!child || !parent)
		return child;
	memmove(child->name, parent->name, sizeof(child->name));
	if (child->process == parent->process)
		return true;
	clear_mappings(child->process);
	for (size_t i = 0; i < parent->process->mappings.count; i++) {
		struct mapping *mapping = parent->process->mappings.items[i];

		if (!pu_array_push(&child->process->mappings, mapping))
			return false;
		mapping->users++;
	}
	return true;
}

bool ledger_add_record(struct ledger *ledger, const struct pu_header *header,
		       const struct pu_record *record)
{
	struct pu_task_change change;
	struct pu_comm comm;

	if (record->type == PERF_RECORD_COMM && pu_decode_comm(header, record, &comm))
		return add_comm(ledger, &comm);
	if (record->type == PERF_RECORD_FORK && pu_decode_task_change(header, record, &change))
		return add_fork(ledger, &change);
	if (record->type == PERF_RECORD_EXIT && pu_decode_task_change(header, record, &change))
		remove_thread(ledger, change.tid);
	return true;
}

/* For threads whose EXIT never came. Their last records are through by the second time we look. */
static bool remove_vanished(struct ledger *ledger)
{
	struct pu_numbers vanished = {};
	struct thread *thread;
	size_t position = 0;
	bool ok = true;

	while (ok && (thread = pu_map_next_pointer(&ledger->threads, &position))) {
		bool seems_gone = pu_task_is_gone(thread->tid);

		if (seems_gone && thread->seemed_gone)
			ok = pu_array_push(&vanished.all, thread->tid);
		thread->seemed_gone = seems_gone;
	}
	for (size_t i = 0; i < vanished.all.count; i++)
		remove_thread(ledger, vanished.all.items[i]);
	pu_array_free(&vanished.all);
	return ok;
}

struct replay {
	struct pu_record record;
	ledger_write_fn *write;
	void *data;
	struct pu_error *error;
};

static enum pu_status emit(struct replay *replay, bool was_composed)
{
	enum pu_status status;

	if (!was_composed)
		return pu_fail_nomem(replay->error);
	status = replay->write(replay->data, &replay->record, replay->error);
	free((void *)replay->record.bytes);
	return status;
}

static enum pu_status replay_process(struct replay *replay, const struct process *process)
{
	enum pu_status status = PU_OK;

	for (size_t i = 0; !status && i < process->mappings.count; i++) {
		struct pu_mmap mmap = process->mappings.items[i]->mmap;

		mmap.pid = process->pid;
		mmap.tid = PU_MAX(process->pid, 0);
		status = emit(replay, pu_compose_mmap(&replay->record, &mmap));
	}
	return status;
}

enum pu_status ledger_replay(struct ledger *ledger, const struct pu_header *header,
			     ledger_write_fn *write, void *data, struct pu_error *error)
{
	struct replay replay = { { .event = header->events.items[0] }, write, data, error };
	enum pu_status status = PU_OK;
	const struct process *process;
	const struct thread *thread;
	size_t position = 0;

	while (!status && (thread = pu_map_next_pointer(&ledger->threads, &position)))
		if (*thread->name)
			status = emit(&replay, pu_compose_comm(&replay.record, thread->process->pid,
							       thread->tid, thread->name));
	position = 0;
	while (!status && (process = pu_map_next_pointer(&ledger->processes, &position)))
		status = replay_process(&replay, process);
	if (!status && !remove_vanished(ledger))
		return pu_fail_nomem(error);
	return status;
}

void ledger_free(struct ledger *ledger)
{
	struct process *process;
	struct thread *thread;
	size_t position = 0;

	while ((thread = pu_map_next_pointer(&ledger->threads, &position)))
		free(thread);
	position = 0;
	while ((process = pu_map_next_pointer(&ledger->processes, &position))) {
		clear_mappings(process);
		free(process);
	}
	pu_map_free(&ledger->threads);
	pu_map_free(&ledger->processes);
}
