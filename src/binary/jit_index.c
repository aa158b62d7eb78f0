#include "binary/jit_index.h"

enum {
	FINEST_CELL_BITS = 10,
	BITS_PER_GRID = 4,
	COARSEST_GRID = 13,
	MAX_STEPS = 1 << 14, /* In one cell. It bounds the work that a crafted file can cause. */
};

static uint64_t cell_of(uint64_t address, unsigned grid)
{
	return address >> (FINEST_CELL_BITS + BITS_PER_GRID * grid);
}

struct pu_jit_function *pu_jit_index_add(struct pu_jit_index *index,
					 const struct pu_jit_function *function)
{
	struct pu_jit_function *added = pu_arena_alloc(&index->arena, sizeof(*added));
	uint64_t start = function->code.start;
	uint64_t extent = PU_MIN(function->code.size - 1, UINT64_MAX - start);
	unsigned grid = 0;
	uint64_t first, last;

	if (!added)
		return nullptr;
	*added = *function;
	added->number = index->count++;
	while (grid < COARSEST_GRID && cell_of(extent, grid))
		grid++;
	index->grids |= 1U << grid;
	first = cell_of(start, grid);
	last = PU_MIN(cell_of(start + extent, grid), first + 1);
	for (uint64_t cell = first; cell <= last; cell++) {
		added->older[cell % 2] = pu_map_get_pointer(&index->cells, grid, cell);
		if (!pu_map_put_pointer(&index->cells, grid, cell, added))
			return nullptr;
	}
	return added;
}

struct pu_jit_function *pu_jit_index_find(const struct pu_jit_index *index, uint64_t address,
					  uint64_t time, bool *is_only)
{
	struct pu_jit_function *current = nullptr;
	struct pu_jit_function *first = nullptr;
	size_t matches = 0;

	for (uint32_t grids = index->grids; grids; grids &= grids - 1) {
		unsigned grid = pu_lowest_bit(grids);
		uint64_t cell = cell_of(address, grid);
		struct pu_jit_function *function = pu_map_get_pointer(&index->cells, grid, cell);

		for (size_t steps = 0; function; function = function->older[cell % 2]) {
			if (++steps > MAX_STEPS) {
				*is_only = false;
				return current;
			}
			if (address < function->code.start ||
			    address - function->code.start >= function->code.size)
				continue;
			matches++;
			if (!first || function->number < first->number)
				first = function;
			if (function->time > time)
				continue;
			if (!current || function->number > current->number)
				current = function;
			if (matches > 1)
				break;
		}
	}
	*is_only = matches <= 1;
	return current ? current : first;
}

void pu_jit_index_free(struct pu_jit_index *index)
{
	pu_map_free(&index->cells);
	pu_arena_free(&index->arena);
}
