/* What the library knows of a public location: enough to name it. */
#pragma once

#include "binary/jit.h"

struct pu_place {
	struct pu_location location;
	struct pu_binary *binary;	    /* NULL for PU_MODULE_NONE. */
	const struct pu_jit_code *jit_code; /* NULL unless a runtime has described the code. */
	bool has_elf_vaddr;		    /* The file is there, and has code at this offset. */
};

static inline const struct pu_place *pu_place_of(const struct pu_location *location)
{
	return PU_CONTAINER(location, const struct pu_place, location);
}
