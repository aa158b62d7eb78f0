#include "perfdata/stream.h"

#include "base/error.h"

#include <inttypes.h>

/* Samples tend to have one size, which tells where the records after the next one will be. */
enum { PREFETCH_DISTANCE = 6 };

static inline size_t unread(const struct pu_feed *feed)
{
	return feed->end - feed->next;
}

static inline const uint8_t *next_bytes(const struct pu_feed *feed)
{
	return feed->chunk->bytes + feed->next;
}

static void leave_chunk(struct pu_feed *feed)
{
	if (feed->chunk)
		feed->chunk->is_filling = false;
	*feed = (struct pu_feed){};
}

/* Makes room for more bytes after the unread ones, which are less than a record. */
static enum pu_status make_room(struct pu_stream *stream, struct pu_feed *feed,
				struct pu_error *error)
{
	size_t carried = unread(feed);
	struct pu_chunk *chunk;
	enum pu_status status;

	if (feed->chunk && feed->end < feed->chunk->size)
		return PU_OK;
	status = pu_chunks_allocate(stream->chunks, &chunk, error);
	if (status)
		return status;
	if (feed->chunk)
		memcpy(chunk->bytes, next_bytes(feed), carried);
	leave_chunk(feed);
	*feed = (struct pu_feed){ .chunk = chunk, .end = carried };
	return pu_chunks_trim(stream->chunks, error);
}

static enum pu_status read_more(struct pu_stream *stream, struct pu_error *error)
{
	struct pu_feed *feed = &stream->stored;
	enum pu_status status = make_room(stream, feed, error);
	size_t size = 0;

	if (!status)
		status = pu_input_read(stream->input, feed->chunk->bytes + feed->end,
				       feed->chunk->size - feed->end, &size, error);
	if (status)
		return status;
	feed->end += size;
	return size ? PU_OK : PU_END;
}

static enum pu_status map_more(struct pu_stream *stream, struct pu_error *error)
{
	struct pu_feed *feed = &stream->stored;
	struct pu_chunk *chunk;
	enum pu_status status;

	if (stream->position + unread(feed) >= stream->end)
		return PU_END;
	leave_chunk(feed);
	status = pu_chunks_trim(stream->chunks, error);
	if (!status)
		status = pu_chunks_map(stream->chunks, stream->fd, stream->position, stream->end,
				       &chunk, error);
	if (!status)
		*feed = (struct pu_feed){ chunk, stream->position - chunk->file_offset,
					  chunk->size };
	return status;
}

static enum pu_status get_more(struct pu_stream *stream, struct pu_error *error)
{
	return stream->input ? read_more(stream, error) : map_more(stream, error);
}

static bool must_pause(const struct pu_stream *stream)
{
	return stream->input && stream->never_waits && pu_input_would_wait(stream->input);
}

static enum pu_status decompress_more(struct pu_stream *stream, struct pu_error *error)
{
	struct pu_feed *feed = &stream->decompressed;
	enum pu_status status = make_room(stream, feed, error);
	size_t size = 0, capacity;

	if (status)
		return status;
	capacity = feed->chunk->size - feed->end;
	status = pu_unzstd(&stream->zstd, feed->chunk->bytes + feed->end, capacity, &size, error);
	feed->end += size;
	stream->is_decompressing = size;
	return status;
}

/* All payloads are one zstd stream, in which records straddle them anywhere. */
static enum pu_status begin_payload(struct pu_stream *stream, const struct pu_stream_record *record,
				    struct pu_error *error)
{
	struct pu_cursor body = pu_cursor_over(record->bytes, record->size, stream->swap);

	pu_cursor_take(&body, PU_RECORD_HEADER_SIZE);
	if (record->type == PU_RECORD_COMPRESSED2)
		body = pu_cursor_split(&body, pu_cursor_u64(&body));
	if (body.failed || record->was_compressed)
		return pu_fail(error, PU_ERR_MALFORMED, "bad compressed record");
	stream->zstd.input = (ZSTD_inBuffer){ .src = body.next, .size = body.left };
	stream->is_decompressing = true;
	return PU_OK;
}

