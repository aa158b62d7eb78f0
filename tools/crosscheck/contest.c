#include "contest.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { BATCH_SIZE = 64, MAX_STACK_SIZE = 1 << 16 };

static const struct contender *const peers[PEER_COUNT] = { &libunwind_contender,
							   &libdwfl_contender };

struct score {
	uint64_t frames, nanoseconds;
};

struct entry {
	struct sample sample;
	uint64_t registers[64];
	uint8_t stack[MAX_STACK_SIZE];
	struct our_stack ours;
};

struct contest {
	struct pu_unwinder *unwinder;
	struct pu_walker *walker;
	struct pu_symbolizer *symbolizer;
	struct pu_error error;
	uint64_t samples;
	struct score our_score, scores[PEER_COUNT];
	struct disagreements disagreements[PEER_COUNT];
	size_t waiting;
	struct entry batch[BATCH_SIZE];
};

static void check(const struct contest *contest, enum pu_status status)
{
	if (status != PU_OK)
		errx(EXIT_FAILURE, "%s", contest->error.message);
}

struct contest *contest_new(void)
{
	struct pu_options options = { .size = sizeof(options), .detail = PU_DETAIL_SYMBOLS };
	struct contest *contest = calloc(1, sizeof(*contest));

	need_memory(contest);
	check(contest, pu_unwinder_new(NULL, &contest->unwinder, &contest->error));
	check(contest, pu_walker_new(contest->unwinder, &contest->walker, &contest->error));
	check(contest, pu_symbolizer_new(&options, &contest->symbolizer, &contest->error));
	for (size_t peer = 0; peer < PEER_COUNT; peer++)
		contest->disagreements[peer].symbolizer = contest->symbolizer;
	return contest;
}

void contest_free(struct contest *contest)
{
	for (size_t peer = 0; peer < PEER_COUNT; peer++)
		disagreements_destroy(&contest->disagreements[peer]);
	pu_symbolizer_free(contest->symbolizer);
	pu_walker_free(contest->walker);
	pu_unwinder_free(contest->unwinder);
	free(contest);
}

static void attach(struct contest *contest, struct process *process)
{
	check(contest,
	      pu_space_new(contest->unwinder, process->pid, &process->space, &contest->error));
	for (size_t i = 0; i < process->mappings.count; i++) {
		const struct mapping *mapping = &process->mappings.items[i];
		struct pu_mapping described = {
			.size = sizeof(described),
			.start = mapping->start,
			.length = mapping->end - mapping->start,
			.file_offset = mapping->file_offset,
			.path = mapping->path,
		};

		check(contest, pu_space_map(process->space, &described, &contest->error));
	}
	for (size_t peer = 0; peer < PEER_COUNT; peer++)
		process->peers[peer] = peers[peer]->attach(process);
}

static uint64_t cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

/* When timed, every unwinder writes all of its stacks to one buffer, as a profiler would. */
static void run_ours(struct contest *contest, bool is_timed)
{
	struct our_stack scratch;

	for (struct entry *entry = contest->batch; entry < contest->batch + contest->waiting;
	     entry++) {
		struct our_stack *stack = is_timed ? &scratch : &entry->ours;

		check(contest, pu_walker_unwind(contest->walker, entry->sample.process->space,
						&entry->sample.snapshot, stack->frames, MAX_FRAMES,
						&stack->count, &stack->stop, &contest->error));
		contest->our_score.frames += is_timed ? stack->count : 0;
	}
}

static void run_peer(struct contest *contest, size_t peer, bool is_timed)
{
	struct stack stack;

	for (struct entry *entry = contest->batch; entry < contest->batch + contest->waiting;
	     entry++) {
		peers[peer]->unwind(entry->sample.process->peers[peer], &entry->sample, &stack);
		if (is_timed)
			contest->scores[peer].frames += stack.count;
		else
			disagreements_note(&contest->disagreements[peer], &entry->sample,
					   &entry->ours, &stack);
	}
}

static void run_batch(struct contest *contest)
{
	uint64_t start;

	run_ours(contest, false);
	start = cpu_time();
	run_ours(contest, true);
	contest->our_score.nanoseconds += cpu_time() - start;
	for (size_t peer = 0; peer < PEER_COUNT; peer++) {
		run_peer(contest, peer, false);
		start = cpu_time();
		run_peer(contest, peer, true);
		contest->scores[peer].nanoseconds += cpu_time() - start;
	}
	contest->samples += contest->waiting;
	contest->waiting = 0;
}

void contest_add(struct contest *contest, uint64_t number, struct process *process,
		 const struct pu_register_map *map, const struct pu_raw_sample *raw)
{
	struct entry *entry = &contest->batch[contest->waiting++];
	struct pu_snapshot snapshot = {
		.size = sizeof(snapshot),
		.abi = raw->abi,
		.register_mask = map->perf_mask,
		.registers = entry->registers,
		.stack = entry->stack,
		.stack_size = PU_MIN(raw->stack_size, MAX_STACK_SIZE),
		.stack_room = raw->stack_room,
	};

	entry->sample = (struct sample){ number, process, snapshot, *map };
	memcpy(entry->registers, raw->registers, pu_popcount(map->perf_mask) * sizeof(uint64_t));
	if (snapshot.stack_size)
		memcpy(entry->stack, raw->stack, snapshot.stack_size);
	if (!process->space)
		attach(contest, process);
	if (contest->waiting == BATCH_SIZE)
		run_batch(contest);
}

void contest_release(struct contest *contest, struct process *process)
{
	if (!process->space)
		return;
	if (contest->waiting)
		run_batch(contest);
	pu_space_free(process->space);
	process->space = NULL;
	for (size_t peer = 0; peer < PEER_COUNT; peer++)
		peers[peer]->detach(process->peers[peer]);
}

static void print_score(const char *name, const struct score *score, uint64_t agreements)
{
	printf("%-12s %12" PRIu64 " %12.1f %12" PRIu64 "\n", name, score->frames,
	       score->frames ? (double)score->nanoseconds / score->frames : 0, agreements);
}

void contest_print(struct contest *contest)
{
	printf("%-12s %12s %12s %12s\n", "unwinder", "frames", "ns/frame", "same stacks");
	print_score("perfunwind", &contest->our_score, contest->samples);
	for (size_t peer = 0; peer < PEER_COUNT; peer++)
		print_score(peers[peer]->name, &contest->scores[peer],
			    contest->disagreements[peer].agreements);
	for (size_t peer = 0; peer < PEER_COUNT; peer++)
		disagreements_print(&contest->disagreements[peer], peers[peer]->name);
}
