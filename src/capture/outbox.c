#include "capture/outbox.h"

#include <string.h>

bool pu_outbox_add(struct pu_outbox *outbox, const struct pu_outgoing *entry)
{
	if (!pu_array_push(&outbox->entries, *entry))
		return false;
	/* A CPU that stalls while it writes a record delivers it late. Time must not go back. */
	outbox->newest = PU_MAX(outbox->newest, entry->record.time);
	outbox->entries.items[outbox->entries.count - 1].record.time = outbox->newest;
	return true;
}

bool pu_outbox_adopt(struct pu_outbox *outbox, const struct pu_record *record)
{
	if (pu_outbox_add(outbox, &(struct pu_outgoing){ .record = *record }))
		return true;
	free((void *)record->bytes);
	return false;
}

static void release_before(struct pu_outbox *outbox, size_t end)
{
	for (; outbox->released < end; outbox->released++) {
		const struct pu_outgoing *entry = &outbox->entries.items[outbox->released];

		if (entry->ring)
			pu_ring_release(entry->ring, entry->end);
		else
			free((void *)entry->record.bytes);
	}
	if (!end || end < outbox->entries.count / 2)
		return;
	outbox->entries.count -= end;
	memmove(outbox->entries.items, outbox->entries.items + end,
		outbox->entries.count * sizeof(*outbox->entries.items));
	outbox->dropped += end;
	outbox->lent -= end;
	outbox->released = 0;
}

bool pu_outbox_lend(struct pu_outbox *outbox, struct pu_window *window)
{
	size_t bytes = 0;

	while (outbox->lent < outbox->entries.count && bytes < outbox->window_bytes &&
	       window->records.count < PU_WINDOW_RECORDS) {
		const struct pu_record *record = &outbox->entries.items[outbox->lent].record;

		if (record->bytes && !pu_array_push(&window->records, *record))
			return false;
		bytes += record->bytes ? record->size : 0;
		outbox->lent++;
	}
	window->ticket = outbox->dropped + outbox->lent;
	if (window->records.count)
		outbox->windows_out++;
	else if (!outbox->windows_out)
		release_before(outbox, outbox->lent);
	return true;
}

void pu_outbox_release(struct pu_outbox *outbox, const struct pu_window *window)
{
	release_before(outbox,
		       --outbox->windows_out ? window->ticket - outbox->dropped : outbox->lent);
}

void pu_outbox_free(struct pu_outbox *outbox)
{
	outbox->lent = outbox->entries.count;
	release_before(outbox, outbox->lent);
	pu_array_free(&outbox->entries);
}
