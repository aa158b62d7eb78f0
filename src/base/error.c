#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

PU_PRINTF(4, 0)
static void fill(struct pu_error *error, enum pu_status status, int os_errno, const char *format,
		 va_list arguments)
{
	size_t length;

	if (!error)
		return;
	error->status = status;
	error->os_errno = os_errno;
	vsnprintf(error->message, sizeof(error->message), format, arguments);
	length = strlen(error->message);
	if (os_errno)
		snprintf(error->message + length, sizeof(error->message) - length, ": %s",
			 strerror(os_errno));
}

enum pu_status pu_fail(struct pu_error *error, enum pu_status status, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fill(error, status, 0, format, arguments);
	va_end(arguments);
	return status;
}

enum pu_status pu_fail_errno(struct pu_error *error, const char *format, ...)
{
	int os_errno = errno;
	enum pu_status status = os_errno == ENOMEM ? PU_ERR_NOMEM : PU_ERR_IO;
	va_list arguments;

	va_start(arguments, format);
	fill(error, status, os_errno, format, arguments);
	va_end(arguments);
	return status;
}
