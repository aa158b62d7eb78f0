#include "base/array.h"

#include <string.h>

enum { MIN_CAPACITY = 8 };

bool pu_array_grow(void *items_pointer, size_t *capacity, size_t count, size_t extra,
		   size_t item_size)
{
	size_t wanted;
	void *items;

	if (ckd_add(&wanted, count, extra) || wanted > PTRDIFF_MAX / item_size)
		return false;
	wanted = PU_MAX(wanted, *capacity * 2 + MIN_CAPACITY);
	memcpy(&items, items_pointer, sizeof(items));
	items = reallocarray(items, wanted, item_size);
	if (!items)
		return false;
	memcpy(items_pointer, &items, sizeof(items));
	*capacity = wanted;
	return true;
}

size_t pu_count_at_most(const void *items, size_t count, size_t item_size, uint64_t key)
{
	size_t below = 0;

	while (count) {
		size_t half = count / 2;
		uint64_t middle;

		memcpy(&middle, (const char *)items + (below + half) * item_size, sizeof(middle));
		below += middle <= key ? count - half : 0;
		count = half;
	}
	return below;
}
