/* Reading ahead: records go into the queue, and those of perf's own take effect. */
#include "base/error.h"
#include "perfdata/describe.h"
#include "perfdata/reader.h"

#include <inttypes.h>

/* A scan ends at a round marker, or else after this many bytes. */
enum { SCAN_SIZE = 256 << 10 };

/* A round can hold records older than some of the last round's, but none of the one before. */
static void finish_round(struct pu_part *part)
{
	part->horizon = part->newest_of_last_round;
	part->newest_of_last_round = part->newest;
}

static enum pu_status remember_deferred(struct pu_reader *reader,
					const struct pu_stream_record *stored,
					const struct pu_record *record, struct pu_error *error)
{
	struct pu_deferred_place *place;
	struct pu_deferred_chain chain;

	if (!pu_decode_deferred_chain(&reader->source.header, record->bytes, &chain))
		return pu_fail(error, PU_ERR_MALFORMED,
			       "a deferred call chain overruns its record");
	if (pu_map_get(&reader->deferred_places, record->tid, chain.cookie))
		return PU_OK;
	place = malloc(sizeof(*place));
	if (!place ||
	    !pu_map_put_pointer(&reader->deferred_places, record->tid, chain.cookie, place)) {
		free(place);
		return pu_fail_nomem(error);
	}
	*place = (struct pu_deferred_place){ stored->chunk, stored->bytes - stored->chunk->bytes };
	stored->chunk->holders++;
	return PU_OK;
}

static inline enum pu_status enqueue(struct pu_reader *reader, struct pu_part *part,
				     const struct pu_stream_record *stored, struct pu_error *error)
{
	struct pu_record record;
	uint64_t key;

	if (!pu_record_parse(&reader->source.header, stored->bytes, &record))
		return pu_fail(error, PU_ERR_MALFORMED, "a record of type %" PRIu32 " is too short",
			       record.type);
	if (pu_unlikely(!record.event)) {
		reader->unknown_samples++;
		return PU_OK;
	}
	if (pu_unlikely(reader->queue.heap.count >= PU_MAX_RUNS))
		return pu_fail(error, PU_ERR_UNSUPPORTED,
			       "more than %d runs of records are out of order", PU_MAX_RUNS);
	key = pu_reader_key(reader, &record);
	if (!pu_queue_add(&reader->queue, stored, key, part->stream.record_position))
		return pu_fail_nomem(error);
	reader->queued_size += record.size;
	part->newest = PU_MAX(part->newest, key);
	if (pu_unlikely(record.type == PU_RECORD_CALLCHAIN_DEFERRED))
		return remember_deferred(reader, stored, &record, error);
	return PU_OK;
}

static enum pu_status finish_description(struct pu_reader *reader, struct pu_error *error)
{
	if (reader->is_described)
		return PU_OK;
	if (!reader->source.header.events.count)
		return pu_fail(error, PU_ERR_MALFORMED, "the recording has no events");
	reader->is_described = pu_header_finish(&reader->source.header);
	return reader->is_described ? PU_OK : pu_fail_nomem(error);
}

static enum pu_status describe_tracing_data(struct pu_reader *reader, struct pu_cursor data,
					    struct pu_error *error)
{
	if (!reader->is_described &&
	    !pu_describe_feature(&reader->source.header, PU_FEATURE_TRACING_DATA, data))
		return pu_fail_nomem(error);
	return PU_OK;
}

