/*
 * Symbols by address. Push them in any order, finish the list, and then look addresses up from any
 * thread. Finishing settles where sizeless symbols end.
 */
#pragma once

#include "base/array.h"

enum pu_symbol_trait {
	PU_SYMBOL_THUMB = 1 << 0,
	PU_SYMBOL_GLOBAL = 1 << 1,   /* Neither local nor weak. */
	PU_SYMBOL_OBSOLETE = 1 << 2, /* Of a version that is kept only for old programs. */
	/* These count first among aliases, and the higher bit counts for more: */
	PU_SYMBOL_IFUNC = 1 << 3,    /* It names what the resolver at this address picks. */
	PU_SYMBOL_EXPORTED = 1 << 4, /* Global or weak. */
	PU_SYMBOL_SIZED = 1 << 5,
};

struct pu_listed_symbol {
	uint64_t vaddr;
	const char *name;
	uint32_t size;	   /* Without PU_SYMBOL_SIZED, the most that it can be. */
	uint16_t traits;   /* Any of enum pu_symbol_trait. */
	uint16_t to_outer; /* How many places before it is a symbol that ends after it, or 0. */
};

/* All zeros is an empty list. */
struct pu_symbol_list {
	PU_ARRAY(struct pu_listed_symbol) symbols;
	uint64_t base_vaddr;
	unsigned bucket_bits;
	size_t bucket_count;
	uint32_t *bucket_starts; /* Indexes in `symbols`, and one more for the end. */
};

/* False if memory has run out. */
[[nodiscard]] bool pu_symbol_list_finish(struct pu_symbol_list *list);

/* The innermost symbol that covers the address, by the best of its names. */
bool pu_symbol_list_find(const struct pu_symbol_list *list, uint64_t vaddr,
			 struct pu_listed_symbol *symbol);

void pu_symbol_list_free(struct pu_symbol_list *list);
