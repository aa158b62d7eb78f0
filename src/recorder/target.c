#include "recorder/target.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *with_suffix(const char *path, const char *suffix)
{
	char *joined;

	return asprintf(&joined, "%s.%s", path, suffix) < 0 ? nullptr : joined;
}

static enum pu_status create(struct target *target, struct pu_error *error)
{
	char *path = with_suffix(target->path, "XXXXXX");
	enum pu_status status;

	target->fd = path ? mkostemp(path, O_CLOEXEC) : -1;
	if (target->fd < 0) {
		status = pu_fail_errno(error, "cannot create %s", target->name);
		free(path);
		return status;
	}
	target->temporary_path = path;
	clock_gettime(CLOCK_REALTIME, &target->begun_at);
	return PU_OK;
}

static enum pu_status open_stream(struct target *target, const char *path, struct pu_error *error)
{
	target->is_stream = true;
	target->fd = path ? open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY) :
			    fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	if (target->fd < 0)
		return pu_fail_errno(error, "cannot write to %s", target->name);
	if (isatty(target->fd))
		return pu_fail(error, PU_ERR_INVALID,
			       "a recording is not for a terminal: give -o FILE");
	return PU_OK;
}

enum pu_status target_open(struct target *target, const char *path, struct pu_error *error)
{
	struct stat old;
	bool exists = stat(path, &old) == 0;

	*target = (struct target){ .fd = -1, .name = path };
	if (strcmp(path, "-") == 0) {
		target->name = "standard output";
		return open_stream(target, nullptr, error);
	}
	if (exists && !S_ISREG(old.st_mode))
		return open_stream(target, path, error);
	/* A symbolic link stays, unless it dangles or the kernel refuses to follow it. */
	target->path = exists ? realpath(path, nullptr) : strdup(path);
	if (!target->path)
		return pu_fail_errno(error, "cannot create %s", path);
	return create(target, error);
}

bool target_is_stdout(const struct target *target)
{
	struct stat ours, theirs;

	return fstat(target->fd, &ours) == 0 && fstat(STDOUT_FILENO, &theirs) == 0 &&
	       !S_ISCHR(ours.st_mode) && ours.st_dev == theirs.st_dev &&
	       ours.st_ino == theirs.st_ino;
}

static void *close_file(void *fd)
{
	close((intptr_t)fd);
	return nullptr;
}

/* To free a file of gigabytes takes longer than the rings can wait, so a thread does it. */
static int replace(const char *from, const char *to)
{
	intptr_t replaced = open(to, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	int result = rename(from, to), cause = errno;
	pthread_t thread;

	if (replaced >= 0 && pthread_create(&thread, nullptr, close_file, (void *)replaced) == 0)
		pthread_detach(thread);
	else if (replaced >= 0)
		close(replaced);
	errno = cause;
	return result;
}

static enum pu_status set_aside(const struct target *target, const char *suffix,
				struct pu_error *error)
{
	char *path = with_suffix(target->path, suffix);
	enum pu_status status = PU_OK;

	if (!path || replace(target->path, path))
		status = pu_fail_errno(error, "cannot rename %s to %s.%s", target->name,
				       target->name, suffix);
	free(path);
	return status;
}

enum pu_status target_publish(struct target *target, struct pu_error *error)
{
	enum pu_status status = PU_OK;
	struct stat old;

	if (target->is_stream)
		return PU_OK;
	if (lstat(target->path, &old) == 0 && old.st_size)
		status = set_aside(target, "old", error);
	if (status)
		return status;
	if (rename(target->temporary_path, target->path))
		return pu_fail_errno(error, "cannot create %s", target->name);
	free(target->temporary_path);
	target->temporary_path = nullptr;
	return PU_OK;
}

enum pu_status target_close(struct target *target, struct pu_error *error)
{
	int fd = target->fd;

	target->fd = -1;
	return close(fd) ? pu_fail_errno(error, "cannot write to %s", target->name) : PU_OK;
}

/* The form of `perf record --switch-output`, but in UTC, so that the names always sort by age. */
enum pu_status target_retire(struct target *target, struct pu_error *error)
{
	char stamp[48];
	struct tm utc;
	size_t length = strftime(stamp, sizeof(stamp), "%Y%m%d%H%M%S",
				 gmtime_r(&target->begun_at.tv_sec, &utc));

	snprintf(stamp + length, sizeof(stamp) - length, "%02d",
		 (int)(target->begun_at.tv_nsec / 10000000));
	return set_aside(target, stamp, error);
}

enum pu_status target_reopen(struct target *target, struct pu_error *error)
{
	enum pu_status status = create(target, error);

	return status ? status : target_publish(target, error);
}

void target_free(struct target *target)
{
	if (target->fd >= 0)
		close(target->fd);
	if (target->temporary_path)
		unlink(target->temporary_path);
	free(target->temporary_path);
	free(target->path);
}
