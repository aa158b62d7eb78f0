/* The inline frames and lines of one binary. Any number of threads. */
#pragma once

#include "binary/binary.h"
#include "symbol/calls.h"

enum { PU_MAX_SCOPES = PU_MAX_INLINE_DEPTH + 1 };

/* NULL if the binary has no DWARF. Lines are read only under PU_DETAIL_LINES. */
struct pu_dwarf *pu_dwarf_open(struct pu_context *context, struct pu_binary *binary);
void pu_dwarf_close(struct pu_dwarf *dwarf);

/*
 * Writes the scopes of an address, innermost first, and returns their number, which is at least 1.
 * `dwarf` may be NULL. The functions are still mangled, and the last one's is left for the symbol
 * table to name.
 */
size_t pu_dwarf_scopes(struct pu_dwarf *dwarf, uint64_t vaddr,
		       struct pu_scope scopes[PU_MAX_SCOPES]);
