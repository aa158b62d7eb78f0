/*
 * A machine that runs on symbols. Its registers and stack slots hold values such as "the word at
 * rbp + 8", all in terms of the registers as they were where it started.
 */
#pragma once

#include "arch/arch.h"

enum {
	/* Bases of values, beside the columns. */
	PU_BASE_ZERO = PU_NO_COLUMN,
	PU_BASE_UNKNOWN = PU_BASE_ZERO - 1,
	/* This and up: a stack pointer that we lost track of, around which slots still work. */
	PU_BASE_LOST = PU_MAX_COLUMNS,

	PU_MAX_LOADS = 2,
	PU_MAX_SLOTS = 28,
};

/* With no loads, base + offsets[0]. With one, *(base + offsets[0]) + offsets[1]. And so on. */
struct pu_value {
	uint16_t base, loads;
	int32_t offsets[PU_MAX_LOADS + 1];
};

struct pu_slot {
	struct pu_value address, content;
};

struct pu_state {
	const struct pu_arch *arch;
	uint8_t slot_count, lost_count;
	struct pu_value registers[PU_MAX_COLUMNS];
	struct pu_slot slots[PU_MAX_SLOTS];
};

static inline struct pu_value pu_value_of(unsigned base)
{
	return (struct pu_value){ .base = base };
}

/* Whether the registers at the start are enough to compute it. */
static inline bool pu_value_is_known(struct pu_value value)
{
	return value.base < PU_MAX_COLUMNS;
}

struct pu_value pu_value_add(struct pu_value value, int64_t addend);
struct pu_value pu_value_load(struct pu_value address);

/* Whether a - b is a constant, and if so which. */
bool pu_value_distance(struct pu_value a, struct pu_value b, int64_t *distance);
bool pu_value_equals(struct pu_value a, struct pu_value b);

/* If `value` is the word at some address, that address; else an unknown value. */
struct pu_value pu_value_source(struct pu_value value);

static inline struct pu_value pu_state_sp(const struct pu_state *state)
{
	return state->registers[state->arch->sp_column];
}

void pu_state_init(struct pu_state *state, const struct pu_arch *arch);
struct pu_value pu_state_load(const struct pu_state *state, struct pu_value address);
void pu_state_clobber(struct pu_state *state, uint64_t columns);
void pu_state_apply(struct pu_state *state, const struct pu_instruction *instruction);

/* What a call does, by the calling convention. */
void pu_state_call(struct pu_state *state);
