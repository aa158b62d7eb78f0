/* What an output has worked out about each location, in an array indexed by the location's id. */
#pragma once

#include "base/array.h"
#include "perfunwind.h"

#include <string.h>

/* All zeros is an empty table. Every call on one table must give the same entry size. */
struct by_location {
	char *entries;
	size_t count, capacity;
};

/* A location's entry, which starts as zeros and moves as the table grows. NULL if out of memory. */
static inline void *by_location_entry(struct by_location *table, const struct pu_location *location,
				      size_t size)
{
	enum { STEP = 1024 };

	if (pu_unlikely(location->id >= table->count)) {
		size_t extra = location->id - table->count + STEP;

		if (extra > table->capacity - table->count &&
		    !pu_array_grow(&table->entries, &table->capacity, table->count, extra, size))
			return nullptr;
		memset(table->entries + table->count * size, 0, extra * size);
		table->count += extra;
	}
	return table->entries + location->id * size;
}

static inline void by_location_free(struct by_location *table)
{
	free(table->entries);
}
