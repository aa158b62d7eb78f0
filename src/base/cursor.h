/*
 * The one way to read foreign bytes. A read past the end yields 0 and sets `failed` for good, so a
 * parser reads straight through and tests `failed` before it trusts a value, and in every loop.
 */
#pragma once

#include "base/compiler.h"

#include <byteswap.h>
#include <stdint.h>
#include <string.h>

struct pu_cursor {
	const uint8_t *next;
	size_t left;
	bool swap; /* The bytes are not in the host's order. */
	bool failed;
};

static inline struct pu_cursor pu_cursor_over(const void *bytes, size_t size, bool swap)
{
	return (struct pu_cursor){ .next = bytes, .left = size, .swap = swap };
}

static inline void pu_cursor_fail(struct pu_cursor *cursor)
{
	cursor->failed = true;
	cursor->left = 0;
}

/* Steps over `size` bytes and returns where they start, or NULL. */
static inline const uint8_t *pu_cursor_take(struct pu_cursor *cursor, uint64_t size)
{
	const uint8_t *start = cursor->next;

	if (pu_unlikely(size > cursor->left || cursor->failed)) {
		pu_cursor_fail(cursor);
		return nullptr;
	}
	if (size) {
		cursor->next += size;
		cursor->left -= size;
	}
	return start;
}

static inline const uint8_t *pu_cursor_take_array(struct pu_cursor *cursor, uint64_t count,
						  size_t item_size)
{
	uint64_t size;

	return pu_cursor_take(cursor, ckd_mul(&size, count, item_size) ? UINT64_MAX : size);
}

/* Splits off the next `size` bytes, so that their parser cannot read what follows them. */
static inline struct pu_cursor pu_cursor_split(struct pu_cursor *cursor, uint64_t size)
{
	struct pu_cursor part = pu_cursor_over(pu_cursor_take(cursor, size), size, cursor->swap);

	if (cursor->failed)
		pu_cursor_fail(&part);
	return part;
}

/* The loads are for bytes whose bounds are already checked. They need no alignment. */
static inline uint16_t pu_load_u16(const void *bytes, bool swap)
{
	uint16_t value;

	memcpy(&value, bytes, sizeof(value));
	return swap ? bswap_16(value) : value;
}

static inline uint32_t pu_load_u32(const void *bytes, bool swap)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return swap ? bswap_32(value) : value;
}

static inline uint64_t pu_load_u64(const void *bytes, bool swap)
{
	uint64_t value;

	memcpy(&value, bytes, sizeof(value));
	return swap ? bswap_64(value) : value;
}

static inline uint8_t pu_cursor_u8(struct pu_cursor *cursor)
{
	const uint8_t *bytes = pu_cursor_take(cursor, 1);

	return bytes ? *bytes : 0;
}

static inline uint16_t pu_cursor_u16(struct pu_cursor *cursor)
{
	const uint8_t *bytes = pu_cursor_take(cursor, 2);

	return bytes ? pu_load_u16(bytes, cursor->swap) : 0;
}

static inline uint32_t pu_cursor_u32(struct pu_cursor *cursor)
{
	const uint8_t *bytes = pu_cursor_take(cursor, 4);

	return bytes ? pu_load_u32(bytes, cursor->swap) : 0;
}

static inline uint64_t pu_cursor_u64(struct pu_cursor *cursor)
{
	const uint8_t *bytes = pu_cursor_take(cursor, 8);

	return bytes ? pu_load_u64(bytes, cursor->swap) : 0;
}

/* An unsigned integer of 1, 2, 4 or 8 bytes. */
uint64_t pu_cursor_uint(struct pu_cursor *cursor, unsigned size);
int64_t pu_cursor_int(struct pu_cursor *cursor, unsigned size);

uint64_t pu_cursor_uleb(struct pu_cursor *cursor);
int64_t pu_cursor_sleb(struct pu_cursor *cursor);

/* Text up to and including a NUL. Yields "" if there is none. */
const char *pu_cursor_string(struct pu_cursor *cursor);

/* Copies the sign of a number of 1 to 64 bits into the bits above it. */
static inline int64_t pu_sign_extend(uint64_t value, unsigned bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}
