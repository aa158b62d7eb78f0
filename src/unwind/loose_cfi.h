/*
 * Corrects CFI that is known to be wrong in places.
 *
 * Some holds only at calls, which is all that exceptions need. clang 14, for one, leaves out the
 * epilogues of arm, aarch64 and riscv64, and describes some prologues only at their end. A sample
 * there would get its caller from the wrong word of the stack.
 */
#pragma once

#include "guess/guess.h"
#include "table/table.h"

/* If the CFI is wrong where a thread stands, gives the right row and its method. */
bool pu_correct_loose_cfi(struct pu_guesser *guesser, const struct pu_stance *stance,
			  struct pu_table *table, struct pu_row *row, enum pu_method *method);
