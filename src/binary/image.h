/*
 * The bytes of a file, at one address for as long as the image lasts.
 *
 * A mapped file is the cheapest, and needs no descriptor. But one that is truncated raises SIGBUS,
 * and one that is overwritten changes under its reader. A mirror is safe from both: it is anonymous
 * memory, filled as parts are asked for.
 */
#pragma once

#include "binary/file.h"

#include <pthread.h>
#include <stdatomic.h>

enum pu_image_kind { PU_IMAGE_MAPPED, PU_IMAGE_MIRRORED, PU_IMAGE_ALLOCATED, PU_IMAGE_BORROWED };

struct pu_image {
	enum pu_image_kind kind;
	uint8_t *bytes; /* Writable unless borrowed, as elf_memory() asks. */
	size_t size;

	/* For a mirror: */
	pthread_mutex_t lock;
	atomic_bool *has_chunk;
	char *path; /* Tried while there is no descriptor. */
	int fd;
	struct stat status;
	bool is_known_by_head; /* Its first chunk has a build id, so it tells files apart. */
};

/* madvise() for the whole pages within a range, if that is large enough to be worth the call. */
void pu_advise_pages(void *start, size_t size, int advice);

/* The descriptor stays the caller's. On failure errno says why, and there is nothing to destroy. */
bool pu_image_init(struct pu_image *image, const struct pu_file *file, bool is_mirrored);
void pu_image_destroy(struct pu_image *image);

static inline bool pu_image_contains(const struct pu_image *image, uint64_t offset, uint64_t size)
{
	return offset <= image->size && size <= image->size - offset;
}

/* The bytes of a range, or NULL if it is out of bounds or can no longer be read. Any thread. */
const uint8_t *pu_image_range(struct pu_image *image, uint64_t offset, uint64_t size);

/* Copies a range without keeping it in a mirror. Any thread. */
bool pu_image_copy(struct pu_image *image, uint64_t offset, void *buffer, size_t size);

/* Makes a mirror read from `fd`, which it takes over, or with -1 from its path. Any thread. */
void pu_image_hold(struct pu_image *image, int fd);

/* Whether a descriptor, or with -1 the one that is held, leads to a mirror's bytes. Any thread. */
bool pu_image_is_current(struct pu_image *image, int fd);
