/*
 * The memory in which records lie: pieces of a file that are mapped, and buffers for what comes
 * from a pipe or a decompressor. While records wait for their turn, a chunk can be evicted and
 * mapped again, so that memory is bounded however far they are out of order. A buffer goes to a
 * temporary file for that.
 */
#pragma once

#include "base/array.h"
#include "perfunwind.h"

#include <sys/queue.h>

struct pu_chunk {
	uint8_t *bytes; /* NULL while evicted. */
	size_t size;
	int fd; /* -1 for a buffer. */
	uint64_t file_offset;
	bool is_filling;      /* A feed is using `bytes`. */
	size_t holders;	      /* Of records that are yet to be lent. */
	uint64_t last_window; /* The last to be lent any of its records. */
	LIST_ENTRY(pu_chunk) link;
};

struct pu_chunks {
	LIST_HEAD(, pu_chunk) resident, evicted, spare;
	size_t mapped_size, buffered_size; /* Of those resident. */
	size_t chunk_size;
	uint64_t windows_returned;
	int spill_fd; /* -1 until needed. */
	uint64_t spill_size;
};

/* `feed_count` is how many files are read at once. */
void pu_chunks_init(struct pu_chunks *chunks, size_t feed_count);
void pu_chunks_destroy(struct pu_chunks *chunks);

/* Both make a chunk that `is_filling`. This one has any record that starts at `position`. */
enum pu_status pu_chunks_map(struct pu_chunks *chunks, int fd, uint64_t position, uint64_t end,
			     struct pu_chunk **chunk, struct pu_error *error);
enum pu_status pu_chunks_allocate(struct pu_chunks *chunks, struct pu_chunk **chunk,
				  struct pu_error *error);

/* Keeps the chunk in memory until the window, which counts from 1, has been returned. */
enum pu_status pu_chunks_lend(struct pu_chunks *chunks, struct pu_chunk *chunk, uint64_t window,
			      struct pu_error *error);

/* Frees the chunks that are done with, and evicts others if too many are in memory. */
enum pu_status pu_chunks_trim(struct pu_chunks *chunks, struct pu_error *error);
