/*
 * Keeps one copy of each distinct string of bytes, and numbers them in order of arrival. All zeros
 * is an empty pool. Not locked.
 */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/map.h"

constexpr uint32_t PU_POOL_FAILED = UINT32_MAX;

struct pu_pooled {
	const void *bytes; /* Never moves. Aligned to 8 bytes, and followed by a NUL. */
	size_t size;
};

struct pu_pool {
	PU_ARRAY(struct pu_pooled) entries;
	struct pu_map by_hash;
	struct pu_arena arena;
};

/* Returns the index in `entries`, or PU_POOL_FAILED if memory has run out. */
uint32_t pu_pool_add(struct pu_pool *pool, const void *bytes, size_t size);

/* Returns the pool's copy, or NULL if memory has run out. */
const char *pu_pool_string(struct pu_pool *pool, const char *text);

void pu_pool_free(struct pu_pool *pool);
