/*
 * JIT functions by address. They may overlap, as runtimes reuse addresses, and they can be added at
 * any time. Each is listed in the one or two cells that it touches, on a grid whose cells are at
 * least its size. All zeros is an empty index. Not locked.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "binary/jit.h"

struct pu_jit_function {
	struct pu_jit_code code;
	uint64_t time;	 /* When it was loaded, on its file's clock. */
	uint64_t number; /* Later ones have higher numbers. */
	/* The entries of its DEBUG_INFO record, with addresses as if it began at line_base. */
	const uint8_t *lines;
	size_t lines_size;
	uint64_t line_base;
	bool is_code_sought;		  /* In the process's memory. */
	struct pu_jit_function *older[2]; /* In its even cell and in its odd cell. */
};

struct pu_jit_index {
	struct pu_map cells; /* From a grid and a cell to the newest function there. */
	struct pu_arena arena;
	uint64_t count;
	uint32_t grids; /* One bit for each grid in use. */
};

/* Adds a copy of a function that has a size. Returns NULL if memory has run out. */
struct pu_jit_function *pu_jit_index_add(struct pu_jit_index *index,
					 const struct pu_jit_function *function);

/*
 * Of the functions that have been at an address, the last one loaded by `time`; or else the first,
 * since some runtimes announce code after it has started to run.
 */
struct pu_jit_function *pu_jit_index_find(const struct pu_jit_index *index, uint64_t address,
					  uint64_t time, bool *is_only);

void pu_jit_index_free(struct pu_jit_index *index);
