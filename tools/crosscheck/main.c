/* Unwinds each sample of a recording with perfunwind, libunwind and libdwfl, and compares them. */
#include "contest.h"
#include "pipeline/session.h"

#include <argp.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

struct replay {
	const struct pu_header *header;
	const struct pu_arch *arch;
	struct processes processes;
	struct contest *contest;
	uint64_t samples, compared;
};

/* A process that is about to change. */
static struct process *release(struct replay *replay, int32_t pid)
{
	struct process *process = processes_get(&replay->processes, pid);

	contest_release(replay->contest, process);
	return process;
}

static void replay_sample(struct replay *replay, const struct pu_record *record)
{
	uint64_t needed = PU_BIT(replay->arch->pc_column) | PU_BIT(replay->arch->sp_column);
	struct pu_register_map map;
	struct pu_raw_sample raw;

	replay->samples++;
	if (!pu_decode_sample(replay->header, record, &raw) || !raw.stack_size ||
	    pu_arch_of_task(replay->arch, raw.abi) != replay->arch || !raw.abi)
		return;
	pu_register_map_init(&map, replay->arch, record->event->attr.sample_regs_user);
	if ((map.known & needed) != needed)
		return;
	replay->compared++;
	contest_add(replay->contest, replay->samples,
		    processes_get(&replay->processes, record->pid), &map, &raw);
}

static void replay_record(struct replay *replay, const struct pu_record *record)
{
	struct pu_task_change change;
	struct pu_mmap mmap;
	struct pu_comm comm;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		replay_sample(replay, record);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (pu_decode_mmap(replay->header, record, &mmap) && mmap.is_executable &&
		    !mmap.is_kernel) {
			release(replay, mmap.pid);
			processes_map(&replay->processes, &mmap);
		}
		break;
	case PERF_RECORD_COMM:
		if (pu_decode_comm(replay->header, record, &comm) && comm.is_exec)
			release(replay, comm.pid)->mappings.count = 0;
		break;
	case PERF_RECORD_FORK:
		if (pu_decode_task_change(replay->header, record, &change) &&
		    change.pid != change.parent_pid && !change.is_synthesized)
			process_inherit(release(replay, change.pid),
					processes_get(&replay->processes, change.parent_pid));
		break;
	case PERF_RECORD_EXIT:
		if (pu_decode_task_change(replay->header, record, &change) &&
		    change.pid == change.tid)
			release(replay, change.pid);
		break;
	default:
		break;
	}
}

static void crosscheck(struct pu_session *session, const char *path)
{
	struct replay replay = {
		.header = pu_session_header(session),
		.arch = pu_arch_by_name(pu_session_recording(session)->arch),
		.processes = { .catalog = pu_session_catalog(session) },
	};
	const struct pu_record *record;
	const struct pu_sample *sample;
	struct process *process;
	struct pu_error error;
	enum pu_status status;

	/* libunwind is built for one architecture. */
	if (!replay.arch || replay.arch != pu_arch_host() || replay.arch->word_size != 8 ||
	    sizeof(void *) != 8 || replay.header->swap)
		errx(EXIT_FAILURE,
		     "%s: only recordings of this machine's own architecture, a 64-bit one, can be compared",
		     path);
	replay.contest = contest_new();
	while ((status = pu_session_next_record(session, &record, &sample, &error)) == PU_OK)
		replay_record(&replay, record);
	if (status != PU_END)
		errx(EXIT_FAILURE, "%s", error.message);
	if (!replay.compared)
		errx(EXIT_FAILURE,
		     "%s: no sample has a stack; record with `perf record --call-graph dwarf`",
		     path);
	for (size_t at = 0; (process = pu_map_next_pointer(&replay.processes.by_pid, &at));)
		contest_release(replay.contest, process);

	printf("%" PRIu64 " samples, %" PRIu64 " with a stack to unwind\n\n", replay.samples,
	       replay.compared);
	contest_print(replay.contest);
	contest_free(replay.contest);
	processes_destroy(&replay.processes);
}

static void print_version(FILE *stream, struct argp_state *)
{
	fprintf(stream, "perfunwind-crosscheck %s\n", pu_version());
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	if (key == ARGP_KEY_NO_ARGS)
		argp_error(state, "name a recording");
	if (key != ARGP_KEY_ARG || state->arg_num)
		return ARGP_ERR_UNKNOWN;
	*(char **)state->input = argument;
	return 0;
}

int main(int argc, char **argv)
{
	static const struct argp argp = {
		.parser = parse_option,
		.args_doc = "FILE",
		.doc = "Compare perfunwind's stacks with libunwind's and libdwfl's.\v"
		       "FILE is a perf.data of this machine's architecture. The output gives the "
		       "time that a frame takes each unwinder with warm caches, and the places at "
		       "which their stacks part.",
	};
	struct pu_options options = { .size = sizeof(options),
				      .jobs = 1,
				      .detail = PU_DETAIL_ADDRESSES };
	struct pu_session *session;
	struct pu_error error;
	char *path = nullptr;

	argp_program_version_hook = print_version;
	argp_err_exit_status = 2;
	need_memory(argp_parse(&argp, argc, argv, 0, nullptr, &path) == 0);
	if (pu_session_open(path, &options, &session, &error) != PU_OK)
		errx(EXIT_FAILURE, "%s", error.message);
	crosscheck(session, path);
	pu_session_close(session);
	if (fflush(stdout) != 0 || ferror(stdout))
		err(EXIT_FAILURE, "cannot write the output");
	return EXIT_SUCCESS;
}
