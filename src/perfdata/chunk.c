#include "perfdata/chunk.h"

#include "base/error.h"
#include "perfdata/file.h"
#include "perfdata/format.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* Sizes are powers of two, and at least the largest page size, as they give offsets for mmap(). */
enum {
	MIN_CHUNK_SIZE = 256 << 10,
	MAX_CHUNK_SIZE = 2 << 20,
	MAX_BUFFER_SIZE = 1 << 20, /* Small, so that it is still in the CPU's cache when unwound. */
	MAPPED_BUDGET = 32 << 20,
	BUFFERED_BUDGET = 64 << 20,
};

void pu_chunks_init(struct pu_chunks *chunks, size_t feed_count)
{
	*chunks = (struct pu_chunks){ .chunk_size = MAX_CHUNK_SIZE, .spill_fd = -1 };
	/* A feed has about three chunks in use. */
	while (chunks->chunk_size > MIN_CHUNK_SIZE &&
	       4 * feed_count > MAPPED_BUDGET / chunks->chunk_size)
		chunks->chunk_size /= 2;
}

static void free_chunks(struct pu_chunk *chunk)
{
	while (chunk) {
		struct pu_chunk *next = LIST_NEXT(chunk, link);

		if (chunk->fd < 0)
			free(chunk->bytes);
		else if (chunk->bytes)
			munmap(chunk->bytes, chunk->size);
		free(chunk);
		chunk = next;
	}
}

void pu_chunks_destroy(struct pu_chunks *chunks)
{
	free_chunks(LIST_FIRST(&chunks->resident));
	free_chunks(LIST_FIRST(&chunks->evicted));
	free_chunks(LIST_FIRST(&chunks->spare));
	if (chunks->spill_fd >= 0)
		close(chunks->spill_fd);
}

static enum pu_status load(struct pu_chunks *chunks, struct pu_chunk *chunk, struct pu_error *error)
{
	void *bytes =
		mmap(nullptr, chunk->size, PROT_READ, MAP_PRIVATE, chunk->fd, chunk->file_offset);

	if (bytes == MAP_FAILED)
		return pu_fail_errno(error, "cannot map the recording");
	chunk->bytes = bytes;
	chunks->mapped_size += chunk->size;
	LIST_REMOVE(chunk, link);
	LIST_INSERT_HEAD(&chunks->resident, chunk, link);
	return PU_OK;
}

enum pu_status pu_chunks_map(struct pu_chunks *chunks, int fd, uint64_t position, uint64_t end,
			     struct pu_chunk **chunk, struct pu_error *error)
{
	uint64_t start = position - position % chunks->chunk_size;
	struct pu_chunk *made = malloc(sizeof(*made));

	if (!made)
		return pu_fail_nomem(error);
	*made = (struct pu_chunk){
		.size = PU_MIN(end - start, chunks->chunk_size + PU_MAX_RECORD_SIZE),
		.fd = fd,
		.file_offset = start,
		.is_filling = true,
	};
	LIST_INSERT_HEAD(&chunks->evicted, made, link);
	*chunk = made;
	return load(chunks, made, error);
}

enum pu_status pu_chunks_allocate(struct pu_chunks *chunks, struct pu_chunk **chunk,
				  struct pu_error *error)
{
	size_t size = PU_MIN(chunks->chunk_size, MAX_BUFFER_SIZE);
	struct pu_chunk *made = LIST_FIRST(&chunks->spare);

	if (made) {
		LIST_REMOVE(made, link);
	} else {
		made = malloc(sizeof(*made));
		if (!made)
			return pu_fail_nomem(error);
		*made = (struct pu_chunk){ .bytes = malloc(size), .size = size, .fd = -1 };
		if (!made->bytes) {
			free(made);
			return pu_fail_nomem(error);
		}
	}
	made->is_filling = true;
	chunks->buffered_size += size;
	LIST_INSERT_HEAD(&chunks->resident, made, link);
	*chunk = made;
	return PU_OK;
}

enum pu_status pu_chunks_lend(struct pu_chunks *chunks, struct pu_chunk *chunk, uint64_t window,
			      struct pu_error *error)
{
	chunk->last_window = window;
	return chunk->bytes ? PU_OK : load(chunks, chunk, error);
}

static void unmap(struct pu_chunks *chunks, struct pu_chunk *chunk)
{
	munmap(chunk->bytes, chunk->size);
	chunks->mapped_size -= chunk->size;
}

static void discard(struct pu_chunks *chunks, struct pu_chunk *chunk)
{
	LIST_REMOVE(chunk, link);
	if (chunk->fd < 0) {
		chunks->buffered_size -= chunk->size;
		LIST_INSERT_HEAD(&chunks->spare, chunk, link);
		return;
	}
	unmap(chunks, chunk);
	if (chunk->fd == chunks->spill_fd)
		fallocate(chunk->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, chunk->file_offset,
			  chunk->size);
	free(chunk);
}

static enum pu_status spill(struct pu_chunks *chunks, struct pu_chunk *chunk,
			    struct pu_error *error)
{
	enum pu_status status = PU_OK;

	if (chunks->spill_fd < 0)
		status = pu_temporary_open(&chunks->spill_fd, error);
	if (!status)
		status = pu_temporary_append(chunks->spill_fd, chunk->bytes, chunk->size, error);
	if (status)
		return status;
	free(chunk->bytes);
	chunks->buffered_size -= chunk->size;
	chunk->fd = chunks->spill_fd;
	chunk->file_offset = chunks->spill_size;
	chunks->spill_size += chunk->size;
	return PU_OK;
}

static enum pu_status evict(struct pu_chunks *chunks, struct pu_chunk *chunk,
			    struct pu_error *error)
{
	if (chunk->fd < 0) {
		enum pu_status status = spill(chunks, chunk, error);

		if (status)
			return status;
	} else {
		unmap(chunks, chunk);
	}
	chunk->bytes = nullptr;
	LIST_REMOVE(chunk, link);
	LIST_INSERT_HEAD(&chunks->evicted, chunk, link);
	return PU_OK;
}

static bool is_idle(const struct pu_chunks *chunks, const struct pu_chunk *chunk)
{
	return !chunk->is_filling && chunk->last_window <= chunks->windows_returned;
}

static bool is_over_budget(const struct pu_chunks *chunks, const struct pu_chunk *chunk)
{
	return chunk->fd < 0 ? chunks->buffered_size > BUFFERED_BUDGET :
			       chunks->mapped_size > MAPPED_BUDGET;
}

enum pu_status pu_chunks_trim(struct pu_chunks *chunks, struct pu_error *error)
{
	enum pu_status status = PU_OK;
	struct pu_chunk *chunk, *next;

	for (chunk = LIST_FIRST(&chunks->resident); chunk; chunk = next) {
		next = LIST_NEXT(chunk, link);
		if (is_idle(chunks, chunk) && !chunk->holders)
			discard(chunks, chunk);
	}
	/* The newest come first, and their turn is furthest away. */
	for (chunk = LIST_FIRST(&chunks->resident); chunk && !status; chunk = next) {
		next = LIST_NEXT(chunk, link);
		if (is_idle(chunks, chunk) && is_over_budget(chunks, chunk))
			status = evict(chunks, chunk, error);
	}
	return status;
}
