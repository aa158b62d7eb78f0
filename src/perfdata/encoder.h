/*
 * The cursor's opposite: bytes are appended in either byte order. Running out of memory sets
 * `failed` for good, so a caller writes straight through and tests it once.
 */
#pragma once

#include "base/array.h"
#include "base/cursor.h"

struct pu_encoder {
	PU_ARRAY(uint8_t) bytes;
	bool swap;
	bool failed;
};

static inline void pu_store_u16(void *place, uint16_t value, bool swap)
{
	value = swap ? bswap_16(value) : value;
	memcpy(place, &value, sizeof(value));
}

static inline void pu_store_u32(void *place, uint32_t value, bool swap)
{
	value = swap ? bswap_32(value) : value;
	memcpy(place, &value, sizeof(value));
}

static inline void pu_store_u64(void *place, uint64_t value, bool swap)
{
	value = swap ? bswap_64(value) : value;
	memcpy(place, &value, sizeof(value));
}

/* Appends `size` bytes for the caller to fill, and returns where they start, or NULL. */
static inline uint8_t *pu_encode_room(struct pu_encoder *encoder, size_t size)
{
	if (encoder->failed || !pu_array_reserve(&encoder->bytes, size + 1)) {
		encoder->failed = true;
		return nullptr;
	}
	encoder->bytes.count += size;
	return encoder->bytes.items + encoder->bytes.count - size;
}

static inline void pu_encode_bytes(struct pu_encoder *encoder, const void *bytes, size_t size)
{
	uint8_t *room = pu_encode_room(encoder, size);

	if (room && size)
		memcpy(room, bytes, size);
}

static inline void pu_encode_u32(struct pu_encoder *encoder, uint32_t value)
{
	pu_store_u32(&value, value, encoder->swap);
	pu_encode_bytes(encoder, &value, sizeof(value));
}

static inline void pu_encode_u64(struct pu_encoder *encoder, uint64_t value)
{
	pu_store_u64(&value, value, encoder->swap);
	pu_encode_bytes(encoder, &value, sizeof(value));
}

void pu_encode_zeros(struct pu_encoder *encoder, size_t count);

/* Zeros up to a multiple of 8 bytes from `start`. */
void pu_encode_padding(struct pu_encoder *encoder, size_t start);

/* The text, a NUL, and zeros up to a multiple of 8 bytes. */
void pu_encode_text(struct pu_encoder *encoder, const char *text);

/* Returns the record's offset, for the call that ends it. */
size_t pu_encode_record(struct pu_encoder *encoder, uint32_t type, uint16_t misc);
/* Fills in the record's size. If it is too large for that, takes it back and returns false. */
bool pu_encode_record_end(struct pu_encoder *encoder, size_t start);

static inline size_t pu_round_to_words(size_t size)
{
	return (size + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
}
