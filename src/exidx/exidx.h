/* Rows from arm's .ARM.exidx and .ARM.extab. They hold at calls, not in prologues or epilogues. */
#pragma once

#include "binary/elf.h"
#include "table/row.h"

/* False if no entry covers the address, or if it says that it cannot unwind. Any thread. */
bool pu_exidx_row(struct pu_elf *elf, uint64_t vaddr, struct pu_row *row);
