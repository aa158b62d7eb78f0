#include "process/machine.h"

#include "base/map.h"
#include "base/pool.h"
#include "binary/jit.h"

#include <stdio.h>

/* Samples can follow a thread's EXIT record, but not by this many nanoseconds. */
static constexpr uint64_t EXIT_GRACE = 2'000'000'000;

struct process {
	int32_t pid;
	uint32_t thread_count;
	struct pu_layout layout, before_exec;
	bool may_be_in_exec;
	struct pu_binary *jit; /* Made when first needed. */
};

struct thread {
	struct process *process;
	const char *comm;
	bool is_named;	    /* Otherwise `comm` is made from the tid, and is not inherited. */
	uint64_t exit_time; /* 0 while it runs. */
};

struct exit {
	uint64_t time;
	int32_t tid;
};

struct pu_machine {
	const struct pu_header *header;
	struct pu_catalog *catalog;
	struct pu_map threads, processes;
	struct pu_pool names;
	struct pu_layout kernel;
	struct pu_epochs epochs;
	PU_ARRAY(struct exit) exits; /* A queue, in time order. */
	size_t exits_done;
	bool keeps_exited;
};

/* ---- Threads and processes ---- */

static void forget_thread(struct pu_machine *machine, int32_t tid)
{
	struct thread *thread = pu_map_get_pointer(&machine->threads, tid, 0);
	struct process *process = thread ? thread->process : nullptr;

	if (!thread)
		return;
	pu_map_remove(&machine->threads, tid, 0);
	free(thread);
	if (--process->thread_count)
		return;
	pu_map_remove(&machine->processes, process->pid, 0);
	pu_layout_free(&process->layout);
	pu_layout_free(&process->before_exec);
	pu_binary_release(process->jit);
	free(process);
}

static struct process *get_process(struct pu_machine *machine, int32_t pid)
{
	struct process *process = pu_map_get_pointer(&machine->processes, pid, 0);

	if (process)
		return process;
	process = calloc(1, sizeof(*process));
	if (!process || !pu_map_put_pointer(&machine->processes, pid, 0, process)) {
		free(process);
		return nullptr;
	}
	process->pid = pid;
	return process;
}

/* Makes the thread and its process if no record has announced them. NULL if memory has run out. */
static struct thread *get_thread(struct pu_machine *machine, int32_t pid, int32_t tid)
{
	struct thread *thread = pu_map_get_pointer(&machine->threads, tid, 0);
	struct process *process;

	/* A task that is being reaped has lost its pid. */
	if (thread && (thread->process->pid == pid || pid == -1))
		return thread;
	forget_thread(machine, tid);
	process = get_process(machine, pid);
	thread = process ? calloc(1, sizeof(*thread)) : nullptr;
	if (!thread || !pu_map_put_pointer(&machine->threads, tid, 0, thread)) {
		free(thread);
		return nullptr;
	}
	thread->process = process;
	process->thread_count++;
	return thread;
}

static void start_program(struct process *process, struct pu_layout layout)
{
	pu_layout_free(&process->layout);
	pu_layout_free(&process->before_exec);
	process->layout = layout;
	process->may_be_in_exec = false;
	pu_binary_release(process->jit);
	process->jit = nullptr;
}

static bool apply_comm(struct pu_machine *machine, const struct pu_comm *comm)
{
	struct thread *thread = get_thread(machine, comm->pid, comm->tid);
	const char *name = pu_pool_string(&machine->names, comm->name);

	if (!thread || !name)
		return false;
	thread->comm = name;
	thread->is_named = true;
	if (comm->is_exec) {
		struct pu_layout old = pu_layout_copy(&thread->process->layout);

		start_program(thread->process, (struct pu_layout){});
		thread->process->before_exec = old;
		thread->process->may_be_in_exec = true;
		/* When another thread calls exec, the leader exits and that one takes its tid. */
		thread->exit_time = 0;
	}
	return true;
}

static bool apply_fork(struct pu_machine *machine, const struct pu_task_change *fork)
{
	const struct thread *parent = pu_map_get_pointer(&machine->threads, fork->parent_tid, 0);
	const char *name = parent && parent->is_named ? parent->comm : nullptr;
	const struct process *parent_process;
	struct thread *child;

	if (!fork->is_synthesized && fork->tid != fork->parent_tid)
		forget_thread(machine, fork->tid);
	child = get_thread(machine, fork->pid, fork->tid);
	if (!child)
		return false;
	if (name && !child->is_named) {
		child->comm = name;
		child->is_named = true;
	}
	if (fork->pid == fork->parent_pid || fork->is_synthesized)
		return true;
	parent_process = pu_map_get_pointer(&machine->processes, fork->parent_pid, 0);
	if (!parent_process) {
		start_program(child->process, (struct pu_layout){});
		return true;
	}
	start_program(child->process, pu_layout_fork(&parent_process->layout, &machine->epochs));
	return true;
}

