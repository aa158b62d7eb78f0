/* C++ and Rust names as perf prints them: without parameters, and without hashes. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A few hundred bytes can demangle to gigabytes, so a longer name is left as it is. */
enum { PU_DEMANGLED_MAX = 16 << 10 };

struct pu_demangled {
	size_t length;
	char text[PU_DEMANGLED_MAX]; /* No NUL ends it. */
};

/* False if the name is not a mangled one. */
bool pu_demangle(const char *name, struct pu_demangled *demangled);
