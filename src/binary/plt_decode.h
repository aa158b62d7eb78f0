/* Recognises the PLT entries that bfd, gold, lld and mold write. */
#pragma once

#include "base/cursor.h"

struct pu_plt_site {
	struct pu_cursor code; /* From here to the end of the section. */
	uint64_t vaddr;
	/* What %ebx holds on i386, judged by a slot that is before it, and by one that is after. */
	uint64_t base_of_earlier_slots, base_of_later_slots;
};

struct pu_plt_target {
	uint64_t value; /* The address of the GOT slot that the stub jumps through, unless: */
	enum { PU_PLT_SLOT, PU_PLT_RELOCATION_INDEX, PU_PLT_RELOCATION_OFFSET } kind;
	unsigned length; /* Of the instructions that were read. */
};

struct pu_plt_format {
	unsigned machine;
	unsigned alignment, max_size; /* Of an entry. */
	uint32_t irelative;	      /* The type of an ifunc's relocation. */
	bool (*decode)(struct pu_plt_site site, struct pu_plt_target *target);
};

/* NULL for an unknown machine. */
const struct pu_plt_format *pu_plt_format_of(unsigned machine);
