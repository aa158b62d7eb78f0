#include "symbol/range_map.h"

static int compare_ranges(const void *left, const void *right)
{
	const struct pu_range *a = left, *b = right;

	return a->start != b->start ? PU_COMPARE(a->start, b->start) :
				      PU_COMPARE(a->value, b->value);
}

void pu_range_map_finish(struct pu_range_map *map)
{
	uint64_t covered = 0;
	size_t kept = 0;

	pu_array_sort(&map->ranges, compare_ranges);
	for (size_t i = 0; i < map->ranges.count; i++) {
		struct pu_range range = map->ranges.items[i];

		range.start = PU_MAX(range.start, covered);
		if (range.start < range.end) {
			map->ranges.items[kept++] = range;
			covered = range.end;
		}
	}
	map->ranges.count = kept;
}

bool pu_range_map_find(const struct pu_range_map *map, uint64_t address, uint64_t *value)
{
	const struct pu_range *ranges = map->ranges.items;
	size_t before = pu_count_at_most(ranges, map->ranges.count, sizeof(*ranges), address);

	if (!before || address >= ranges[before - 1].end)
		return false;
	*value = ranges[before - 1].value;
	return true;
}
