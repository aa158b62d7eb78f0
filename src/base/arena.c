#include "base/arena.h"

#include "base/compiler.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 8, MIN_BLOCK_SIZE = 512, MAX_BLOCK_SIZE = 64 << 10 };

struct pu_arena_block {
	struct pu_arena_block *older;
	alignas(ALIGNMENT) uint8_t bytes[];
};

void *pu_arena_alloc(struct pu_arena *arena, size_t size)
{
	void *start;

	if (size > SIZE_MAX / 2)
		return nullptr;
	size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
	if (size > arena->left || !arena->blocks) {
		/* Blocks grow with the arena, as most arenas stay tiny. */
		size_t usual = PU_MIN(arena->total + MIN_BLOCK_SIZE, MAX_BLOCK_SIZE);
		size_t block_size = PU_MAX(size, usual);
		struct pu_arena_block *block = calloc(1, sizeof(*block) + block_size);

		if (!block)
			return nullptr;
		block->older = arena->blocks;
		*arena = (struct pu_arena){ block, block->bytes, block_size,
					    arena->total + block_size };
	}
	start = arena->next;
	arena->next += size;
	arena->left -= size;
	return start;
}

void *pu_arena_copy(struct pu_arena *arena, const void *bytes, size_t size)
{
	void *copy = pu_arena_alloc(arena, size + 1);

	return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *pu_arena_strdup(struct pu_arena *arena, const char *text)
{
	return pu_arena_copy(arena, text, strlen(text));
}

void pu_arena_free(struct pu_arena *arena)
{
	while (arena->blocks) {
		struct pu_arena_block *block = arena->blocks;

		arena->blocks = block->older;
		free(block);
	}
	*arena = (struct pu_arena){};
}
