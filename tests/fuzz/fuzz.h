/* What the fuzz targets share. Each runs in the folder that seeds.py has made. */
#pragma once

#include "perfunwind.h"

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition) \
	((condition) ? (void)0 : \
		       (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Options under which the paths in an input lead only into that folder. */
struct pu_options confined_options();

/* Each reads all that its argument points to, and folds it into a hash. */
uint64_t hash_name(uint64_t hash, const struct pu_name *name);
uint64_t hash_sample(uint64_t hash, const struct pu_sample *sample);
