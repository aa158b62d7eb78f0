#include "contest.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { BATCH_SIZE = 64, ROUNDS = 3, MAX_STACK_SIZE = 1 << 16 };
enum { OURS = PEER_COUNT }; /* Our place among the scores, after the peers. */

static const struct contender *const peers[PEER_COUNT] = { &libunwind_contender,
							   &libdwfl_contender };

struct score {
	uint64_t frames, nanoseconds;
};

struct entry {
	struct sample sample;
	uint64_t registers[64];
	uint8_t stack[MAX_STACK_SIZE];
};

struct contest {
	struct pu_unwinder *unwinder;
	struct pu_walker *walker;
	struct pu_symbolizer *symbolizer;
	struct pu_error error;
	uint64_t samples;
	struct score scores[OURS + 1];
	struct disagreements disagreements[PEER_COUNT];
	size_t waiting;
	struct entry batch[BATCH_SIZE];
};

static void check(const struct contest *contest, enum pu_status status)
{
	if (status != PU_OK)
		errx(EXIT_FAILURE, "%s", contest->error.message);
}

struct contest *contest_new()
{
	struct pu_options options = { .size = sizeof(options), .detail = PU_DETAIL_SYMBOLS };
	struct contest *contest = calloc(1, sizeof(*contest));

	need_memory(contest);
	check(contest, pu_unwinder_new(nullptr, &contest->unwinder, &contest->error));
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

static uint64_t nanoseconds()
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static size_t unwind_ours(struct contest *contest, const struct sample *sample,
			  struct our_stack *stack)
{
	check(contest, pu_walker_unwind(contest->walker, sample->process->space, &sample->snapshot,
					stack->frames, MAX_FRAMES, &stack->count, &stack->stop,
					&contest->error));
	return stack->count;
}

static size_t unwind_peer(size_t peer, const struct sample *sample, struct stack *stack)
{
	peers[peer]->unwind(sample->process->peers[peer], sample, stack);
	return stack->count;
}

static void compare(struct contest *contest, const struct sample *sample)
{
	struct our_stack ours;
	struct stack theirs;

	unwind_ours(contest, sample, &ours);
	for (size_t peer = 0; peer < PEER_COUNT; peer++) {
		unwind_peer(peer, sample, &theirs);
		disagreements_note(&contest->disagreements[peer], sample, &ours, &theirs);
	}
}

/* Only the quickest round counts, as another may have been interrupted. */
static void time_batch(struct contest *contest, size_t who)
{
	uint64_t best = UINT64_MAX, frames = 0;
	struct our_stack ours;
	struct stack theirs;

	for (unsigned round = 0; round < ROUNDS; round++) {
		uint64_t start = nanoseconds(), elapsed;

		frames = 0;
		for (size_t i = 0; i < contest->waiting; i++)
			frames += who == OURS ?
					  unwind_ours(contest, &contest->batch[i].sample, &ours) :
					  unwind_peer(who, &contest->batch[i].sample, &theirs);
		elapsed = nanoseconds() - start;
		best = PU_MIN(best, elapsed);
	}
	contest->scores[who].frames += frames;
	contest->scores[who].nanoseconds += best;
}

static void run_batch(struct contest *contest)
{
	for (size_t i = 0; i < contest->waiting; i++)
		compare(contest, &contest->batch[i].sample);
	for (size_t who = 0; who <= OURS; who++)
		time_batch(contest, who);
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
	process->space = nullptr;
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
	print_score("perfunwind", &contest->scores[OURS], contest->samples);
	for (size_t peer = 0; peer < PEER_COUNT; peer++)
		print_score(peers[peer]->name, &contest->scores[peer],
			    contest->disagreements[peer].agreements);
	for (size_t peer = 0; peer < PEER_COUNT; peer++)
		disagreements_print(&contest->disagreements[peer], peers[peer]->name);
}
