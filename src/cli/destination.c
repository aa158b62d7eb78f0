#include "cli/destination.h"

#include "base/error.h"
#include "cli/signals.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A recording that is a directory is made of the files `data` and `data.N`. */
static bool is_part_of(const struct stat *file, const char *directory_path)
{
	DIR *directory = opendir(directory_path);
	const struct dirent *entry;
	bool found = false;
	struct stat part;

	if (!directory)
		return false;
	while (!found && (entry = readdir(directory)))
		found = strncmp(entry->d_name, "data", strlen("data")) == 0 &&
			fstatat(dirfd(directory), entry->d_name, &part, 0) == 0 &&
			is_same_file(file, &part);
	closedir(directory);
	return found;
}

static bool is_input(const struct stat *file, const char *input_path)
{
	struct stat input;

	if (!S_ISREG(file->st_mode) ||
	    (strcmp(input_path, "-") ? stat(input_path, &input) : fstat(STDIN_FILENO, &input)))
		return false;
	return S_ISDIR(input.st_mode) ? is_part_of(file, input_path) : is_same_file(file, &input);
}

static mode_t current_umask()
{
	mode_t mask = umask(0077);

	umask(mask);
	return mask;
}

/* `old` is the file that will be replaced, or NULL. A link to it stays a link. */
static enum pu_status open_temporary(struct destination *destination, const struct stat *old,
				     mode_t mode, struct pu_error *error)
{
	const char *name = destination->name;
	char *path, *temporary_path;

	destination->path = path = old ? realpath(name, nullptr) : strdup(name);
	if (!path || (old && access(path, W_OK)) ||
	    asprintf(&temporary_path, "%.*s.perfunwind-XXXXXX", (int)(basename(path) - path),
		     path) < 0)
		return pu_fail_errno(error, "cannot write to %s", name);
	destination->fd = mkostemp(temporary_path, O_CLOEXEC);
	if (destination->fd < 0) {
		enum pu_status status = pu_fail_errno(error, "cannot create %s", name);

		free(temporary_path);
		return status;
	}
	destination->temporary_path = temporary_path;
	signals_remove_on_exit(temporary_path);
	/* If these are refused, the file stays ours and private. */
	if (old)
		(void)!fchown(destination->fd, old->st_uid, old->st_gid);
	fchmod(destination->fd, mode & (old ? old->st_mode : ~current_umask()));
	return PU_OK;
}

static enum pu_status open_directly(struct destination *destination, bool is_stdout,
				    struct pu_error *error)
{
	destination->fd = is_stdout ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) :
				      open(destination->name, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	return destination->fd < 0 ? pu_fail_errno(error, "cannot write to %s", destination->name) :
				     PU_OK;
}

enum pu_status destination_open(struct destination *destination, const char *path,
				const char *input_path, mode_t mode, struct pu_error *error)
{
	bool is_stdout = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
	struct stat old;
	bool exists = (is_stdout ? fstat(STDOUT_FILENO, &old) : stat(path, &old)) == 0;
	enum pu_status status;

	*destination =
		(struct destination){ .fd = -1, .name = is_stdout ? "standard output" : path };
	if (!exists && errno != ENOENT)
		return pu_fail_errno(error, "cannot write to %s", destination->name);
	if (exists && is_input(&old, input_path))
		return pu_fail(error, PU_ERR_INVALID, "%s is the input; choose another output",
			       destination->name);
	if (is_stdout || (exists && !S_ISREG(old.st_mode)))
		return open_directly(destination, is_stdout, error);
	status = open_temporary(destination, exists ? &old : nullptr, mode, error);
	if (status != PU_OK)
		destination_abandon(destination);
	return status;
}

static void release(struct destination *destination, bool is_kept)
{
	if (destination->temporary_path) {
		if (!is_kept)
			unlink(destination->temporary_path);
		signals_remove_on_exit(nullptr);
	}
	free(destination->temporary_path);
	free(destination->path);
}

enum pu_status destination_commit(struct destination *destination, struct pu_error *error)
{
	enum pu_status status = PU_OK;

	if (close(destination->fd) ||
	    (destination->path && rename(destination->temporary_path, destination->path)))
		status = pu_fail_errno(error, "cannot write to %s", destination->name);
	release(destination, status == PU_OK);
	return status;
}

void destination_abandon(struct destination *destination)
{
	if (destination->fd >= 0)
		close(destination->fd);
	release(destination, false);
}
