/* From addresses to numbers. Add ranges in any order, finish the map, and then look in it. */
#pragma once

#include "base/array.h"

struct pu_range {
	uint64_t start, end;
	uint64_t value;
};

/* All zeros is an empty map. */
struct pu_range_map {
	PU_ARRAY(struct pu_range) ranges;
};

/* Where ranges overlap, the one that starts first wins, and then the one of least value. */
void pu_range_map_finish(struct pu_range_map *map);

bool pu_range_map_find(const struct pu_range_map *map, uint64_t address, uint64_t *value);
