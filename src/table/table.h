/*
 * The unwind table of one binary or JIT function: its FDEs, and the compact rows of those that have
 * been asked for. It is shared by all processes, and any number of threads may use it.
 */
#pragma once

#include "binary/jit.h"
#include "table/fde.h"
#include "table/step.h"

struct pu_table;

/* An FDE of a table. */
struct pu_function {
	const struct pu_cfi *cfi;
	size_t index;
	uint64_t start;
};

/* The step holds from the function's start plus `offset` up to the next row. */
struct PU_PACKED pu_compact_row {
	uint32_t offset;
	uint16_t step; /* For pu_table_step(). */
};

/*
 * No two neighbours are equal. The last row marks the end with PU_STOP_NO_TABLE, unless the next
 * function starts there.
 */
struct pu_compact_rows {
	uint32_t count;
	struct pu_compact_row rows[];
};

/* The table is `jit_code`'s unless that is NULL. Returns NULL if memory has run out. */
struct pu_table *pu_table_new(struct pu_binary *binary, const struct pu_jit_code *jit_code,
			      const struct pu_arch *arch);
void pu_table_free(struct pu_table *table);

/* In order of preference: .eh_frame, .debug_frame, and the debug file's .debug_frame. */
enum { PU_TABLE_SECTIONS = 3 };
const struct pu_cfi *pu_table_section(struct pu_table *table, size_t section);

/* Finds the function that covers an address, and the step there. */
bool pu_table_find(struct pu_table *table, uint64_t vaddr, struct pu_function *function,
		   struct pu_step *step);

/* Finds the function without compiling it. */
bool pu_table_find_function(struct pu_table *table, uint64_t vaddr, struct pu_function *function);

/* Compiles a function's rows when first asked. NULL if memory has run out. */
const struct pu_compact_rows *pu_table_rows(struct pu_table *table,
					    const struct pu_function *function);
struct pu_step pu_table_step(struct pu_table *table, uint16_t step);
/* The distinct steps that the rows share so far. */
size_t pu_table_step_count(struct pu_table *table);

/* The whole row at an address that the function covers. False if the FDE is damaged. */
bool pu_function_row(const struct pu_function *function, const struct pu_arch *arch, uint64_t vaddr,
		     struct pu_row *row);
