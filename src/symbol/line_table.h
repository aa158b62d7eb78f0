/*
 * One unit's part of .debug_line (DWARF 5, section 6.2). libdw sorts the rows of all sequences
 * together, so those that a linker left behind at address 0 would give real code wrong lines.
 */
#pragma once

#include "symbol/range_map.h"
#include "symbol/sections.h"

struct pu_line_row {
	uint64_t vaddr;
	uint32_t file, line;
};

struct pu_source_file {
	const char *name; /* NULL if unknown. */
	uint64_t folder;  /* An index in `folders`. */
	const char *path; /* Left for the table's user to make. */
};

struct pu_source_files {
	struct pu_source_file *items;
	size_t count, capacity;
};

/* All zeros is an empty table. */
struct pu_line_table {
	struct pu_source_files folders, files; /* Folder 0 is the one that the compiler ran in. */
	PU_ARRAY(struct pu_line_row) rows;
	PU_ARRAY(size_t) sequence_ends; /* Indexes in `rows`. */
	struct pu_range_map sequences;	/* To indexes in `sequence_ends`. */
};

/* Keeps the sequences that are code of `elf`. After a failure it has what could be read. */
enum pu_status pu_line_table_read(struct pu_line_table *table,
				  const struct pu_dwarf_sections *sections, uint64_t offset,
				  const struct pu_elf *elf);
void pu_line_table_free(struct pu_line_table *table);

/* NULL if no row covers the address. */
const struct pu_line_row *pu_line_table_find(const struct pu_line_table *table, uint64_t vaddr);
