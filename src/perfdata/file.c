#include "perfdata/file.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool pu_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));

		if (count < 0)
			return false;
		done += count;
	}
	return true;
}

static const char *temporary_folder()
{
	const char *folder = secure_getenv("TMPDIR");

	return folder && *folder ? folder : "/var/tmp";
}

static enum pu_status fail_temporary(struct pu_error *error)
{
	return pu_fail_errno(error, "cannot write a temporary file in %s (TMPDIR names the folder)",
			     temporary_folder());
}

enum pu_status pu_temporary_open(int *fd, struct pu_error *error)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/perfunwind-XXXXXX", temporary_folder());
	*fd = mkostemp(path, O_CLOEXEC);
	if (*fd < 0)
		return fail_temporary(error);
	unlink(path);
	return PU_OK;
}

enum pu_status pu_temporary_append(int fd, const void *bytes, size_t size, struct pu_error *error)
{
	return pu_write_all(fd, bytes, size) ? PU_OK : fail_temporary(error);
}
