#include "perfdata/queue.h"

static inline bool precedes(const struct pu_run *a, const struct pu_run *b)
{
	return a->key != b->key ? a->key < b->key : a->sequence < b->sequence;
}

static void close_run(struct pu_queue *queue)
{
	struct pu_run *runs = queue->heap.items;
	size_t i = queue->heap.count;

	if (!queue->growing.chunk)
		return;
	for (; i && precedes(&queue->growing, &runs[(i - 1) / 2]); i = (i - 1) / 2)
		runs[i] = runs[(i - 1) / 2];
	runs[i] = queue->growing;
	queue->heap.count++;
	queue->growing.chunk = nullptr;
}

bool pu_queue_add(struct pu_queue *queue, const struct pu_stream_record *record, uint64_t key,
		  uint64_t file_offset)
{
	struct pu_run *run = &queue->growing;
	uint32_t start = record->bytes - record->chunk->bytes;

	if (run->chunk != record->chunk || run->end != start || key < queue->last_key ||
	    (record->was_compressed && run->file_offset != file_offset)) {
		close_run(queue);
		if (!pu_array_reserve(&queue->heap, 1))
			return false;
		*run = (struct pu_run){ .key = key,
					.sequence = queue->runs_made++,
					.chunk = record->chunk,
					.next = start,
					.file_offset = file_offset,
					.was_compressed = record->was_compressed };
		run->chunk->holders++;
	}
	run->end = start + record->size;
	queue->last_key = key;
	return true;
}

struct pu_run *pu_queue_first(struct pu_queue *queue)
{
	close_run(queue);
	return queue->heap.count ? queue->heap.items : nullptr;
}

/* The earlier of a run's children, or an index past the heap's end. */
static inline size_t first_child(const struct pu_queue *queue, size_t parent)
{
	const struct pu_run *runs = queue->heap.items;
	size_t child = 2 * parent + 1;

	return child + (child + 1 < queue->heap.count && precedes(&runs[child + 1], &runs[child]));
}

void pu_queue_update(struct pu_queue *queue)
{
	struct pu_run *runs = queue->heap.items, sinking = runs[0];
	size_t i = 0, child;

	if (sinking.next == sinking.end) {
		sinking.chunk->holders--;
		sinking = runs[--queue->heap.count];
	}
	while ((child = first_child(queue, i)) < queue->heap.count &&
	       precedes(&runs[child], &sinking)) {
		runs[i] = runs[child];
		i = child;
	}
	runs[i] = sinking;
}

uint64_t pu_queue_lead(const struct pu_queue *queue)
{
	const struct pu_run *runs = queue->heap.items;
	size_t second = first_child(queue, 0);

	if (second >= queue->heap.count)
		return UINT64_MAX;
	return runs[second].key - (runs[second].sequence < runs[0].sequence);
}

void pu_queue_free(struct pu_queue *queue)
{
	pu_array_free(&queue->heap);
}
