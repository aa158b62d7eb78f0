#include "binary/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MAX_LINKS = 40, LOCATE = O_PATH | O_CLOEXEC, READ = O_RDONLY | O_CLOEXEC | O_NONBLOCK };

/* A path being followed under a root. openat2() would do this, but only from Linux 5.6 on. */
struct walk {
	int root, at;
	unsigned depth, links;
	char *next;
	char rest[PATH_MAX];
};

static bool fail(int os_errno)
{
	errno = os_errno;
	return false;
}

static bool move_to(struct walk *walk, int fd, unsigned depth)
{
	if (fd < 0)
		return false;
	if (walk->at != walk->root)
		close(walk->at);
	walk->at = fd;
	walk->depth = depth;
	return true;
}

/* Puts a link's target before the rest of the path. */
static bool follow(struct walk *walk, const char *target, size_t length)
{
	size_t left = strlen(walk->next) + 1;

	if (++walk->links > MAX_LINKS)
		return fail(ELOOP);
	if (length + 1 + left > sizeof(walk->rest))
		return fail(ENAMETOOLONG);
	memmove(walk->rest + length + 1, walk->next, left);
	memcpy(walk->rest, target, length);
	walk->rest[length] = '/';
	walk->next = walk->rest;
	return walk->rest[0] != '/' || move_to(walk, walk->root, 0);
}

static bool step(struct walk *walk)
{
	char *name = walk->next;
	char target[PATH_MAX];
	ssize_t length;

	walk->next = strchrnul(name, '/');
	if (*walk->next)
		*walk->next++ = '\0';
	if (!*name || strcmp(name, ".") == 0)
		return true;
	if (strcmp(name, "..") == 0)
		return !walk->depth ||
		       move_to(walk, openat(walk->at, name, LOCATE), walk->depth - 1);
	length = readlinkat(walk->at, name, target, sizeof(target));
	if (length >= 0)
		return follow(walk, target, length);
	return errno == EINVAL &&
	       move_to(walk, openat(walk->at, name, LOCATE | O_NOFOLLOW), walk->depth + 1);
}

static int locate_under(const char *root, const char *path)
{
	struct walk walk;
	bool is_found = true;

	walk.at = walk.root = open(root, LOCATE | O_DIRECTORY);
	if (walk.root < 0)
		return -1;
	walk.depth = walk.links = 0;
	walk.next = memcpy(walk.rest, path, strlen(path) + 1);
	while (is_found && *walk.next)
		is_found = step(&walk);
	if (walk.at != walk.root)
		close(walk.root);
	if (is_found)
		return walk.at;
	close(walk.at);
	return -1;
}

/* The kernel's own file systems have "regular" files that block, or that are a device's memory. */
static bool is_regular(int fd, const struct stat *status)
{
	static const uint32_t kernel_types[] = { PROC_SUPER_MAGIC, SYSFS_MAGIC, DEBUGFS_MAGIC,
						 TRACEFS_MAGIC };
	struct statfs system;

	if (!S_ISREG(status->st_mode))
		return false;
	if (!status->st_blocks && fstatfs(fd, &system) == 0)
		for (size_t i = 0; i < PU_COUNT(kernel_types); i++)
			if ((uint32_t)system.f_type == kernel_types[i])
				return false;
	return true;
}

/* Opens the very file that was looked at, even if its path has since been pointed elsewhere. */
static bool open_located(struct pu_file *file, int located)
{
	char link[32];

	if (fstat(located, &file->status) != 0)
		return false;
	if (!is_regular(located, &file->status))
		return fail(ENODEV);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", located);
	file->fd = open(link, READ);
	return file->fd >= 0 || fail(errno == ENOENT ? ENOSYS : errno);
}

bool pu_file_open(struct pu_file *file, const char *root, const char *format, ...)
{
	size_t start = root ? (size_t)snprintf(file->path, sizeof(file->path), "%s/", root) : 0;
	va_list arguments;
	size_t length;
	int located;

	file->fd = -1;
	if (start >= sizeof(file->path))
		return fail(ENAMETOOLONG);
	va_start(arguments, format);
	length = vsnprintf(file->path + start, sizeof(file->path) - start, format, arguments);
	va_end(arguments);
	if (length >= sizeof(file->path) - start)
		return fail(ENAMETOOLONG);
	if (root && file->path[start] == '/')
		memmove(file->path + start, file->path + start + 1, length);
	located = root ? locate_under(root, file->path + start) : open(file->path, LOCATE);
	if (located < 0)
		return false;
	open_located(file, located);
	close(located);
	return file->fd >= 0;
}

bool pu_file_adopt(struct pu_file *file, int fd)
{
	char link[32];
	ssize_t length;

	file->fd = fd;
	if (fd < 0)
		return false;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	length = readlink(link, file->path, sizeof(file->path) - 1);
	file->path[PU_MAX(length, 0)] = '\0';
	if (fstat(fd, &file->status) != 0)
		pu_file_close(file);
	return file->fd >= 0;
}

void pu_file_close(struct pu_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	file->fd = -1;
}

const char *pu_file_error(int os_errno)
{
	if (os_errno == ENODEV)
		return "Not a regular file";
	return os_errno == ENOSYS ? "/proc is not mounted" : strerror(os_errno);
}

size_t pu_read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t count = pread(fd, (char *)buffer + done, size - done, offset + done);

		if (count > 0)
			done += count;
		else if (count == 0 || errno != EINTR)
			break;
	}
	return done;
}

size_t pu_read_system_file(char *buffer, size_t size, const char *format, ...)
{
	char path[128];
	va_list arguments;
	size_t length = 0;
	int fd;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	fd = open(path, READ);
	if (fd >= 0) {
		length = pu_read_at(fd, buffer, size - 1, 0);
		close(fd);
	}
	buffer[length] = '\0';
	return length;
}

size_t pu_read_process(int32_t pid, void *buffer, size_t size, uint64_t address)
{
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/mem", pid);
	fd = open(path, READ);
	if (fd < 0)
		return 0;
	size = pu_read_at(fd, buffer, size, address);
	close(fd);
	return size;
}

bool pu_file_is_in_shared_folder(const struct pu_file *file, size_t skipped)
{
	char folder[PATH_MAX];
	struct stat status;

	for (const char *slash = file->path + skipped; (slash = strchr(slash, '/')); slash++) {
		snprintf(folder, sizeof(folder), "%.*s", (int)(slash + 1 - file->path), file->path);
		if (stat(folder, &status) != 0 || status.st_mode & (S_IWGRP | S_IWOTH))
			return true;
	}
	return false;
}

const char *pu_path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
