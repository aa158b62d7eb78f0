#include "base/build_id.h"

#include "base/compiler.h"

#include <string.h>

struct pu_build_id pu_build_id_from(const void *bytes, size_t size)
{
	struct pu_build_id id = { .size = PU_MIN(size, PU_BUILD_ID_MAX) };

	if (id.size)
		memcpy(id.bytes, bytes, id.size);
	return id;
}

bool pu_build_id_equal(const struct pu_build_id *a, const struct pu_build_id *b)
{
	return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

void pu_build_id_hex(const struct pu_build_id *id, char hex[PU_BUILD_ID_HEX_SIZE])
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < id->size; i++) {
		*hex++ = digits[id->bytes[i] >> 4];
		*hex++ = digits[id->bytes[i] & 15];
	}
	*hex = '\0';
}
