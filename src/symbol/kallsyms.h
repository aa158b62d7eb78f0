/* The functions of the recorded kernel, its modules and its BPF programs. */
#pragma once

#include "binary/binary.h"
#include "binary/symbol_list.h"

/* All zeros is an empty table. Once it is read, any thread may look in it. */
struct pu_kallsyms {
	struct pu_symbol_list core, modules;
	struct pu_arena names;
	bool is_same_boot;
};

/* Takes any PU_MODULE_KERNEL binary. Logs why, if the table stays empty. */
void pu_kallsyms_read(struct pu_kallsyms *kallsyms, struct pu_context *context,
		      struct pu_binary *binary);
void pu_kallsyms_free(struct pu_kallsyms *kallsyms);

/*
 * What to subtract from the binary's run-time addresses to get those in the table. False if the
 * table does not say where the binary was.
 */
bool pu_kallsyms_slide(const struct pu_kallsyms *kallsyms, const struct pu_binary *binary,
		       uint64_t *slide);

/* The function at an address of the table, if it belongs to the binary; else NULL. */
const struct pu_listed_symbol *pu_kallsyms_find(const struct pu_kallsyms *kallsyms,
						const struct pu_binary *binary, uint64_t address);
