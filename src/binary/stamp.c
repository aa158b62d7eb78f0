#include "binary/stamp.h"

#include "binary/file.h"

#include <endian.h>
#include <xxhash.h>

uint64_t pu_stamp_generation(uint64_t generation, const struct stat *status)
{
	/* In one byte order, so that any host makes the same stamp. */
	const uint64_t facts[] = { htole64(status->st_size),
				   htole64(pu_nanoseconds(status->st_mtim)) };
	uint32_t stamp = XXH3_64bits(facts, sizeof(facts));

	return (uint64_t)PU_MAX(stamp, 1) << 32 | (uint32_t)generation;
}
