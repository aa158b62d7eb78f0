/* Filling in a struct pu_error. Each function returns the status, and accepts a NULL error. */
#pragma once

#include "base/compiler.h"
#include "perfunwind.h"

PU_PRINTF(3, 4)
enum pu_status pu_fail(struct pu_error *error, enum pu_status status, const char *format, ...);

/* Takes the status from errno, and appends ": " and its text to the message. */
PU_PRINTF(2, 3)
enum pu_status pu_fail_errno(struct pu_error *error, const char *format, ...);

static inline enum pu_status pu_fail_nomem(struct pu_error *error)
{
	pu_fail(error, PU_ERR_NOMEM, "out of memory");
	return PU_ERR_NOMEM;
}
