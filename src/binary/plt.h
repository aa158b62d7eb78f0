/* The stubs through which code calls a function whose address the dynamic linker fills in. */
#pragma once

#include "binary/elf.h"
#include "binary/symbol_list.h"

/* `functions` is the file's finished list, which names ifuncs. NULL if memory has run out. */
struct pu_plt *pu_plt_new(struct pu_elf *elf, const struct pu_symbol_list *functions);
void pu_plt_free(struct pu_plt *plt);

/* The stub at an address, named for its target. Any thread. The first hit reads all stubs. */
bool pu_plt_find(struct pu_plt *plt, uint64_t vaddr, struct pu_listed_symbol *stub);
