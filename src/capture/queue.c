#include "capture/queue.h"

#include <string.h>

bool pu_queue_add(struct pu_queue *queue, const struct pu_queued *entry)
{
	if (!pu_array_push(&queue->entries, *entry))
		return false;
	/* A CPU that stalls while it writes a record delivers it late. Time must not go back. */
	queue->newest = PU_MAX(queue->newest, entry->record.time);
	queue->entries.items[queue->entries.count - 1].record.time = queue->newest;
	return true;
}

bool pu_queue_adopt(struct pu_queue *queue, const struct pu_record *record)
{
	if (pu_queue_add(queue, &(struct pu_queued){ .record = *record }))
		return true;
	free((void *)record->bytes);
	return false;
}

static void release_before(struct pu_queue *queue, size_t end)
{
	for (; queue->released < end; queue->released++) {
		const struct pu_queued *entry = &queue->entries.items[queue->released];

		if (entry->ring)
			pu_ring_release(entry->ring, entry->end);
		else
			free((void *)entry->record.bytes);
	}
	if (!end || end < queue->entries.count / 2)
		return;
	queue->entries.count -= end;
	memmove(queue->entries.items, queue->entries.items + end,
		queue->entries.count * sizeof(*queue->entries.items));
	queue->dropped += end;
	queue->lent -= end;
	queue->released = 0;
}

bool pu_queue_lend(struct pu_queue *queue, struct pu_window *window)
{
	size_t bytes = 0;

	while (queue->lent < queue->entries.count && bytes < queue->window_bytes &&
	       window->records.count < PU_WINDOW_RECORDS) {
		const struct pu_record *record = &queue->entries.items[queue->lent].record;

		if (record->bytes && !pu_array_push(&window->records, *record))
			return false;
		bytes += record->bytes ? record->size : 0;
		queue->lent++;
	}
	window->ticket = queue->dropped + queue->lent;
	if (window->records.count)
		queue->windows_out++;
	else if (!queue->windows_out)
		release_before(queue, queue->lent);
	return true;
}

void pu_queue_release(struct pu_queue *queue, const struct pu_window *window)
{
	release_before(queue, --queue->windows_out ? window->ticket - queue->dropped : queue->lent);
}

void pu_queue_free(struct pu_queue *queue)
{
	queue->lent = queue->entries.count;
	release_before(queue, queue->lent);
	pu_array_free(&queue->entries);
}
