/* One of the kernel's ring buffers. Records are read in place, and stay until they are released. */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

struct pu_ring {
	int fd; /* The event that owns the buffer. Others write to it. */
	int32_t cpu;
	struct perf_event_mmap_page *control; /* NULL while not mapped. */
	const uint8_t *data;
	size_t size;
	uint64_t position;	     /* Of the first byte not yet read. It only grows. */
	uint64_t newest;	     /* The time of the last record read. */
	uint64_t lost;		     /* What its LOST records add up to. */
	uint64_t tail, tail_at_look; /* Released by now, and by the last pu_ring_look(). */
	/* It may have been full after its last record, with no room to tell of a loss. */
	bool may_hide_loss;
	/* The record that wraps. No second one can be written while it is held. */
	_Alignas(uint64_t) uint8_t joined[UINT16_MAX];
};

/* `size` is a power of two, and at least a page. Returns false with errno set. */
bool pu_ring_map(struct pu_ring *ring, size_t size);
void pu_ring_unmap(struct pu_ring *ring);

/* Returns the head: the position up to which the kernel has written whole records. */
uint64_t pu_ring_look(struct pu_ring *ring);

/* Steps over the record at `position`, which must be before the head, and returns it. */
const struct perf_event_header *pu_ring_next(struct pu_ring *ring);

/* Lets the kernel overwrite all before `position`. */
void pu_ring_release(struct pu_ring *ring, uint64_t position);
