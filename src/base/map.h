/*
 * The hash map: from a pair of numbers to a number or a pointer. The value 0 means "absent", so
 * store an index plus one. All zeros is an empty map. Not locked.
 */
#pragma once

#include "base/compiler.h"

#include <stdint.h>

struct pu_map_slot {
	uint64_t key[2];
	uint64_t value;
};

struct pu_map {
	struct pu_map_slot *slots; /* Open addressing with linear probing; at most half full. */
	size_t capacity, count;
};

static inline size_t pu_map_home(const struct pu_map *map, uint64_t a, uint64_t b)
{
	uint64_t mixed = a * 0x9e3779b97f4a7c15 + b;

	return ((mixed ^ mixed >> 32) * 0xd6e8feb86659fd93 >> 32) & (map->capacity - 1);
}

/* The key's slot, or the empty one where it would go. The map must have slots. */
static inline struct pu_map_slot *pu_map_probe(const struct pu_map *map, uint64_t a, uint64_t b)
{
	size_t i = pu_map_home(map, a, b);

	while (map->slots[i].value && (map->slots[i].key[0] != a || map->slots[i].key[1] != b))
		i = (i + 1) & (map->capacity - 1);
	return &map->slots[i];
}

static inline uint64_t pu_map_get(const struct pu_map *map, uint64_t a, uint64_t b)
{
	return map->count ? pu_map_probe(map, a, b)->value : 0;
}

/* Adds or replaces. Returns false if memory has run out. */
[[nodiscard]] bool pu_map_put(struct pu_map *map, uint64_t a, uint64_t b, uint64_t value);

static inline void *pu_map_get_pointer(const struct pu_map *map, uint64_t a, uint64_t b)
{
	return (void *)(uintptr_t)pu_map_get(map, a, b);
}

[[nodiscard]] static inline bool pu_map_put_pointer(struct pu_map *map, uint64_t a, uint64_t b,
						    const void *value)
{
	return pu_map_put(map, a, b, (uintptr_t)value);
}

void pu_map_remove(struct pu_map *map, uint64_t a, uint64_t b);

/* Yields each pointer in no useful order, then NULL. Start with *position at 0. */
void *pu_map_next_pointer(const struct pu_map *map, size_t *position);

void pu_map_free(struct pu_map *map);