/* Forgets the threads that exited a while ago, so that memory follows the living ones. */
static void forget_exited(struct pu_machine *machine, uint64_t now)
{
	struct exit *exits = machine->exits.items;

	for (; machine->exits_done < machine->exits.count; machine->exits_done++) {
		const struct exit *exit = &exits[machine->exits_done];
		const struct thread *thread = pu_map_get_pointer(&machine->threads, exit->tid, 0);

		if (now < exit->time || now - exit->time < EXIT_GRACE)
			break;
		if (thread && thread->exit_time == exit->time)
			forget_thread(machine, exit->tid);
	}
	if (machine->exits_done > machine->exits.count / 2) {
		machine->exits.count -= machine->exits_done;
		memmove(exits, exits + machine->exits_done, machine->exits.count * sizeof(*exits));
		machine->exits_done = 0;
	}
}

static bool apply_exit(struct pu_machine *machine, int32_t tid, uint64_t time)
{
	struct thread *thread = pu_map_get_pointer(&machine->threads, tid, 0);

	if (!thread || !time || machine->keeps_exited)
		return true;
	thread->exit_time = time;
	forget_exited(machine, time);
	return pu_array_push(&machine->exits, (struct exit){ time, tid });
}

/* ---- Mappings ---- */

static struct pu_binary *get_jit(struct pu_machine *machine, struct process *process)
{
	if (!process->jit)
		process->jit = pu_catalog_jit(machine->catalog, process->pid);
	return process->jit;
}

static bool map_kernel(struct pu_machine *machine, uint64_t start, uint64_t length,
		       struct pu_binary *binary)
{
	struct pu_region region = pu_region_of(start, length, 0, binary);

	return pu_layout_map(&machine->kernel, &region, &machine->epochs);
}

static bool apply_kernel_mmap(struct pu_machine *machine, const struct pu_mmap *mmap)
{
	struct pu_binary *binary = pu_catalog_mapped(machine->catalog, mmap);
	bool is_everything = !mmap->start && !mmap->length;

	return binary &&
	       map_kernel(machine, mmap->start, is_everything ? UINT64_MAX : mmap->length, binary);
}

static bool apply_ksymbol(struct pu_machine *machine, const struct pu_ksymbol *ksymbol)
{
	struct pu_binary *binary = nullptr;

	if (!ksymbol->is_removed) {
		binary = pu_catalog_kernel_function(machine->catalog, ksymbol->name);
		if (!binary)
			return false;
	}
	return map_kernel(machine, ksymbol->start, ksymbol->length, binary);
}

/* Runtimes make their code writable for a moment, while it still has frames on the stack. */
static bool reprotects_jit_code(const struct process *process, const struct pu_mmap *mmap)
{
	const struct pu_region *old = pu_layout_next(&process->layout, mmap->start);

	return old && old->binary->module.kind == PU_MODULE_JIT && pu_mmap_is_anonymous(mmap);
}

static bool apply_user_mmap(struct pu_machine *machine, const struct pu_mmap *mmap, uint64_t time)
{
	struct thread *thread = get_thread(machine, mmap->pid, mmap->tid);
	struct process *process = thread ? thread->process : nullptr;
	struct pu_binary *binary = nullptr, *file = nullptr;
	struct pu_region region;
	bool is_mapped;

	if (!process)
		return false;
	if (pu_mmap_is_jitdump(mmap)) {
		if (!get_jit(machine, process) || !pu_jit_attach_dump(process->jit, mmap, time))
			return false;
	} else if (mmap->is_executable) {
		if (pu_mmap_is_anonymous(mmap))
			binary = get_jit(machine, process);
		else
			binary = file = pu_catalog_mapped(machine->catalog, mmap);
		if (!binary)
			return false;
	} else if (reprotects_jit_code(process, mmap)) {
		return true;
	}
	region = pu_region_of(mmap->start, mmap->length, mmap->file_offset, binary);
	is_mapped = pu_layout_map(&process->layout, &region, &machine->epochs);
	pu_binary_release(file);
	return is_mapped;
}

/* ---- The machine ---- */

static enum pu_status applied(bool had_memory)
{
	return had_memory ? PU_OK : PU_ERR_NOMEM;
}

