/*
 * What stands in for the build id of a file that has none. A stamp is a hash of the file's size and
 * time. The recorder puts it in the upper half of a mapping's inode generation, which the kernel
 * leaves zero, and keeps a copy of the file in the build-id cache under that number.
 */
#pragma once

#include <inttypes.h>
#include <sys/stat.h>

/* An inode's generation with its file's stamp. */
uint64_t pu_stamp_generation(uint64_t generation, const struct stat *status);

static inline bool pu_is_stamped(uint64_t generation)
{
	return generation > UINT32_MAX;
}

/* The copy's place, given the cache, the file's own path, its inode and its stamped generation. */
#define PU_STAMPED_COPY_FORMAT "%s/%s/%" PRIx64 "-%016" PRIx64 "/elf"
