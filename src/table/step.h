/*
 * A row, compiled to the few bytes that say how to get the caller's PC, stack pointer and frame
 * pointer. With `base` the callee's stack pointer, or its frame pointer under PU_STEP_FROM_FP:
 *
 *	PU_STEP_PLAIN	CFA = base + cfa_offset
 *	PU_STEP_PLT	CFA = base + cfa_offset + (PC % 16 >= operand ? one word : 0)
 *	PU_STEP_LOAD	CFA = *(base + cfa_offset) + operand
 *
 * The caller's stack pointer is the CFA. Its PC is *(CFA + return_offset), and its frame pointer is
 * *(CFA + fp_offset) or else unchanged.
 */
#pragma once

#include "table/row.h"

enum pu_step_kind : uint8_t {
	PU_STEP_PLAIN,
	PU_STEP_PLT,
	PU_STEP_LOAD,
	PU_STEP_FULL, /* Only the whole row will do. */
	PU_STEP_STOP, /* There is no caller to find. The operand is an enum pu_stop. */
};

enum pu_step_flag {
	PU_STEP_FROM_FP = 1 << 0,
	PU_STEP_FP_SAVED = 1 << 1,
	PU_STEP_FP_AT_BASE = 1 << 2,	 /* fp_offset counts from the base, not the CFA. */
	PU_STEP_RETURN_AT_BASE = 1 << 3, /* So does return_offset. */
	PU_STEP_RETURN_IN_LINK = 1 << 4, /* The caller's PC is in the link register. */
	PU_STEP_SIGNAL = 1 << 5,	 /* The caller was interrupted. */
	PU_STEP_TRAMPOLINE = 1 << 6,	 /* No call precedes the address that returns here. */
	PU_STEP_GUESSED = 1 << 7,	 /* The caller counts only on evidence. */
};

struct pu_step {
	int32_t cfa_offset;
	int16_t return_offset, fp_offset;
	enum pu_step_kind kind;
	uint8_t flags; /* Any of enum pu_step_flag. */
	uint8_t operand;
	uint8_t method; /* The enum pu_method by which it finds the caller. */
};
static_assert(sizeof(struct pu_step) == 12, "a trace cache entry has room for this much");

static inline struct pu_step pu_step_stop(enum pu_stop why)
{
	return (struct pu_step){ .kind = PU_STEP_STOP, .operand = why };
}

/* The step that leaves a row to the full tier. */
struct pu_step pu_step_full(const struct pu_row *row, enum pu_method method);

/* The cheapest step that does just what the row does. */
struct pu_step pu_step_compile(const struct pu_row *row, const struct pu_arch *arch,
			       enum pu_method method);

/* Turns a PLT step into the plain one for an address. Other steps come back as they are. */
struct pu_step pu_step_at(struct pu_step step, const struct pu_arch *arch, uint64_t vaddr);
