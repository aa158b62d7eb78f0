#include "binary/image.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A run is read under the lock, so it is short enough not to keep other threads waiting. */
enum { CHUNK_SIZE = 4 << 10, MAX_RUN_CHUNKS = 128 };
enum { MIN_ADVISED_SIZE = 2 << 20 };

void pu_advise_pages(void *start, size_t size, int advice)
{
	uintptr_t mask = sysconf(_SC_PAGESIZE) - 1;
	uintptr_t skipped = -(uintptr_t)start & mask;

	if (size >= MIN_ADVISED_SIZE)
		madvise((char *)start + skipped, (size - skipped) & ~mask, advice);
}

bool pu_image_init(struct pu_image *image, const struct pu_file *file, bool is_mirrored)
{
	size_t size = file->status.st_size;
	void *bytes;

	if (!size || (off_t)size != file->status.st_size) {
		errno = size ? EFBIG : ENOEXEC;
		return false;
	}
	bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_NORESERVE | (is_mirrored ? MAP_ANONYMOUS : 0),
		     is_mirrored ? -1 : file->fd, 0);
	if (bytes == MAP_FAILED)
		return false;
	*image = (struct pu_image){ .kind = PU_IMAGE_MAPPED, .bytes = bytes, .size = size };
	if (!is_mirrored)
		return true;
	/* Most of a mirror is never filled, and a huge page would make it all take memory. */
	madvise(bytes, size, MADV_NOHUGEPAGE);
	image->kind = PU_IMAGE_MIRRORED;
	image->fd = -1;
	image->status = file->status;
	image->path = strdup(file->path);
	image->has_chunk = calloc(size / CHUNK_SIZE + 1, sizeof(*image->has_chunk));
	if (image->path && image->has_chunk)
		return true;
	pu_image_destroy(image);
	errno = ENOMEM;
	return false;
}

void pu_image_destroy(struct pu_image *image)
{
	pu_image_hold(image, -1);
	if (image->kind == PU_IMAGE_ALLOCATED)
		free(image->bytes);
	else if (image->kind != PU_IMAGE_BORROWED)
		munmap(image->bytes, image->size);
	free(image->path);
	free(image->has_chunk);
}

static bool has_same_head(const struct pu_image *image, int fd)
{
	size_t size = PU_MIN(image->size, CHUNK_SIZE);
	uint8_t head[CHUNK_SIZE];

	return pu_read_at(fd, head, size, 0) == size && memcmp(head, image->bytes, size) == 0;
}

static bool is_same_file(const struct pu_image *image, int fd)
{
	struct stat now;

	if (fstat(fd, &now) != 0 || now.st_size != image->status.st_size)
		return false;
	if (now.st_ino == image->status.st_ino &&
	    pu_nanoseconds(now.st_mtim) == pu_nanoseconds(image->status.st_mtim))
		return true;
	return image->is_known_by_head && has_same_head(image, fd);
}

/* The file is checked after the read, so that a change in the middle of it is seen too. */
static bool read_from(const struct pu_image *image, int fd, uint64_t offset, void *buffer,
		      size_t size)
{
	return pu_read_at(fd, buffer, size, offset) == size && is_same_file(image, fd);
}

static bool read_locked(const struct pu_image *image, uint64_t offset, void *buffer, size_t size)
{
	struct pu_file file;
	bool is_read;

	if (image->fd >= 0)
		return read_from(image, image->fd, offset, buffer, size);
	is_read = pu_file_open(&file, nullptr, "%s", image->path) &&
		  read_from(image, file.fd, offset, buffer, size);
	pu_file_close(&file);
	return is_read;
}

/* Fills the chunk `first`, and some of the absent ones between it and `end`. */
static bool fill_run(struct pu_image *image, size_t first, size_t end)
{
	size_t offset = first * CHUNK_SIZE;
	size_t count = 0;
	bool is_read;

	pthread_mutex_lock(&image->lock);
	while (count < MAX_RUN_CHUNKS && first + count < end && !image->has_chunk[first + count])
		count++;
	is_read = !count || read_locked(image, offset, image->bytes + offset,
					PU_MIN(count * CHUNK_SIZE, image->size - offset));
	for (size_t i = 0; is_read && i < count; i++)
		image->has_chunk[first + i] = true;
	pthread_mutex_unlock(&image->lock);
	return is_read;
}

const uint8_t *pu_image_range(struct pu_image *image, uint64_t offset, uint64_t size)
{
	if (!pu_image_contains(image, offset, size))
		return nullptr;
	if (image->kind == PU_IMAGE_MIRRORED) {
		size_t end = (offset + size + CHUNK_SIZE - 1) / CHUNK_SIZE;

		for (size_t chunk = offset / CHUNK_SIZE; chunk < end; chunk++)
			if (!image->has_chunk[chunk] && !fill_run(image, chunk, end))
				return nullptr;
	}
	return image->bytes + offset;
}

bool pu_image_copy(struct pu_image *image, uint64_t offset, void *buffer, size_t size)
{
	bool is_read;

	if (!pu_image_contains(image, offset, size))
		return false;
	if (image->kind != PU_IMAGE_MIRRORED) {
		memcpy(buffer, image->bytes + offset, size);
		return true;
	}
	pthread_mutex_lock(&image->lock);
	is_read = read_locked(image, offset, buffer, size);
	pthread_mutex_unlock(&image->lock);
	return is_read;
}

void pu_image_hold(struct pu_image *image, int fd)
{
	int unwanted = fd;

	if (image->kind == PU_IMAGE_MIRRORED) {
		pthread_mutex_lock(&image->lock);
		unwanted = image->fd;
		image->fd = fd;
		pthread_mutex_unlock(&image->lock);
	}
	if (unwanted >= 0)
		close(unwanted);
}

bool pu_image_is_current(struct pu_image *image, int fd)
{
	bool is_current;

	pthread_mutex_lock(&image->lock);
	is_current = is_same_file(image, fd >= 0 ? fd : image->fd);
	pthread_mutex_unlock(&image->lock);
	return is_current;
}
