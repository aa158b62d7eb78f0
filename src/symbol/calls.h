/*
 * Which calls were inlined at an address. A unit's functions are indexed when it is first asked,
 * and the inside of a function is read only when an address falls in it.
 */
#pragma once

#include "symbol/unit.h"

/* Deeper calls are left out. */
enum { PU_MAX_INLINE_DEPTH = 256 };

/* It lasts as long as its unit, and never moves. */
struct pu_inlined_call {
	size_t to_caller;	      /* How many places before it is the call around it, or 0. */
	uint64_t offset;	      /* Of its entry. */
	const char *_Atomic function; /* Once it has been asked for. */
};

static inline struct pu_inlined_call *pu_inlined_caller(struct pu_inlined_call *call)
{
	return call->to_caller ? call - call->to_caller : nullptr;
}

/* The innermost one, or NULL. For pu_unit_visit(). */
struct pu_inlined_call *pu_unit_find_call(struct pu_unit *unit, uint64_t vaddr);

/* The called function's name, still mangled, or NULL. The caller must hold no unit. */
const char *pu_inlined_function(struct pu_unit *unit, struct pu_inlined_call *call);

void pu_unit_free_calls(struct pu_unit *unit);
