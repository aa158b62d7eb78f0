#include "diagnose/diagnosis.h"

#include <string.h>

static uint64_t function_start(const struct pu_location *location)
{
	return location->name->symbol ? location->elf_vaddr - location->name->symbol_offset :
					location->function_vaddr;
}

static bool count_finding(struct findings *findings, const struct pu_sample *sample,
			  const struct pu_location *location, enum pu_stop stop)
{
	uint64_t owner = (uint64_t)(uintptr_t)location->module * MAX_STOPS + stop;
	uint64_t number = pu_map_get(&findings->by_function, owner, function_start(location));

	if (number) {
		findings->list.items[number - 1].count++;
		return true;
	}
	return pu_array_push(&findings->list,
			     (struct finding){ stop, 1, location, sample->comm, sample->event }) &&
	       pu_map_put(&findings->by_function, owner, function_start(location),
			  findings->list.count);
}

bool diagnosis_add(struct diagnosis *diagnosis, const struct pu_sample *sample)
{
	bool is_broken = pu_stop_is_broken(sample->stop);

	diagnosis->samples++;
	diagnosis->samples_by_stop[sample->stop]++;
	diagnosis->unwound += is_broken || sample->stop == PU_STOP_WHOLE;
	diagnosis->frames += sample->frame_count;
	for (size_t i = 0; i < sample->frame_count; i++) {
		const struct pu_frame *frame = &sample->frames[i];

		diagnosis->frames_by_method[frame->method % MAX_METHODS]++;
		if (frame->location->name->symbol)
			diagnosis->named_frames++;
		else if (!count_finding(&diagnosis->nameless, sample, frame->location,
					PU_STOP_WHOLE))
			return false;
	}
	return !is_broken || !sample->frame_count ||
	       count_finding(&diagnosis->broken, sample,
			     sample->frames[sample->frame_count - 1].location, sample->stop);
}

static int compare_modules(const struct finding *a, const struct finding *b)
{
	const struct pu_module *x = a->location->module, *y = b->location->module;
	int order = strcmp(x->path, y->path);

	return order ? order : strcmp(x->build_id, y->build_id);
}

static int by_module(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	int order = a->stop != b->stop ? PU_COMPARE(a->stop, b->stop) : compare_modules(a, b);

	if (order || a->count != b->count)
		return order ? order : PU_COMPARE(b->count, a->count);
	return PU_COMPARE(function_start(a->location), function_start(b->location));
}

static int by_size(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	if (a->stop != b->stop)
		return PU_COMPARE(a->stop, b->stop);
	return a->count != b->count ? PU_COMPARE(b->count, a->count) : compare_modules(a, b);
}

static void merge_findings(struct findings *findings)
{
	struct finding *items = findings->list.items;
	size_t merged = 0;

	pu_array_sort(&findings->list, by_module);
	for (size_t i = 0; i < findings->list.count; i++) {
		if (merged && items[merged - 1].stop == items[i].stop &&
		    compare_modules(&items[merged - 1], &items[i]) == 0)
			items[merged - 1].count += items[i].count;
		else
			items[merged++] = items[i];
	}
	findings->list.count = merged;
	pu_array_sort(&findings->list, by_size);
}

void diagnosis_finish(struct diagnosis *diagnosis)
{
	merge_findings(&diagnosis->broken);
	merge_findings(&diagnosis->nameless);
}

static void free_findings(struct findings *findings)
{
	pu_array_free(&findings->list);
	pu_map_free(&findings->by_function);
}

void diagnosis_free(struct diagnosis *diagnosis)
{
	free_findings(&diagnosis->broken);
	free_findings(&diagnosis->nameless);
}

size_t diagnosis_reasons(const struct diagnosis *diagnosis, enum pu_stop reasons[MAX_STOPS])
{
	const uint64_t *counts = diagnosis->samples_by_stop;
	size_t count = 0;

	for (enum pu_stop stop = 0; pu_stop_name(stop); stop++) {
		size_t place = count;

		if (!pu_stop_is_broken(stop) || !counts[stop])
			continue;
		for (; place && counts[reasons[place - 1]] < counts[stop]; place--)
			reasons[place] = reasons[place - 1];
		reasons[place] = stop;
		count++;
	}
	return count;
}
