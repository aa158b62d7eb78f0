#include "base/map.h"

#include <stdlib.h>

enum { MIN_CAPACITY = 16 };

static bool grow(struct pu_map *map)
{
	struct pu_map grown = { .capacity = PU_MAX(map->capacity * 2, MIN_CAPACITY),
				.count = map->count };

	grown.slots = calloc(grown.capacity, sizeof(*grown.slots));
	if (!grown.slots)
		return false;
	for (size_t i = 0; i < map->capacity; i++) {
		const struct pu_map_slot *slot = &map->slots[i];

		if (slot->value)
			*pu_map_probe(&grown, slot->key[0], slot->key[1]) = *slot;
	}
	free(map->slots);
	*map = grown;
	return true;
}

bool pu_map_put(struct pu_map *map, uint64_t a, uint64_t b, uint64_t value)
{
	struct pu_map_slot *slot;

	if (map->count >= map->capacity / 2 && !grow(map))
		return false;
	slot = pu_map_probe(map, a, b);
	map->count += !slot->value;
	*slot = (struct pu_map_slot){ { a, b }, value };
	return true;
}

void pu_map_remove(struct pu_map *map, uint64_t a, uint64_t b)
{
	size_t mask = map->capacity - 1;
	size_t hole;

	if (!pu_map_get(map, a, b))
		return;
	/* Later keys of the run move into the hole if they passed it on the way from their home. */
	hole = pu_map_probe(map, a, b) - map->slots;
	for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
		size_t home = pu_map_home(map, map->slots[i].key[0], map->slots[i].key[1]);

		if (((i - home) & mask) >= ((i - hole) & mask)) {
			map->slots[hole] = map->slots[i];
			hole = i;
		}
	}
	map->slots[hole].value = 0;
	map->count--;
}

void *pu_map_next_pointer(const struct pu_map *map, size_t *position)
{
	while (*position < map->capacity) {
		uint64_t value = map->slots[(*position)++].value;

		if (value)
			return (void *)(uintptr_t)value;
	}
	return nullptr;
}

void pu_map_free(struct pu_map *map)
{
	free(map->slots);
	*map = (struct pu_map){};
}
