/* The stubs through which code calls a function whose address the dynamic linker fills in. */
#pragma once

#include "binary/elf.h"
#include "binary/symbol_list.h"

/*
 * Fills an empty list with the stubs, each named for its target, or "" if that is unknown.
 * `functions` is the file's finished list, which names ifuncs. False if memory has run out.
 */
PU_MUST_CHECK bool pu_plt_list_stubs(struct pu_elf *elf, const struct pu_symbol_list *functions,
				     struct pu_symbol_list *stubs);
