/* libdwfl's unwinder, with one Dwfl for each process, so that it keeps the tables it has read. */
#include "contender.h"

#include <elfutils/libdwfl.h>

struct session {
	Dwfl *dwfl;
	const struct sample *sample;
};

/* Separate debug files would be opened anew for each process, and might be downloaded. */
static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			      const char *path, const char *link, GElf_Word crc, char **found)
{
	(void)module, (void)data, (void)name, (void)base, (void)path, (void)link, (void)crc,
		(void)found;
	return -1;
}

static pid_t next_thread(Dwfl *, void *, void **)
{
	return 0;
}

static bool get_thread(Dwfl *, pid_t, void *arg, void **thread_arg)
{
	*thread_arg = arg;
	return true;
}

static bool memory_read(Dwfl *, Dwarf_Addr address, Dwarf_Word *word, void *arg)
{
	return sample_word(((const struct session *)arg)->sample, address, word);
}

static bool set_initial_registers(Dwfl_Thread *thread, void *arg)
{
	const struct sample *sample = ((const struct session *)arg)->sample;
	const struct pu_arch *arch = sample->map.arch;
	uint64_t value;

	for (unsigned column = 0; column < arch->column_count; column++) {
		if (!sample_register(sample, column, &value))
			continue;
		if (column == arch->pc_column)
			dwfl_thread_state_register_pc(thread, value);
		/* This refuses a PC that has no column in DWARF. x86's PLT needs its column. */
		dwfl_thread_state_registers(thread, column, 1, &value);
	}
	return true;
}

/* One mapping stands for all segments of a file. To report it twice would remove it. */
static bool needs_module(const struct process *process, const struct mapping *mapping)
{
	const struct mapping *end = process->mappings.items + process->mappings.count;

	for (const struct mapping *later = mapping + 1; later < end; later++)
		if ((later->elf == mapping->elf && later->bias == mapping->bias) ||
		    (later->start <= mapping->start && later->end >= mapping->end))
			return false;
	return mapping->elf;
}

static void *attach(const struct process *process)
{
	static const Dwfl_Callbacks file_callbacks = { .find_debuginfo = find_no_debug_file };
	static const Dwfl_Thread_Callbacks thread_callbacks = {
		.next_thread = next_thread,
		.get_thread = get_thread,
		.memory_read = memory_read,
		.set_initial_registers = set_initial_registers,
	};
	struct session *session = calloc(1, sizeof(*session));

	need_memory(session);
	session->dwfl = dwfl_begin(&file_callbacks);
	need_memory(session->dwfl);
	for (size_t i = 0; i < process->mappings.count; i++) {
		const struct mapping *mapping = &process->mappings.items[i];

		if (needs_module(process, mapping))
			dwfl_report_elf(session->dwfl, mapping->path, mapping->path, -1,
					mapping->bias, true);
	}
	dwfl_report_end(session->dwfl, nullptr, nullptr);
	/* If this fails, as it does with no file at all, the process's stacks are empty. */
	dwfl_attach_state(session->dwfl, nullptr, process->pid, &thread_callbacks, session);
	return session;
}

static void detach(void *state)
{
	struct session *session = state;

	dwfl_end(session->dwfl);
	free(session);
}

static int add_frame(Dwfl_Frame *frame, void *arg)
{
	struct stack *stack = arg;

	if (!dwfl_frame_pc(frame, &stack->addresses[stack->count], nullptr))
		return DWARF_CB_ABORT;
	return ++stack->count < MAX_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static void unwind(void *state, const struct sample *sample, struct stack *stack)
{
	struct session *session = state;

	session->sample = sample;
	stack->count = 0;
	dwfl_getthread_frames(session->dwfl, sample->process->pid, add_frame, stack);
}

const struct contender libdwfl_contender = { "libdwfl", attach, detach, unwind };
