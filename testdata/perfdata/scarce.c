/* For LD_PRELOAD: the allocation numbered $FAIL_AT fails. Without that, their count is printed. */
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's names for its own allocator. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
/* NOLINTEND(bugprone-reserved-identifier) */

static atomic_long allocations;

static bool fails(void)
{
	const char *chosen = getenv("FAIL_AT");

	if (++allocations != (chosen ? atol(chosen) : 0))
		return false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
	return fails() ? NULL : __libc_realloc(old, size);
}

__attribute__((destructor)) static void report(void)
{
	if (!getenv("FAIL_AT"))
		fprintf(stderr, "%ld\n", (long)allocations);
}
