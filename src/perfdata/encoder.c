#include "perfdata/encoder.h"

#include "perfdata/format.h"

#include <linux/perf_event.h>

void pu_encode_zeros(struct pu_encoder *encoder, size_t count)
{
	uint8_t *room = pu_encode_room(encoder, count);

	if (room)
		memset(room, 0, count);
}

void pu_encode_padding(struct pu_encoder *encoder, size_t start)
{
	size_t size = encoder->bytes.count - start;

	pu_encode_zeros(encoder, pu_round_to_words(size) - size);
}

void pu_encode_text(struct pu_encoder *encoder, const char *text)
{
	size_t length = strlen(text);

	pu_encode_bytes(encoder, text, length);
	pu_encode_zeros(encoder, pu_round_to_words(length + 1) - length);
}

size_t pu_encode_record(struct pu_encoder *encoder, uint32_t type, uint16_t misc)
{
	struct perf_event_header header = {};
	size_t start = encoder->bytes.count;

	pu_store_u32(&header.type, type, encoder->swap);
	pu_store_u16(&header.misc, misc, encoder->swap);
	pu_encode_bytes(encoder, &header, sizeof(header));
	return start;
}

bool pu_encode_record_end(struct pu_encoder *encoder, size_t start)
{
	size_t size = encoder->bytes.count - start;

	if (size > PU_MAX_RECORD_SIZE) {
		encoder->bytes.count = start;
		return false;
	}
	if (!encoder->failed)
		pu_store_u16(encoder->bytes.items + start +
				     offsetof(struct perf_event_header, size),
			     size, encoder->swap);
	return true;
}
