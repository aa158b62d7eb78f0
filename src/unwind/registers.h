/* The full tier: every register of a frame, and any row applied to them. */
#pragma once

#include "table/row.h"
#include "unwind/stack.h"

/* A thread as it was sampled. */
struct pu_thread {
	const struct pu_register_map *map;
	const uint8_t *registers; /* perf's u64s, in the stack's byte order. */
	struct pu_stack stack;
	uint64_t return_address_mask;
};

/* Only for a column that the map knows. */
static inline uint64_t pu_thread_register(const struct pu_thread *thread, unsigned column)
{
	const uint8_t *bytes = thread->registers + thread->map->index[column] * sizeof(uint64_t);

	return pu_wrap(pu_load_u64(bytes, thread->stack.swap), thread->stack.word_size);
}

struct pu_registers {
	uint64_t values[PU_MAX_COLUMNS];
	uint64_t known;		  /* One bit per column. The PC and the stack pointer always are. */
	enum pu_stop why_unknown; /* Why the latest register to be lost was lost. */
};

/* Those of the thread's innermost frame. */
void pu_registers_init(struct pu_registers *registers, const struct pu_thread *thread);

static inline bool pu_registers_get(const struct pu_registers *registers, uint64_t column,
				    uint64_t *value, enum pu_stop *why)
{
	if (column >= PU_MAX_COLUMNS || !(registers->known & PU_BIT(column))) {
		*why = registers->why_unknown;
		return false;
	}
	*value = registers->values[column];
	return true;
}

/* Turns a frame's registers into its caller's, or else leaves them and says why not. */
bool pu_registers_unwind(struct pu_registers *registers, struct pu_thread *thread,
			 const struct pu_row *row, enum pu_stop *why);
