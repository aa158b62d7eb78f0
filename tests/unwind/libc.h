/* The C library as test data: it has compilers' tables, assembly's, a PLT and signal frames. */
#pragma once

#include "table/table.h"
#include "unit.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

struct libc {
	struct pu_context context;
	struct pu_catalog *catalog;
	struct pu_elf *elf;
	struct pu_table *table;
	const struct pu_cfi *cfi;
};

static inline void libc_open(struct libc *libc)
{
	struct pu_binary *binary;
	Dl_info where;

	assert_true(dladdr(gnu_get_libc_version(), &where));
	assert_int_equal(pu_context_init(&libc->context, nullptr, nullptr), PU_OK);
	libc->catalog = pu_catalog_new(&libc->context, nullptr, false);
	binary = pu_catalog_mapped(libc->catalog, &(struct pu_mmap){ .path = where.dli_fname });
	libc->elf = pu_binary_elf(binary);
	libc->table = pu_table_new(binary, nullptr, pu_arch_host());
	libc->cfi = pu_table_section(libc->table, 0);
	if (libc->cfi->fde_count < 1000) /* On arm it has EXIDX instead. */
		skip();
}

static inline void libc_close(struct libc *libc)
{
	pu_table_free(libc->table);
	pu_catalog_free(libc->catalog);
	pu_context_destroy(&libc->context);
}
