/* The functions of the recorded kernel and its modules. */
#pragma once

#include "base/array.h"
#include "binary/binary.h"

/* Offsets in the text, in order of address. */
struct pu_kallsyms_lines {
	PU_ARRAY(uint32_t) offsets;
	bool needs_sorting;
};

/* All zeros is an empty table. Once it is read, any thread may look in it. */
struct pu_kallsyms {
	char *text;
	size_t size, capacity;
	struct pu_kallsyms_lines core, modules;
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

/* The binary's function at an address of the table, or NULL, and how far into it that is. */
const char *pu_kallsyms_find(const struct pu_kallsyms *kallsyms, const struct pu_binary *binary,
			     uint64_t address, uint64_t *offset);
