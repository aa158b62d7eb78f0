/*
 * How to get from a frame to its caller's: one row of DWARF's call frame table. CFI, EXIDX, signal
 * trampolines and the reading of instructions all yield this one form.
 */
#pragma once

#include "arch/arch.h"
#include "perfunwind.h"

#include <stddef.h>

enum pu_rule_kind : uint8_t {
	PU_RULE_UNDEFINED,
	PU_RULE_SAME,
	PU_RULE_AT_CFA,	       /* *(CFA + offset) */
	PU_RULE_CFA,	       /* CFA + offset */
	PU_RULE_AT_REGISTER,   /* *(base + offset) */
	PU_RULE_REGISTER,      /* base + offset */
	PU_RULE_AT_EXPRESSION, /* *expression */
	PU_RULE_EXPRESSION,
};

/* The caller's value of `column`, in terms of the callee's registers. */
struct pu_rule {
	enum pu_rule_kind kind;
	uint8_t column, base;
	bool in_red_zone; /* It was saved below the stack pointer, not pushed and later popped. */
	union {
		int32_t offset;
		uint32_t expression_size;
	};
	const uint8_t *expression;
};

/*
 * Without a rule, the caller's stack pointer is the CFA, a callee-saved register keeps its value,
 * as does the link register of an interrupted frame, and any other register is unknown.
 */
struct pu_row {
	struct pu_rule cfa;    /* REGISTER, AT_REGISTER or EXPRESSION. */
	uint8_t return_column; /* Its rule is PU_RULE_UNDEFINED in a thread's first frame. */
	bool is_signal;	       /* The caller was interrupted: its PC is not a return address. */
	uint8_t rule_count;
	struct pu_rule rules[PU_MAX_COLUMNS]; /* Last, so that a stored row can be cut short. */
};

/* The bytes of a row that are in use. */
static inline size_t pu_row_size(const struct pu_row *row)
{
	return offsetof(struct pu_row, rules) + row->rule_count * sizeof(row->rules[0]);
}

/* NULL if the column has no rule. */
const struct pu_rule *pu_row_find(const struct pu_row *row, uint64_t column);

/* Adds or replaces a rule. One for a column from PU_MAX_COLUMNS up is ignored. */
void pu_row_set(struct pu_row *row, struct pu_rule rule);
void pu_row_unset(struct pu_row *row, uint64_t column);

/* Whether it says that there is no caller. */
bool pu_row_is_root(const struct pu_row *row);

/* Whether the rule gives the address of the value. */
static inline bool pu_rule_loads(const struct pu_rule *rule)
{
	return rule->kind == PU_RULE_AT_CFA || rule->kind == PU_RULE_AT_REGISTER ||
	       rule->kind == PU_RULE_AT_EXPRESSION;
}
