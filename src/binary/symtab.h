/*
 * The functions of a binary, from the best symbol table that it or its debug file has. They name
 * frames, and bound code that has no unwind table. Any thread; the first call reads the table.
 */
#pragma once

#include "binary/binary.h"

struct pu_symbol {
	uint64_t vaddr, size;
	const char *name; /* Still mangled. It lasts as long as the binary. */
	bool is_thumb;
	bool is_stub;	  /* A PLT entry. The name is that of the function that it jumps to. */
	bool is_sizeless; /* Its size is only the distance to the next symbol. */
};

struct pu_symtab;

/* These two are for the catalog, which keeps one table per binary. NULL has no symbols. */
struct pu_symtab *pu_symtab_read(struct pu_binary *binary);
void pu_symtab_free(struct pu_symtab *symtab);

const struct pu_symtab *pu_binary_symtab(struct pu_binary *binary);

bool pu_symtab_find(const struct pu_symtab *symtab, uint64_t vaddr, struct pu_symbol *symbol);
