/* The symbol tables of an ELF file, and the dynamic section that describes one of them. */
#pragma once

#include "base/cursor.h"
#include "binary/elf.h"
#include "binary/symbol_list.h"

struct pu_elf_symbols {
	struct pu_elf *elf;
	struct pu_section entries;
	struct pu_section names;    /* Its last byte is a NUL. */
	struct pu_section versions; /* Of dynamic symbols, or empty. */
	size_t count;
};

static inline struct pu_cursor pu_elf_cursor(const struct pu_elf *elf, struct pu_section section)
{
	return pu_cursor_over(section.bytes, section.size, elf->swap);
}

/* Empty if the file lacks the section. */
static inline struct pu_cursor pu_elf_section_cursor(struct pu_elf *elf, const char *name)
{
	struct pu_section section;

	return pu_elf_cursor(elf,
			     pu_elf_section(elf, name, &section) ? section : (struct pu_section){});
}

/* The value of a DT_ tag, or 0. */
uint64_t pu_elf_dynamic_value(struct pu_elf *elf, uint64_t tag);

/* .symtab and .dynsym; the second needs no section headers. The count is 0 if there is none. */
struct pu_elf_symbols pu_elf_static_symbols(struct pu_elf *elf);
struct pu_elf_symbols pu_elf_dynamic_symbols(struct pu_elf *elf);

/* NULL if there is no such symbol, or it has no name. */
const char *pu_elf_symbol_name(const struct pu_elf_symbols *table, uint64_t index);

/* Pushes those symbols that name code. False if memory has run out. */
[[nodiscard]] bool pu_elf_list_functions(const struct pu_elf_symbols *table,
					 struct pu_symbol_list *list);
