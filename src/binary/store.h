/*
 * Putting copies of files into a tree, such as a build-id cache or an archive. A copy appears whole
 * or not at all, only its owner may read it, and no path leads out of the tree.
 */
#pragma once

#include "binary/elf.h"

/* An ELF file, or else the first `size` bytes at most of an open one. */
struct pu_contents {
	const char *name; /* For messages. */
	struct pu_elf *elf;
	int fd;
	uint64_t size;
};

struct pu_store {
	const char *root; /* Made if it is not there. */
	bool replaces;	  /* Otherwise a file that is there must already have the same bytes. */
};

static inline struct pu_contents pu_contents_of_elf(struct pu_elf *elf)
{
	return (struct pu_contents){ elf->path, elf, -1, elf->image.size };
}

PU_PRINTF(4, 5)
enum pu_status pu_store_put(const struct pu_store *store, const struct pu_contents *contents,
			    struct pu_error *error, const char *format, ...);

/*
 * Puts a file where perf does in a build-id cache, which is at `cache` in the tree: the file at
 * PATH/ID/NAME, and a link to its folder in .build-id.
 */
enum pu_status pu_store_put_cached(const struct pu_store *store, const char *cache,
				   const char *path, const struct pu_build_id *id, const char *name,
				   const struct pu_contents *contents, struct pu_error *error);
