/* Gathering the files that a recording needs, in a folder that serves as its --symfs. */
#pragma once

#include "binary/binary.h"

struct pu_archive_totals {
	size_t files;
	size_t missing; /* Binaries that were needed, but have no usable file. */
};

/* Copies all that the catalog has been asked for. No other thread may be using it. */
enum pu_status pu_catalog_archive(struct pu_catalog *catalog, const char *folder,
				  struct pu_archive_totals *totals, struct pu_error *error);