/* Adds to `joined` the bytes of a record's body, and then `extra` bytes from after the record. */
static enum pu_status join(struct pu_reader *reader, struct pu_part *part, struct pu_cursor body,
			   uint64_t extra, struct pu_error *error)
{
	uint64_t size = body.left + extra;
	enum pu_status status;
	uint8_t *end;

	if (reader->is_described || !size)
		return pu_stream_take(&part->stream, nullptr, extra, error);
	if (size > PU_MAX_FEATURE_SIZE - reader->joined.count)
		return pu_fail(error, PU_ERR_UNSUPPORTED, "a record has more than %d MiB of data",
			       PU_MAX_FEATURE_SIZE >> 20);
	if (!pu_array_reserve(&reader->joined, size))
		return pu_fail_nomem(error);
	end = mempcpy(reader->joined.items + reader->joined.count, body.next, body.left);
	status = pu_stream_take(&part->stream, end, extra, error);
	reader->joined.count += size;
	return status;
}

static struct pu_cursor take_joined(struct pu_reader *reader)
{
	size_t size = reader->joined.count;

	reader->joined.count = 0;
	return pu_cursor_over(reader->joined.items, size, reader->source.header.swap);
}

/* perf puts the data after the record, and simpleperf inside it. */
static enum pu_status read_tracing_data(struct pu_reader *reader, struct pu_part *part,
					struct pu_cursor body, struct pu_error *error)
{
	uint32_t size = pu_cursor_u32(&body);
	enum pu_status status;

	if (body.left >= size)
		return describe_tracing_data(reader, body, error);
	body.left = 0;
	status = join(reader, part, body, size, error);
	return status ? status : describe_tracing_data(reader, take_joined(reader), error);
}

static enum pu_status finish_split_record(struct pu_reader *reader, struct pu_error *error)
{
	struct pu_cursor whole = take_joined(reader);
	uint32_t type = pu_cursor_u32(&whole);

	if (type != PU_RECORD_SIMPLEPERF_TRACING_DATA && type != PU_RECORD_TRACING_DATA)
		return PU_OK;
	pu_cursor_take(&whole, 2 * sizeof(uint32_t)); /* The record's size and the data's. */
	return describe_tracing_data(reader, whole, error);
}

/* Whether a record of perf's own is of use to the pipeline, or belongs in a converted file. */
static bool is_lent(uint32_t type)
{
	return type == PU_RECORD_BUILD_ID || type == PU_RECORD_ID_INDEX ||
	       (type >= PU_RECORD_THREAD_MAP && type <= PU_RECORD_TIME_CONV);
}

static enum pu_status handle_user_record(struct pu_reader *reader, struct pu_part *part,
					 const struct pu_stream_record *record,
					 struct pu_error *error)
{
	struct pu_header *header = &reader->source.header;
	struct pu_cursor body = pu_cursor_over(record->bytes + PU_RECORD_HEADER_SIZE,
					       record->size - PU_RECORD_HEADER_SIZE, header->swap);
	enum pu_status status = PU_OK;

	switch (record->type) {
	case PU_RECORD_FINISHED_ROUND:
		finish_round(part);
		return PU_OK;
	case PU_RECORD_FINISHED_INIT:
		return finish_description(reader, error);
	case PU_RECORD_AUXTRACE:
		return pu_stream_take(&part->stream, nullptr, pu_cursor_u64(&body), error);
	case PU_RECORD_TRACING_DATA:
	case PU_RECORD_SIMPLEPERF_TRACING_DATA:
		return read_tracing_data(reader, part, body, error);
	case PU_RECORD_SIMPLEPERF_SPLIT:
		return join(reader, part, body, 0, error);
	case PU_RECORD_SIMPLEPERF_SPLIT_END:
		return finish_split_record(reader, error);
	case PU_RECORD_ATTR:
		if (reader->is_described || reader->queue.runs_made)
			return pu_fail(error, PU_ERR_UNSUPPORTED,
				       "an event is added after the start");
		break;
	default:
		break;
	}
	if (!reader->is_described)
		status = pu_describe_record(header, record->type, body, error);
	if (status || !is_lent(record->type) || !header->events.count)
		return status;
	return enqueue(reader, part, record, error);
}

static bool all_records_have_times(const struct pu_header *header)
{
	const struct perf_event_attr *attr = &header->events.items[0]->attr;

	return attr->sample_id_all && (attr->sample_type & PERF_SAMPLE_TIME);
}

