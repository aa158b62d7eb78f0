/* The ELF files in and below the user's folders of binaries and debug files, by build id. */
#pragma once

#include "binary/catalog.h"

struct pu_indexed_file {
	const char *path;
	struct pu_build_id id;
	bool is_vdso;
};

/* Yields each file in a fixed order, starting from NULL. The first call reads the folders. */
const struct pu_indexed_file *pu_folders_next(struct pu_catalog *catalog,
					      const struct pu_indexed_file *previous);

void pu_folder_index_free(struct pu_folder_index *index);
