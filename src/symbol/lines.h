/* Source files and lines. Both are for pu_unit_visit(), and change nothing if they do not know. */
#pragma once

#include "symbol/calls.h"

void pu_unit_line_of_address(struct pu_unit *unit, uint64_t vaddr, struct pu_scope *scope);
void pu_unit_line_of_call(struct pu_unit *unit, const struct pu_inlined_call *call,
			  struct pu_scope *caller);
