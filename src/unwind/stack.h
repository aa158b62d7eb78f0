/* The copy of a thread's stack: the only memory that a walk can read. */
#pragma once

#include "base/cursor.h"
#include "perfunwind.h"

struct pu_stack {
	const uint8_t *bytes;
	uint64_t start; /* The address of the first byte, which is the sampled stack pointer. */
	uint64_t size;
	bool is_full; /* The copy ended because there was no more room for it. */
	bool swap;
	bool was_left; /* A signal frame has led to another stack. */
	uint8_t word_size;
};

/* Why an address is not in the copy. */
enum pu_stop pu_stack_why_missing(const struct pu_stack *stack, uint64_t address);

/* Reads 1, 2, 4 or 8 bytes, or else says why not. */
bool pu_stack_read(const struct pu_stack *stack, uint64_t address, unsigned size, uint64_t *value,
		   enum pu_stop *why);

/* Where a frame stands on the stack. */
struct pu_foothold {
	uint64_t pc, sp;
};

/* Whether a caller is a step forward from its callee. Notes a signal that changed stacks. */
bool pu_stack_advance(struct pu_stack *stack, struct pu_foothold callee, struct pu_foothold caller,
		      bool is_signal);

/* Address arithmetic wraps around at the word size. */
static inline uint64_t pu_wrap(uint64_t value, unsigned word_size)
{
	return word_size == 4 ? (uint32_t)value : value;
}

/* In the host's byte order. */
static inline uint64_t pu_load_word(const uint8_t *bytes, unsigned word_size)
{
	return word_size == 4 ? pu_load_u32(bytes, false) : pu_load_u64(bytes, false);
}
