/* The frame unwinding instructions of the Exception Handling ABI for the Arm Architecture. */
#pragma once

#include "table/row.h"

/* False if they refuse to unwind, are damaged, or say something that a row cannot. */
bool pu_exidx_run(const uint8_t *opcodes, size_t count, struct pu_row *row);
