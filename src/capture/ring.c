#include "capture/ring.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool pu_ring_map(struct pu_ring *ring, size_t size)
{
	size_t page = getpagesize();
	void *memory = mmap(nullptr, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);

	if (memory == MAP_FAILED)
		return false;
	ring->control = memory;
	ring->data = (const uint8_t *)memory + page;
	ring->size = size;
	return true;
}

void pu_ring_unmap(struct pu_ring *ring)
{
	if (ring->control)
		munmap(ring->control, getpagesize() + ring->size);
	ring->control = nullptr;
}

/*
 * A 32-bit kernel counts in 32 bits, and stores the halves apart. The low half is always right, and
 * the head is never more than a ring ahead.
 */
static uint64_t read_head(const struct pu_ring *ring)
{
	uint32_t head = atomic_load_explicit((_Atomic __u64 *)&ring->control->data_head,
					     memory_order_acquire);

	return ring->position + (uint32_t)(head - ring->position);
}

uint64_t pu_ring_look(struct pu_ring *ring)
{
	uint64_t head = read_head(ring);

	/* While it is at most half full, any record fits. */
	if (head > ring->position)
		ring->may_hide_loss = head - ring->tail_at_look > ring->size / 2;
	ring->tail_at_look = ring->tail;
	return head;
}

const struct perf_event_header *pu_ring_next(struct pu_ring *ring)
{
	size_t offset = ring->position & (ring->size - 1), room = ring->size - offset;
	/* The kernel aligns records to 8 bytes, so a header never wraps. */
	const struct perf_event_header *header = (const void *)(ring->data + offset);

	ring->position += header->size;
	if (header->size <= room)
		return header;
	memcpy(ring->joined, header, room);
	memcpy(ring->joined + room, ring->data, header->size - room);
	return (const void *)ring->joined;
}

void pu_ring_release(struct pu_ring *ring, uint64_t position)
{
	ring->tail = position;
	atomic_store_explicit((_Atomic __u64 *)&ring->control->data_tail, position,
			      memory_order_release);
}
