/*
 * Some CFI holds only at calls, which is all that exceptions need. Such is clang's for arm, for
 * aarch64 before version 15 and for riscv64 before 20: it takes a prologue as one instruction and
 * leaves out epilogues. A sample there would get its caller from the wrong word of the stack.
 */
#pragma once

#include "guess/guess.h"
#include "table/table.h"

/*
 * Whether the code shows a function's CFI to be wrong where a thread stands. If so, this gives the
 * right row and its method. If not, it leaves `row` alone.
 */
bool pu_correct_loose_cfi(struct pu_guesser *guesser, const struct pu_stance *stance,
			  struct pu_table *table, struct pu_row *row, enum pu_method *method);