/* perf describes the recording among the records that it synthesizes, before the first sample. */
static enum pu_status handle_early_record(struct pu_reader *reader, uint32_t type,
					  struct pu_error *error)
{
	const struct pu_header *header = &reader->source.header;

	if (header->events.count)
		reader->has_times = all_records_have_times(header);
	if (type == PERF_RECORD_SAMPLE || (type < PU_RECORD_USER_START && !header->events.count))
		return finish_description(reader, error);
	return PU_OK;
}

static enum pu_status scan_records(struct pu_reader *reader, struct pu_part *part,
				   struct pu_error *error)
{
	struct pu_stream_record record;
	enum pu_status status;
	size_t scanned = 0;

	do {
		status = pu_stream_next(&part->stream, &record, error);
		if (pu_unlikely(!reader->is_described) && !status)
			status = handle_early_record(reader, record.type, error);
		if (status)
			return status;
		if (record.type < PU_RECORD_USER_START)
			status = enqueue(reader, part, &record, error);
		else
			status = handle_user_record(reader, part, &record, error);
		scanned += record.size;
	} while (!status && scanned < SCAN_SIZE && record.type != PU_RECORD_FINISHED_ROUND &&
		 record.type != PU_RECORD_FINISHED_INIT);
	if (part->is_one_ring)
		finish_round(part);
	return status;
}

static void keep_failure(struct pu_reader *reader, const struct pu_part *part,
			 const struct pu_error *error)
{
	int os_errno = error->os_errno;

	if (reader->failure.status)
		return;
	pu_fail(&reader->failure, error->status, "%s%s at offset %" PRIu64 ": %s", part->name,
		error->status == PU_ERR_MALFORMED ? " is damaged" : ",",
		part->stream.record_position, error->message);
	reader->failure.os_errno = os_errno;
}

static void note_end(struct pu_reader *reader, const struct pu_part *part)
{
	const struct pu_stream *stream = &part->stream;
	struct pu_error error;

	if (stream->is_cut && part->is_whole) {
		pu_fail(&error, PU_ERR_MALFORMED, "a record runs past the end of the data");
		keep_failure(reader, part, &error);
	} else if (!reader->failure.status && (stream->is_cut || part->is_unfinished ||
					       (stream->input && pu_input_is_cut(stream->input)))) {
		pu_log(reader->context, PU_LOG_WARNING,
		       "%s is cut short: its last whole record ends at offset %" PRIu64, part->name,
		       stream->record_position);
	}
}

bool pu_reader_scan(struct pu_reader *reader, struct pu_part *part)
{
	struct pu_error error = {};
	enum pu_status status = scan_records(reader, part, &error);

	if (!status || status == PU_AGAIN)
		return !status;
	if (status == PU_END)
		note_end(reader, part);
	else
		keep_failure(reader, part, &error);
	part->has_ended = true;
	part->horizon = UINT64_MAX;
	pu_stream_finish(&part->stream);
	return true;
}

enum pu_status pu_reader_describe(struct pu_reader *reader, struct pu_error *error)
{
	struct pu_part *first = reader->parts.items;
	const struct pu_header *header = &reader->source.header;

	while (!reader->is_described && !first->has_ended)
		pu_reader_scan(reader, first);
	pu_array_free(&reader->joined);
	if (!header->events.count && reader->failure.status) {
		if (error)
			*error = reader->failure;
		return reader->failure.status;
	}
	if (!header->events.count)
		return pu_fail(error, PU_ERR_MALFORMED, "%s has no events", first->name);
	/* From here on, a thread that waited for a pipe would keep the session from closing. */
	first->stream.never_waits = true;
	if (first->stream.input)
		reader->source.poll_fd = first->stream.fd;
	reader->has_times = all_records_have_times(header);
	return finish_description(reader, error);
}