enum pu_status pu_machine_apply(struct pu_machine *machine, const struct pu_record *record)
{
	const struct pu_header *header = machine->header;
	struct pu_listed_build_id build_id;
	struct pu_task_change change;
	struct pu_ksymbol ksymbol;
	struct pu_mmap mmap;
	struct pu_comm comm;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (!pu_decode_mmap(header, record, &mmap))
			return PU_ERR_MALFORMED;
		return applied(mmap.is_kernel ? apply_kernel_mmap(machine, &mmap) :
						apply_user_mmap(machine, &mmap, record->time));
	case PERF_RECORD_COMM:
		if (!pu_decode_comm(header, record, &comm))
			return PU_ERR_MALFORMED;
		return applied(apply_comm(machine, &comm));
	case PERF_RECORD_FORK:
		if (!pu_decode_task_change(header, record, &change))
			return PU_ERR_MALFORMED;
		return applied(apply_fork(machine, &change));
	case PERF_RECORD_EXIT:
		if (!pu_decode_task_change(header, record, &change))
			return PU_ERR_MALFORMED;
		return applied(apply_exit(machine, change.tid, record->time));
	case PERF_RECORD_KSYMBOL:
		if (!pu_decode_ksymbol(header, record, &ksymbol))
			return PU_ERR_MALFORMED;
		return applied(apply_ksymbol(machine, &ksymbol));
	case PU_RECORD_BUILD_ID:
		if (!pu_decode_build_id(header, record, &build_id))
			return PU_ERR_MALFORMED;
		return applied(pu_catalog_note_build_id(machine->catalog, &build_id));
	default:
		return PU_OK;
	}
}

static const char *name_from_tid(struct pu_machine *machine, int32_t tid)
{
	char name[sizeof(":-2147483648")];

	snprintf(name, sizeof(name), ":%d", tid);
	return pu_pool_string(&machine->names, tid ? name : "swapper");
}

bool pu_machine_moment(struct pu_machine *machine, const struct pu_record *sample,
		       struct pu_moment *moment)
{
	struct thread *thread = get_thread(machine, sample->pid, sample->tid);
	struct process *process;

	if (thread && !thread->comm)
		thread->comm = name_from_tid(machine, sample->tid);
	if (!thread || !thread->comm)
		return false;
	process = thread->process;
	if (process->may_be_in_exec &&
	    (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER) {
		process->may_be_in_exec = false;
		pu_layout_free(&process->before_exec);
	}
	*moment = (struct pu_moment){
		.comm = thread->comm,
		.user = pu_layout_copy(&process->layout),
		.kernel = pu_layout_copy(&machine->kernel),
		.may_be_in_exec = process->may_be_in_exec,
		.before_exec = pu_layout_copy(&process->before_exec),
	};
	return true;
}

void pu_moment_free(struct pu_moment *moment)
{
	pu_layout_free(&moment->user);
	pu_layout_free(&moment->kernel);
	pu_layout_free(&moment->before_exec);
}

bool pu_moment_is_in_exec(const struct pu_moment *moment, uint64_t pc)
{
	const struct pu_region *now, *before;

	if (!moment->may_be_in_exec)
		return false;
	now = pu_layout_find(&moment->user, pc);
	before = pu_layout_find(&moment->before_exec, pc);
	return !now || (before && (before->binary != now->binary ||
				   pu_region_offset(before, pc) != pu_region_offset(now, pc)));
}

struct pu_machine *pu_machine_new(const struct pu_header *header, struct pu_catalog *catalog)
{
	struct pu_machine *machine = calloc(1, sizeof(*machine));

	if (!machine)
		return nullptr;
	machine->header = header;
	machine->catalog = catalog;
	/* perf's off-CPU samples, which come from BPF, follow the last EXIT. */
	for (size_t i = 0; i < header->events.count; i++) {
		const struct perf_event_attr *attr = &header->events.items[i]->attr;

		if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT)
			machine->keeps_exited = true;
	}
	return machine;
}

void pu_machine_free(struct pu_machine *machine)
{
	struct process *process;
	struct thread *thread;

	if (!machine)
		return;
	for (size_t at = 0; (thread = pu_map_next_pointer(&machine->threads, &at));)
		free(thread);
	for (size_t at = 0; (process = pu_map_next_pointer(&machine->processes, &at));) {
		pu_layout_free(&process->layout);
		pu_layout_free(&process->before_exec);
		free(process);
	}
	pu_map_free(&machine->threads);
	pu_map_free(&machine->processes);
	pu_pool_free(&machine->names);
	pu_layout_free(&machine->kernel);
	pu_array_free(&machine->exits);
	free(machine);
}
