#include "binary/store.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK_SIZE = 256 << 10, TEMPORARY_NAME_SIZE = 32 };
static constexpr uint64_t MAX_FILE_SIZE = 16ULL << 30;

/* Where a file goes. */
struct place {
	int folder;
	const char *name;
	char temporary[TEMPORARY_NAME_SIZE];
	char path[PATH_MAX]; /* For messages. */
};

static int enter(int folder, const char *name, int flags)
{
	int entered = -1;

	if (mkdirat(folder, name, 0777) == 0 || errno == EEXIST)
		entered = openat(folder, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);
	if (folder != AT_FDCWD)
		close(folder);
	return entered;
}

/* Makes the folders on the way. Links are not followed, and ".." stops at the root. */
static enum pu_status open_place(struct place *place, const char *root, const char *path,
				 struct pu_error *error)
{
	char folders[PATH_MAX];
	char *rest = folders;
	int depth = 0;

	place->folder = -1;
	place->name = pu_path_name(path);
	snprintf(place->temporary, sizeof(place->temporary), ".perfunwind-%d", gettid());
	errno = ENAMETOOLONG;
	if ((size_t)snprintf(place->path, PATH_MAX, "%s/%s", root, path + (*path == '/')) <
	    PATH_MAX)
		place->folder = enter(AT_FDCWD, root, 0);
	snprintf(folders, sizeof(folders), "%.*s", (int)(place->name - path), path);
	while (rest && place->folder >= 0) {
		const char *name = strsep(&rest, "/");
		int step = strcmp(name, "..") == 0 ? -1 : *name && strcmp(name, ".") != 0;

		if (step && depth + step >= 0) {
			depth += step;
			place->folder = enter(place->folder, name, O_NOFOLLOW);
		}
	}
	if (place->folder < 0)
		return pu_fail_errno(error, "cannot write %s", place->path);
	unlinkat(place->folder, place->temporary, 0);
	return PU_OK;
}

/* Gives the temporary file its name if all went well, and otherwise removes it. */
static enum pu_status commit(const struct place *place, enum pu_status status,
			     struct pu_error *error)
{
	if (status == PU_OK &&
	    renameat(place->folder, place->temporary, place->folder, place->name) != 0)
		status = pu_fail_errno(error, "cannot write %s", place->path);
	if (status != PU_OK)
		unlinkat(place->folder, place->temporary, 0);
	return status;
}

/* Yields the size of the block at an offset, which is 0 at the end. */
static enum pu_status read_block(const struct pu_contents *contents, uint64_t offset,
				 uint8_t *block, size_t *size, struct pu_error *error)
{
	*size = PU_MIN(contents->size - offset, BLOCK_SIZE);
	if (!contents->elf) {
		errno = 0;
		*size = pu_read_at(contents->fd, block, *size, offset);
		if (errno && errno != EINTR)
			return pu_fail_errno(error, "cannot read %s", contents->name);
	} else if (*size && !pu_image_copy(&contents->elf->image, offset, block, *size)) {
		return pu_fail(error, PU_ERR_IO, "%s changed before it could be copied",
			       contents->name);
	}
	return PU_OK;
}

/* Zeros are left as a hole, so that a sparse file cannot fill the disk. */
static bool write_block(int fd, uint64_t offset, const uint8_t *block, size_t size)
{
	if (!block[0] && memcmp(block, block + 1, size - 1) == 0)
		return ftruncate(fd, offset + size) == 0;
	for (size_t done = 0; done < size;) {
		ssize_t count = pwrite(fd, block + done, size - done, offset + done);

		if (count < 0 && errno != EINTR)
			return false;
		done += PU_MAX(count, 0);
	}
	return true;
}

static enum pu_status write_copy(const struct place *place, const struct pu_contents *contents,
				 uint8_t *block, struct pu_error *error)
{
	int fd = openat(place->folder, place->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			0600);
	enum pu_status status;
	uint64_t offset = 0;
	size_t size;

	if (fd < 0)
		return pu_fail_errno(error, "cannot write %s", place->path);
	while ((status = read_block(contents, offset, block, &size, error)) == PU_OK && size &&
	       write_block(fd, offset, block, size))
		offset += size;
	if ((close(fd) != 0 || size) && status == PU_OK)
		status = pu_fail_errno(error, "cannot write %s", place->path);
	return commit(place, status, error);
}

static enum pu_status compare(const struct place *place, const struct pu_contents *contents,
			      uint8_t *blocks, struct pu_error *error)
{
	enum pu_status status = PU_OK;
	struct pu_file old;
	bool is_same = pu_file_open(&old, nullptr, "%s", place->path);
	size_t size = 1;

	for (uint64_t offset = 0; is_same && size && status == PU_OK; offset += size) {
		status = read_block(contents, offset, blocks, &size, error);
		is_same = pu_read_at(old.fd, blocks + BLOCK_SIZE, BLOCK_SIZE, offset) == size &&
			  memcmp(blocks, blocks + BLOCK_SIZE, size) == 0;
	}
	pu_file_close(&old);
	if (status != PU_OK || is_same)
		return status;
	return pu_fail(error, PU_ERR_IO, "%s is already there, with other contents", place->path);
}

static enum pu_status put(const struct pu_store *store, const char *path,
			  const struct pu_contents *contents, struct pu_error *error)
{
	struct place place;
	enum pu_status status = open_place(&place, store->root, path, error);
	uint8_t *blocks;
	struct stat old;

	if (status != PU_OK)
		return status;
	blocks = malloc(2 * BLOCK_SIZE);
	if (!blocks)
		status = pu_fail_nomem(error);
	else if (store->replaces || fstatat(place.folder, place.name, &old, AT_SYMLINK_NOFOLLOW))
		status = write_copy(&place, contents, blocks, error);
	else
		status = compare(&place, contents, blocks, error);
	free(blocks);
	close(place.folder);
	return status;
}

enum pu_status pu_store_put(const struct pu_store *store, const struct pu_contents *contents,
			    struct pu_error *error, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	if (contents->elf && contents->size > MAX_FILE_SIZE)
		return pu_fail(error, PU_ERR_UNSUPPORTED, "%s is too large to copy",
			       contents->name);
	/* A path that is cut short here is too long for open_place() as well. */
	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	return put(store, path, contents, error);
}

static enum pu_status put_link(const struct pu_store *store, const char *path, const char *target,
			       struct pu_error *error)
{
	struct place place;
	enum pu_status status = open_place(&place, store->root, path, error);

	if (status != PU_OK)
		return status;
	if (symlinkat(target, place.folder, place.temporary) != 0)
		status = pu_fail_errno(error, "cannot write %s", place.path);
	status = commit(&place, status, error);
	close(place.folder);
	return status;
}

enum pu_status pu_store_put_cached(const struct pu_store *store, const char *cache,
				   const char *path, const struct pu_build_id *id, const char *name,
				   const struct pu_contents *contents, struct pu_error *error)
{
	char hex[PU_BUILD_ID_HEX_SIZE], link[PATH_MAX], target[PATH_MAX];
	enum pu_status status;

	pu_build_id_hex(id, hex);
	path += *path == '/';
	status = pu_store_put(store, contents, error, "%s/%s/%s/%s", cache, path, hex, name);
	if (status != PU_OK)
		return status;
	snprintf(link, sizeof(link), "%s/.build-id/%.2s/%s", cache, hex, hex + 2);
	snprintf(target, sizeof(target), "../../%s/%s", path, hex);
	return put_link(store, link, target, error);
}
