/* The DWARF expressions that unwind tables may hold (DWARF 5, sections 2.5 and 6.4.2). */
#pragma once

#include "unwind/registers.h"

enum { PU_MAX_EXPRESSION_STEPS = 1024, PU_MAX_EXPRESSION_DEPTH = 64 };

/* Evaluates a rule's expression, which starts with the CFA on its stack unless that is NULL. */
bool pu_expression_evaluate(const struct pu_rule *rule, const struct pu_registers *registers,
			    const struct pu_stack *stack, const uint64_t *cfa, uint64_t *result,
			    enum pu_stop *why);
