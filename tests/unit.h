/* cmocka, with the headers that it needs first, and random numbers that are the same every run. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#define TEST(name) static void name([[maybe_unused]] void **state)

/* A number below `limit`. Seed it with srandom(). */
static inline uint64_t random_below(uint64_t limit)
{
	return ((uint64_t)random() << 31 | random()) % limit;
}
