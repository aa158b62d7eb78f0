#include "base/pool.h"

#include <string.h>
#include <xxhash.h>

uint32_t pu_pool_add(struct pu_pool *pool, const void *bytes, size_t size)
{
	uint64_t hash = XXH3_64bits(bytes, size);
	uint64_t collisions = 0;
	uint64_t found;
	const void *copy;

	for (; (found = pu_map_get(&pool->by_hash, hash, collisions)); collisions++) {
		const struct pu_pooled *entry = &pool->entries.items[found - 1];

		if (entry->size == size && (!size || memcmp(entry->bytes, bytes, size) == 0))
			return found - 1;
	}
	copy = pu_arena_copy(&pool->arena, bytes, size);
	if (!copy || pool->entries.count == PU_POOL_FAILED ||
	    !pu_array_reserve(&pool->entries, 1) ||
	    !pu_map_put(&pool->by_hash, hash, collisions, pool->entries.count + 1))
		return PU_POOL_FAILED;
	pool->entries.items[pool->entries.count] = (struct pu_pooled){ copy, size };
	return pool->entries.count++;
}

const char *pu_pool_string(struct pu_pool *pool, const char *text)
{
	uint32_t index = pu_pool_add(pool, text, strlen(text));

	return index == PU_POOL_FAILED ? nullptr : pool->entries.items[index].bytes;
}

void pu_pool_free(struct pu_pool *pool)
{
	pu_array_free(&pool->entries);
	pu_map_free(&pool->by_hash);
	pu_arena_free(&pool->arena);
}