static inline bool is_plausible(uint32_t type)
{
	return (type && type <= UINT16_MAX) || type == PU_RECORD_HIPERF_CALLSTACK;
}

static enum pu_status reject(struct pu_feed *feed, const struct pu_stream_record *record,
			     struct pu_error *error)
{
	/* `perf record -o - &>FILE` ends with perf's messages. */
	if (!memcmp(next_bytes(feed), "[ perf record", PU_RECORD_HEADER_SIZE)) {
		feed->next = feed->end;
		return PU_END;
	}
	return pu_fail(error, PU_ERR_MALFORMED, "no record has type %" PRIu32 " and size %" PRIu32,
		       record->type, record->size);
}

/* Returns PU_AGAIN if the feed does not hold the whole record. */
static inline enum pu_status take_record(struct pu_feed *feed, bool swap,
					 struct pu_stream_record *record, struct pu_error *error)
{
	const uint8_t *bytes;
	size_t ahead;

	if (unread(feed) < PU_RECORD_HEADER_SIZE)
		return PU_AGAIN;
	bytes = next_bytes(feed);
	record->type = pu_load_u32(bytes, swap);
	record->size = pu_load_u16(bytes + offsetof(struct perf_event_header, size), swap);
	if (pu_unlikely(record->size < PU_RECORD_HEADER_SIZE || !is_plausible(record->type)))
		return reject(feed, record, error);
	if (unread(feed) < record->size)
		return PU_AGAIN;
	ahead = PREFETCH_DISTANCE * record->size;
	if (ahead + 64 < unread(feed)) {
		pu_prefetch(bytes + ahead);
		pu_prefetch(bytes + ahead + 32);
	}
	record->bytes = bytes;
	record->chunk = feed->chunk;
	feed->next += record->size;
	return PU_OK;
}

enum pu_status pu_stream_next(struct pu_stream *stream, struct pu_stream_record *record,
			      struct pu_error *error)
{
	enum pu_status status;

	do {
		bool is_inner = record->was_compressed = stream->is_decompressing;

		if (!is_inner)
			stream->record_position = stream->position;
		status = take_record(is_inner ? &stream->decompressed : &stream->stored,
				     stream->swap, record, error);
		if (status == PU_AGAIN) {
			if (is_inner)
				status = decompress_more(stream, error);
			else if (!must_pause(stream))
				status = get_more(stream, error);
		} else if (!status) {
			stream->position += is_inner ? 0 : record->size;
			if (record->type != PU_RECORD_COMPRESSED &&
			    record->type != PU_RECORD_COMPRESSED2)
				return PU_OK;
			status = begin_payload(stream, record, error);
		}
	} while (!status);

	stream->is_cut = unread(&stream->stored) || unread(&stream->decompressed);
	return status;
}

enum pu_status pu_stream_take(struct pu_stream *stream, void *bytes, uint64_t size,
			      struct pu_error *error)
{
	struct pu_feed *feed = &stream->stored;

	if (size && stream->is_decompressing)
		return pu_fail(error, PU_ERR_MALFORMED, "a compressed record has data after it");
	while (size) {
		enum pu_status status = unread(feed) ? PU_OK : get_more(stream, error);
		size_t step = PU_MIN(size, unread(feed));

		if (status) {
			stream->is_cut = true;
			return status;
		}
		if (bytes)
			bytes = mempcpy(bytes, next_bytes(feed), step);
		feed->next += step;
		stream->position += step;
		size -= step;
	}
	return PU_OK;
}

void pu_stream_finish(struct pu_stream *stream)
{
	leave_chunk(&stream->stored);
	leave_chunk(&stream->decompressed);
	ZSTD_freeDStream(stream->zstd.decoder);
	stream->zstd.decoder = nullptr;
}
