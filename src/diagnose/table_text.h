/* An ELF file's compact rows, on standard output. */
#pragma once

#include "perfunwind.h"

/* All rows, or if `vaddr` is not NULL those of its function, and then the whole table's totals. */
enum pu_status print_table(const char *path, const struct pu_options *options,
			   const uint64_t *vaddr, struct pu_error *error);
