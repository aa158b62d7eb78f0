#include "diagnose/remedy.h"

#include "binary/place.h"

#include <inttypes.h>
#include <string.h>

enum { LARGEST_USEFUL_COPY = 60000 };

static const char *const find_the_file =
	"Point to the recorded file with --symfs, --binary-dir or --buildid-dir. "
	"`perfunwind archive` gathers such files on the recording's machine.";

static const char *jit_remedy(const char *comm)
{
	if (strstr(comm, "node") || strstr(comm, "MainThread"))
		return "Run node with --perf-basic-prof (or --perf-prof).";
	if (strstr(comm, "python"))
		return "Run Python 3.13 or later with -X perf_jit.";
	return "Have the runtime keep frame pointers and describe its code: "
	       "java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, "
	       "node --perf-basic-prof, python -X perf_jit.";
}

const char *problem_with_file(const struct finding *finding)
{
	enum pu_module_kind kind = finding->location->module->kind;

	if (kind != PU_MODULE_FILE && kind != PU_MODULE_VDSO)
		return nullptr;
	return pu_binary_problem(pu_place_of(finding->location)->binary);
}

static const char *naming_remedy(const struct finding *finding)
{
	switch (finding->location->module->kind) {
	case PU_MODULE_NONE:
		return "No mapping was recorded for these addresses. For the kernel's, record as root.";
	case PU_MODULE_JIT:
		return jit_remedy(finding->comm);
	case PU_MODULE_KERNEL:
		return "Run as root, or give --kallsyms a copy of the recorded kernel's /proc/kallsyms.";
	default:
		break;
	}
	if (problem_with_file(finding))
		return find_the_file;
	if (finding->location->module->kind == PU_MODULE_VDSO)
		return "The vdso names only its entry points.";
	return "The file is stripped. Install its debug package, give --debug-dir, or set "
	       "DEBUGINFOD_URLS.";
}

const char *remedy_for(const struct finding *finding)
{
	switch (finding->stop) {
	case PU_STOP_COPY_EXHAUSTED:
		if (finding->event->stack_size >= LARGEST_USEFUL_COPY)
			return "The kernel copies no more than 64 KiB. Deeper stacks need frame pointers "
			       "and --call-graph fp.";
		return "Record with a larger copy: `perfunwind record` takes the most that it can, "
		       "and perf takes --call-graph dwarf,65528.";
	case PU_STOP_PAGE_ABSENT:
		return "The kernel's copy ends at a stack page that is untouched or swapped out, as "
		       "under a large buffer, or gone, as late in exec. Nothing more was recorded.";
	case PU_STOP_OTHER_STACK:
		return "The thread was on a signal's or a coroutine's stack, and only that one is "
		       "copied. Handlers without SA_ONSTACK get whole stacks.";
	case PU_STOP_BELOW_SP:
		return "The function keeps its way back below the stack pointer, which the kernel "
		       "does not copy. Only a change to its code can help.";
	case PU_STOP_NO_TABLE:
		return "Build the function with -fasynchronous-unwind-tables, give its assembly .cfi "
		       "directives, or install a debug file that has .debug_frame.";
	case PU_STOP_JIT:
		return jit_remedy(finding->comm);
	case PU_STOP_FILE_MISSING:
	case PU_STOP_FILE_CHANGED:
		return find_the_file;
	case PU_STOP_BAD_TABLE:
	case PU_STOP_NO_PROGRESS:
		return "The file is damaged, or its table is wrong here. `perfunwind table` shows it.";
	case PU_STOP_UNMAPPED:
		return "A mapping's record was lost, or the function's table is wrong. If records "
		       "were lost, record with a larger -m.";
	case PU_STOP_REGISTER_MISSING:
		return "Record all registers: leave out --user-regs.";
	case PU_STOP_TOO_DEEP:
		return "The stack's frames go round in a circle. The thread's memory is damaged.";
	case PU_STOP_UNKNOWN_ARCH:
		return "If the recording is of x86_64, i386, aarch64, arm or riscv64, say so with "
		       "--arch, and give its files with --symfs.";
	default:
		return naming_remedy(finding);
	}
}

void add_recording_notes(struct text *notes, const struct diagnosis *diagnosis,
			 const struct pu_session *session)
{
	const struct pu_recording *recording = pu_session_recording(session);
	const struct pu_stats *stats = pu_session_stats(session);

	if (stats->lost_records)
		text_add_format(notes,
				"The kernel lost %" PRIu64
				" samples or other records. Record with a "
				"larger -m, a lower -F or a smaller stack copy.\n",
				stats->lost_records);
	if (stats->throttles)
		text_add_format(notes,
				"The kernel paused sampling %" PRIu64 " times. Lower -F, or raise "
				"kernel.perf_event_max_sample_rate.\n",
				stats->throttles);
	if (diagnosis->samples_by_stop[PU_STOP_RECORDED])
		text_add_string(notes,
				"Some samples have no copy of the stack to unwind. Record with "
				"`perfunwind record`, or perf's --call-graph dwarf.\n");
	for (size_t i = 0; i < recording->event_count; i++) {
		const struct pu_event *event = recording->events[i];

		if (!(event->flags & PU_EVENT_PRECISE) || !event->stack_size)
			continue;
		text_add_escaped(notes, event->name);
		text_add_string(notes,
				" is a precise event: its address is of an earlier moment than "
				"its stack. Record it without :p or :P.\n");
	}
}
