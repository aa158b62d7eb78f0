#include "base/cursor.h"

uint64_t pu_cursor_uint(struct pu_cursor *cursor, unsigned size)
{
	switch (size) {
	case 1:
		return pu_cursor_u8(cursor);
	case 2:
		return pu_cursor_u16(cursor);
	case 4:
		return pu_cursor_u32(cursor);
	case 8:
		return pu_cursor_u64(cursor);
	default:
		pu_cursor_fail(cursor);
		return 0;
	}
}

int64_t pu_cursor_int(struct pu_cursor *cursor, unsigned size)
{
	uint64_t value = pu_cursor_uint(cursor, size);

	return cursor->failed ? 0 : pu_sign_extend(value, 8 * size);
}

static uint64_t read_leb(struct pu_cursor *cursor, unsigned *bits)
{
	uint64_t value = 0;

	for (*bits = 7; *bits <= 70; *bits += 7) {
		uint8_t byte = pu_cursor_u8(cursor);

		value |= (uint64_t)(byte & 0x7f) << (*bits - 7);
		if (!(byte & 0x80))
			return cursor->failed ? 0 : value;
	}
	pu_cursor_fail(cursor);
	return 0;
}

uint64_t pu_cursor_uleb(struct pu_cursor *cursor)
{
	unsigned bits;

	return read_leb(cursor, &bits);
}

int64_t pu_cursor_sleb(struct pu_cursor *cursor)
{
	unsigned bits;
	uint64_t value = read_leb(cursor, &bits);

	return pu_sign_extend(value, PU_MIN(bits, 64));
}

const char *pu_cursor_string(struct pu_cursor *cursor)
{
	size_t length = cursor->left ? strnlen((const char *)cursor->next, cursor->left) : 0;
	const uint8_t *text = pu_cursor_take(cursor, (uint64_t)length + 1);

	return text ? (const char *)text : "";
}
