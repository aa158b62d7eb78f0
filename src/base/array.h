/* A growing array of any type. All zeros is empty. The macros evaluate `array` repeatedly. */
#pragma once

#include "base/compiler.h"

#include <stdint.h>
#include <stdlib.h>

#define PU_ARRAY(type) \
	struct { \
		type *items; \
		size_t count, capacity; \
	}

/* Makes room for `extra` more items. Those that change the array yield false if memory ran out. */
#define pu_array_reserve(array, extra) \
	(pu_likely((size_t)(extra) <= (array)->capacity - (array)->count) || \
	 pu_array_grow(&(array)->items, &(array)->capacity, (array)->count, extra, \
		       sizeof(*(array)->items)))

/* Variadic, so that the item can be a compound literal. */
#define pu_array_push(array, ...) \
	(pu_array_reserve(array, 1) && \
	 ((array)->items[(array)->count] = (__VA_ARGS__), (array)->count++, true))

#define pu_array_sort(array, compare) \
	((array)->count ? \
		 qsort((array)->items, (array)->count, sizeof(*(array)->items), compare) : \
		 (void)0)

#define pu_array_free(array) \
	(free((array)->items), (array)->items = nullptr, (array)->count = (array)->capacity = 0)

[[nodiscard]] bool pu_array_grow(void *items_pointer, size_t *capacity, size_t count, size_t extra,
				 size_t item_size);

/*
 * The number of items whose first member, a uint64_t by which they are sorted, is at most `key`.
 * So the item before that index is the last one that starts at or before the key.
 */
size_t pu_count_at_most(const void *items, size_t count, size_t item_size, uint64_t key);
