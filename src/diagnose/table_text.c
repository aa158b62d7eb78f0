#include "diagnose/table_text.h"

#include "base/error.h"
#include "binary/symtab.h"
#include "diagnose/row_text.h"
#include "output/text.h"
#include "table/table.h"

#include <inttypes.h>

struct listing {
	struct pu_binary *binary;
	const struct pu_arch *arch;
	struct pu_table *table;
	uint64_t functions, rows, full_rows;
};

static void print_function(const struct listing *listing, const struct pu_function *function)
{
	const struct pu_compact_rows *rows = pu_table_rows(listing->table, function);
	struct pu_symbol symbol;

	if (pu_symtab_find(pu_binary_symtab(listing->binary), function->start, &symbol) &&
	    symbol.vaddr == function->start) {
		print_escaped(stdout, symbol.name);
		printf(":\n");
	}
	for (size_t i = 0; rows && i < rows->count; i++) {
		printf("%12" PRIx64 "  ", function->start + rows->rows[i].offset);
		print_step(pu_table_step(listing->table, rows->rows[i].step), listing->arch);
		printf("\n");
	}
}

static void count_function(struct listing *listing, const struct pu_function *function)
{
	const struct pu_compact_rows *rows = pu_table_rows(listing->table, function);

	listing->functions++;
	for (size_t i = 0; rows && i < rows->count; i++) {
		listing->rows++;
		listing->full_rows +=
			pu_table_step(listing->table, rows->rows[i].step).kind == PU_STEP_FULL;
	}
}

static void go_through_functions(struct listing *listing, bool prints)
{
	for (size_t section = 0; section < PU_TABLE_SECTIONS; section++) {
		const struct pu_cfi *cfi = pu_table_section(listing->table, section);

		for (size_t i = 0; i < cfi->fde_count && !ferror(stdout); i++) {
			struct pu_function function = { cfi, i, pu_cfi_position(cfi, i).start };
			struct pu_function used;

			if (!pu_table_find_function(listing->table, function.start, &used) ||
			    used.cfi != cfi || used.index != i)
				continue;
			count_function(listing, &function);
			if (prints)
				print_function(listing, &function);
		}
	}
}

static enum pu_status print_address(const struct listing *listing, uint64_t vaddr,
				    struct pu_error *error)
{
	struct pu_function function;
	struct pu_step step;
	struct pu_row row;

	if (!pu_table_find(listing->table, vaddr, &function, &step))
		return pu_fail(error, PU_ERR_INVALID, "%s has no CFI for address 0x%" PRIx64,
			       listing->binary->module.path, vaddr);
	print_function(listing, &function);
	printf("\nAt %" PRIx64 ":\n  step: ", vaddr);
	print_step(pu_step_at(step, listing->arch, vaddr), listing->arch);
	if (pu_function_row(&function, listing->arch, vaddr, &row)) {
		printf("\n  row:  ");
		print_row(&row, listing->arch);
	}
	printf("\n");
	return PU_OK;
}

static void print_totals(const struct listing *listing)
{
	uint64_t size = listing->functions * sizeof(struct pu_compact_rows) +
			listing->rows * sizeof(struct pu_compact_row) +
			pu_table_step_count(listing->table) * sizeof(struct pu_step);

	printf("\n%" PRIu64 " rows of %" PRIu64 " functions in %" PRIu64 " bytes; %" PRIu64
	       " (%.2f%%) need full CFI\n",
	       listing->rows, listing->functions, size, listing->full_rows,
	       listing->rows ? 100.0 * listing->full_rows / listing->rows : 0);
}

static enum pu_status print_binary(struct pu_binary *binary, const uint64_t *vaddr,
				   struct pu_error *error)
{
	const struct pu_elf *elf = pu_binary_elf(binary);
	struct listing listing = { .binary = binary };
	enum pu_status status;

	if (!elf)
		return pu_fail(error, PU_ERR_IO, "%s", pu_binary_problem(binary));
	listing.arch = pu_arch_by_elf(elf->machine, elf->word_size);
	if (!listing.arch)
		return pu_fail(error, PU_ERR_UNSUPPORTED, "%s: cannot unwind ELF machine %u",
			       binary->module.path, elf->machine);
	listing.table = pu_table_new(binary, nullptr, listing.arch);
	if (!listing.table)
		return pu_fail_nomem(error);
	status = vaddr ? print_address(&listing, *vaddr, error) : PU_OK;
	if (status == PU_OK) {
		go_through_functions(&listing, !vaddr);
		print_totals(&listing);
	}
	pu_table_free(listing.table);
	return status;
}

enum pu_status print_table(const char *path, const struct pu_options *options,
			   const uint64_t *vaddr, struct pu_error *error)
{
	struct pu_context context;
	enum pu_status status = pu_context_init(&context, options, error);
	struct pu_catalog *catalog;
	struct pu_binary *binary;

	if (status != PU_OK)
		return status;
	catalog = pu_catalog_new(&context, nullptr, false);
	binary = catalog ? pu_catalog_mapped(catalog, &(struct pu_mmap){ .path = path }) : nullptr;
	status = binary ? print_binary(binary, vaddr, error) : pu_fail_nomem(error);
	if (context.out_of_memory)
		status = pu_fail_nomem(error);
	pu_catalog_free(catalog);
	pu_context_destroy(&context);
	return status;
}
