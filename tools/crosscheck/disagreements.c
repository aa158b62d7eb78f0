#include "disagreements.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum their_move { STOPS, GOES_TO_CODE, GOES_TO_NO_CODE, MOVE_COUNT };

static const char *const move_names[] = {
	[STOPS] = "stops",
	[GOES_TO_CODE] = "goes elsewhere",
	[GOES_TO_NO_CODE] = "leaves the code",
};

static size_t frames_in_common(const struct our_stack *ours, const struct stack *theirs)
{
	size_t i = 0;

	while (i < ours->count && i < theirs->count &&
	       ours->frames[i].address + ours->frames[i].is_call == theirs->addresses[i])
		i++;
	return i;
}

void disagreements_note(struct disagreements *disagreements, const struct sample *sample,
			const struct our_stack *ours, const struct stack *theirs)
{
	size_t common = frames_in_common(ours, theirs), index;
	bool we_stop = common == ours->count;
	enum their_move move = STOPS;
	struct disagreement group = { .first_sample = sample->number };
	const struct pu_name *name;
	uint64_t key;

	if (!ours->count || (we_stop && common == theirs->count)) {
		disagreements->agreements++;
		return;
	}
	if (common < theirs->count)
		move = process_find(sample->process, theirs->addresses[common]) ? GOES_TO_CODE :
										  GOES_TO_NO_CODE;
	group.location = ours->frames[common ? common - 1 : 0].location;
	group.theirs = move_names[move];
	group.ours = we_stop ? "stops" : "goes on";
	group.detail =
		we_stop ? pu_stop_name(ours->stop) : pu_method_name(ours->frames[common].method);

	need_memory(pu_symbolizer_lookup_location(disagreements->symbolizer, group.location, &name,
						  nullptr) == PU_OK);
	group.symbol = name->symbol;

	/* Code with no symbol goes by its file. */
	key = group.symbol ? (uintptr_t)group.symbol : (uintptr_t)group.location->module;
	key = key * MOVE_COUNT + move;
	index = pu_map_get(&disagreements->index, key, (uintptr_t)group.detail);
	if (!index) {
		need_memory(pu_array_push(&disagreements->groups, group));
		index = disagreements->groups.count;
		need_memory(pu_map_put(&disagreements->index, key, (uintptr_t)group.detail, index));
	}
	disagreements->groups.items[index - 1].count++;
}

static int by_size(const void *left, const void *right)
{
	const struct disagreement *a = left, *b = right;

	return a->count != b->count ? PU_COMPARE(b->count, a->count) :
				      PU_COMPARE(a->first_sample, b->first_sample);
}

/* Names come from the profiled program, and must not steer a terminal. */
static void print_name(const char *name)
{
	for (; *name; name++)
		putchar(isprint((unsigned char)*name) ? *name : '?');
}

void disagreements_print(struct disagreements *disagreements, const char *peer)
{
	if (!disagreements->groups.count)
		return;
	pu_array_sort(&disagreements->groups, by_size);
	printf("\n%8s %8s  %-16s %-38s %s\n", "samples", "first", peer, "perfunwind", "after");
	for (size_t i = 0; i < disagreements->groups.count; i++) {
		const struct disagreement *group = &disagreements->groups.items[i];

		printf("%8" PRIu64 " %8" PRIu64 "  %-16s %s: %-*s ", group->count,
		       group->first_sample, group->theirs, group->ours,
		       36 - (int)strlen(group->ours), group->detail);
		print_name(group->symbol ? group->symbol : "[unknown]");
		printf(" (");
		print_name(group->location->module->path);
		printf(" %#" PRIx64 ")\n", group->location->elf_vaddr);
	}
}

void disagreements_destroy(struct disagreements *disagreements)
{
	pu_array_free(&disagreements->groups);
	pu_map_free(&disagreements->index);
}
