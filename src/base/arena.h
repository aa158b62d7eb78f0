/* Memory that never moves and is freed all at once. All zeros is an empty arena. Not locked. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct pu_arena {
	struct pu_arena_block *blocks;
	uint8_t *next;
	size_t left;
	size_t total;
};

/* Each returns NULL if memory has run out. Allocations are zeroed, and aligned to 8 bytes. */
void *pu_arena_alloc(struct pu_arena *arena, size_t size);
/* The copy is followed by a NUL. */
void *pu_arena_copy(struct pu_arena *arena, const void *bytes, size_t size);
char *pu_arena_strdup(struct pu_arena *arena, const char *text);

void pu_arena_free(struct pu_arena *arena);
