/* C++ and Rust names as perf 7 prints them: C++ with its parameters, Rust without its hashes. */
#pragma once

#include "base/arena.h"
#include "base/map.h"

/* A few hundred bytes can demangle to gigabytes. A name that would be longer is left as it is. */
enum { PU_DEMANGLED_MAX = 16 << 10 };

/* It remembers each name by its address. All zeros is an empty one. One thread at a time. */
struct pu_demangler {
	struct pu_map known;
	struct pu_arena texts;
};

/*
 * A name that is not mangled comes back as it is. It must outlive the demangler, and what is
 * returned lasts as long. NULL if memory has run out.
 */
const char *pu_demangle(struct pu_demangler *demangler, const char *name);

void pu_demangler_free(struct pu_demangler *demangler);
