#include "perfdata/writer.h"

#include "base/error.h"
#include "base/pool.h"
#include "perfdata/file.h"
#include "perfdata/preamble.h"
#include "perfdata/rewrite.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum {
	FLUSH_SIZE = 256 << 10,
	PAYLOAD_INPUT_SIZE = 60 << 10, /* Fits in a record even if it does not compress. */
};

/* What follows the records of a file. */
struct ending {
	struct pu_encoder features;
	uint64_t offset, feature_bits;
};

struct pu_writer {
	int fd;
	struct pu_preamble preamble;
	struct pu_encoder records, compressed, scratch;
	ZSTD_CCtx *compressor; /* NULL if there is no compression. */
	struct pu_pool known_build_ids;
	bool has_folded_ids; /* An event has more ids than a pipe can list, so it uses its first. */
	uint64_t data_start;
	struct ending ending, next_ending; /* Of a pipe, only the offset is used. */
	struct pu_error failure;
};

static enum pu_status report(const struct pu_writer *writer, struct pu_error *error)
{
	if (writer->failure.status && error)
		*error = writer->failure;
	return writer->failure.status;
}

static void fail_to_write(struct pu_writer *writer)
{
	pu_fail_errno(&writer->failure, "cannot write %s", writer->preamble.options.name);
}

static bool write_at(const struct pu_writer *writer, uint64_t offset,
		     const struct pu_encoder *bytes)
{
	return lseek(writer->fd, offset, SEEK_SET) >= 0 &&
	       pu_write_all(writer->fd, bytes->bytes.items, bytes->bytes.count);
}

/* The scratch buffer has held the preamble, so it has the room. */
static bool write_file_header(struct pu_writer *writer, uint64_t data_end, uint64_t feature_bits)
{
	writer->scratch.bytes.count = 0;
	pu_encode_file_header(&writer->scratch, writer->preamble.header, writer->data_start,
			      data_end, feature_bits);
	return write_at(writer, 0, &writer->scratch);
}

static bool write_ending(struct pu_writer *writer, const struct ending *ending)
{
	return write_at(writer, ending->offset, &ending->features) &&
	       write_file_header(writer, ending->offset, ending->feature_bits);
}

/* The records overwrite the features, which the header disowns meanwhile. */
static void append_to_file(struct pu_writer *writer, const struct pu_encoder *records)
{
	struct ending old = writer->ending, *next = &writer->next_ending;

	next->offset = old.offset + records->bytes.count;
	next->features.bytes.count = 0;
	next->feature_bits = pu_encode_features(&next->features, &writer->preamble, next->offset);
	if (next->features.failed) {
		pu_fail_nomem(&writer->failure);
	} else if (write_file_header(writer, old.offset, 0) &&
		   write_at(writer, old.offset, records) && write_ending(writer, next)) {
		writer->ending = *next;
		*next = old;
	} else {
		fail_to_write(writer);
		/* Going back needs no new space. If it fails too, only the features are lost. */
		if (!ftruncate(writer->fd, old.offset + old.features.bytes.count))
			write_ending(writer, &old);
	}
}

static void append(struct pu_writer *writer, const struct pu_encoder *records)
{
	if (records->failed || writer->preamble.build_ids.failed)
		pu_fail_nomem(&writer->failure);
	else if (!writer->preamble.options.is_pipe)
		append_to_file(writer, records);
	else if (pu_write_all(writer->fd, records->bytes.items, records->bytes.count))
		writer->ending.offset += records->bytes.count;
	else
		fail_to_write(writer);
}

/* As perf has it: one zstd frame that never ends, cut into records. */
static void compress_records(struct pu_writer *writer)
{
	struct pu_encoder *out = &writer->compressed;
	ZSTD_inBuffer input = { .src = writer->records.bytes.items };

	out->bytes.count = 0;
	out->failed = writer->records.failed;
	while (input.pos < writer->records.bytes.count && !out->failed) {
		size_t start = pu_encode_record(out, PU_RECORD_COMPRESSED, 0);
		ZSTD_outBuffer output = { .size = PU_MAX_RECORD_SIZE - PU_RECORD_HEADER_SIZE };

		input.size = PU_MIN(writer->records.bytes.count, input.pos + PAYLOAD_INPUT_SIZE);
		output.dst = pu_encode_room(out, output.size);
		if (!output.dst ||
		    ZSTD_compressStream2(writer->compressor, &output, &input, ZSTD_e_flush)) {
			out->failed = true;
			return;
		}
		out->bytes.count -= output.size - output.pos;
		pu_encode_record_end(out, start);
	}
}

static void encode_empty_record(struct pu_encoder *out, uint32_t type)
{
	pu_encode_record_end(out, pu_encode_record(out, type, 0));
}

enum pu_status pu_writer_flush(struct pu_writer *writer, struct pu_error *error)
{
	if (writer->failure.status)
		return report(writer, error);
	/* A reader holds each round back until the next has ended. */
	encode_empty_record(&writer->records, PU_RECORD_FINISHED_ROUND);
	encode_empty_record(&writer->records, PU_RECORD_FINISHED_ROUND);
	if (writer->compressor)
		compress_records(writer);
	append(writer, writer->compressor ? &writer->compressed : &writer->records);
	writer->records.bytes.count = 0;
	return report(writer, error);
}

static void set_field(uint8_t *bytes, const struct pu_record *record, uint64_t field,
		      uint64_t value, bool swap)
{
	size_t offset = pu_record_field_offset(record, field);

	if (offset)
		pu_store_u64(bytes + offset, value, swap);
}

/* `bytes` is the record's copy, in which the fields to be changed have not moved. */
static void amend(const struct pu_writer *writer, uint8_t *bytes, const struct pu_record *record,
		  const struct pu_sample *sample)
{
	const struct pu_header *header = writer->preamble.header;
	const struct pu_perf_event *event = record->event;

	/* In these, the period that the sample was given is not the one in its record. */
	if (sample && !(event->attr.sample_type & PERF_SAMPLE_READ) &&
	    !pu_event_has_embedded_samples(event)) {
		event = header->events.items[sample->event->index];
		set_field(bytes, record, PERF_SAMPLE_TIME, sample->time, header->swap);
		set_field(bytes, record, PERF_SAMPLE_PERIOD, sample->period, header->swap);
	}
	if (event->ids.count && (event != record->event || writer->has_folded_ids)) {
		set_field(bytes, record, PERF_SAMPLE_ID, event->ids.items[0], header->swap);
		set_field(bytes, record, PERF_SAMPLE_IDENTIFIER, event->ids.items[0], header->swap);
	}
}

/* perf 7 refuses a size that is no multiple of 8, which hiperf and older perf write. */
static void align_record(struct pu_encoder *out, size_t start, const struct pu_record *record)
{
	size_t size = out->bytes.count - start, padding = pu_round_to_words(size) - size;
	size_t trailer_size;
	uint8_t *trailer;

	if (pu_likely(!padding) || size + padding > PU_MAX_RECORD_SIZE ||
	    !pu_encode_room(out, padding))
		return;
	trailer_size = pu_record_trailer_size(record);
	trailer = out->bytes.items + start + size - trailer_size;
	memmove(trailer + padding, trailer, trailer_size);
	memset(trailer, 0, padding);
	pu_encode_record_end(out, start);
}

enum pu_status pu_writer_add(struct pu_writer *writer, const struct pu_record *record,
			     const struct pu_sample *sample, struct pu_error *error)
{
	const struct pu_preamble *preamble = &writer->preamble;
	struct pu_encoder *out = &writer->records;
	size_t start = out->bytes.count;
	struct pu_listed_build_id listed;

	if (writer->failure.status ||
	    (record->type == PU_RECORD_ID_INDEX && writer->has_folded_ids))
		return report(writer, error);
	if (record->type == PU_RECORD_BUILD_ID &&
	    pu_decode_build_id(preamble->header, record, &listed))
		return pu_writer_add_build_id(writer, &listed, error);
	if (record->type != PERF_RECORD_SAMPLE)
		pu_encode_bytes(out, record->bytes, record->size);
	else if (!pu_rewrite_sample(out, preamble->header, record, sample, &preamble->options))
		return pu_fail(error, PU_ERR_MALFORMED,
			       "the sample at offset %" PRIu64 " cannot be given a call chain",
			       record->file_offset);
	if (!out->failed) {
		amend(writer, out->bytes.items + start, record, sample);
		align_record(out, start, record);
	}
	/* Each flush writes the features anew, which must stay a small part of the work. */
	if (out->failed || out->bytes.count >= FLUSH_SIZE + 4 * writer->ending.features.bytes.count)
		return pu_writer_flush(writer, error);
	return PU_OK;
}

enum pu_status pu_writer_add_build_id(struct pu_writer *writer,
				      const struct pu_listed_build_id *listed,
				      struct pu_error *error)
{
	bool is_pipe = writer->preamble.options.is_pipe;
	struct pu_encoder *out = is_pipe ? &writer->records : &writer->preamble.build_ids;
	size_t start = out->bytes.count, known = writer->known_build_ids.entries.count;

	if (writer->failure.status || !listed->id.size)
		return report(writer, error);
	pu_encode_build_id(out, is_pipe ? PU_RECORD_BUILD_ID : 0, listed);
	if (out->failed || pu_pool_add(&writer->known_build_ids, out->bytes.items + start,
				       out->bytes.count - start) == PU_POOL_FAILED)
		pu_fail_nomem(&writer->failure);
	else if (writer->known_build_ids.entries.count == known)
		out->bytes.count = start;
	return report(writer, error);
}

static bool can_seek_from_start(int fd)
{
	struct stat about;

	return !fstat(fd, &about) && S_ISREG(about.st_mode) && !lseek(fd, 0, SEEK_CUR) &&
	       !(fcntl(fd, F_GETFL) & O_APPEND);
}

static void fold_ids(struct pu_writer *writer)
{
	const struct pu_header *header = writer->preamble.header;

	for (size_t i = 0; i < header->events.count; i++) {
		const struct pu_perf_event *event = header->events.items[i];

		if (event->ids.count <= PU_MAX_PIPE_IDS)
			continue;
		writer->has_folded_ids = true;
		if (event->attr.sample_type & PERF_SAMPLE_READ)
			pu_fail(&writer->failure, PU_ERR_UNSUPPORTED,
				"a pipe cannot carry a counter with more than %d ids; write to a file",
				PU_MAX_PIPE_IDS);
	}
}

static void begin(struct pu_writer *writer)
{
	const struct pu_header *header = writer->preamble.header;
	struct pu_encoder *out = &writer->scratch;

	pu_encode_preamble(out, &writer->preamble);
	writer->data_start = out->bytes.count;
	pu_encode_event_names(out, header);
	/* Data of size 0 would look like the file of a perf that was killed. */
	encode_empty_record(out, PU_RECORD_FINISHED_ROUND);
	writer->ending.offset = out->bytes.count;
	if (out->failed)
		pu_fail_nomem(&writer->failure);
	else if (!pu_write_all(writer->fd, out->bytes.items, out->bytes.count))
		fail_to_write(writer);
	for (size_t i = 0; i < header->build_ids.count; i++)
		pu_writer_add_build_id(writer, &header->build_ids.items[i], nullptr);
}

enum pu_status pu_writer_open(int fd, const struct pu_header *header,
			      const struct pu_writer_options *options, struct pu_writer **writer,
			      struct pu_error *error)
{
	const struct pu_encoder empty = { .swap = header->swap };
	struct pu_writer *made = malloc(sizeof(*made));
	enum pu_status status;

	if (!made)
		return pu_fail_nomem(error);
	*made = (struct pu_writer){
		.fd = fd,
		.preamble = { .header = header, .options = *options, .build_ids = empty },
		.records = empty,
		.compressed = empty,
		.scratch = empty,
		.ending.features = empty,
		.next_ending.features = empty,
	};
	made->preamble.options.is_pipe |= !can_seek_from_start(fd);
	if (made->preamble.options.is_pipe)
		fold_ids(made);
	if (options->zstd_level) {
		made->compressor = ZSTD_createCCtx();
		if (made->compressor)
			ZSTD_CCtx_setParameter(made->compressor, ZSTD_c_compressionLevel,
					       options->zstd_level);
		else
			pu_fail_nomem(&made->failure);
	}
	if (!made->failure.status)
		begin(made);
	status = pu_writer_flush(made, error);
	if (status)
		pu_writer_free(made);
	else
		*writer = made;
	return status;
}

uint64_t pu_writer_size(const struct pu_writer *writer)
{
	return writer->ending.offset + writer->ending.features.bytes.count;
}

void pu_writer_free(struct pu_writer *writer)
{
	if (!writer)
		return;
	pu_array_free(&writer->preamble.build_ids.bytes);
	pu_array_free(&writer->records.bytes);
	pu_array_free(&writer->compressed.bytes);
	pu_array_free(&writer->scratch.bytes);
	pu_array_free(&writer->ending.features.bytes);
	pu_array_free(&writer->next_ending.features.bytes);
	pu_pool_free(&writer->known_build_ids);
	ZSTD_freeCCtx(writer->compressor);
	free(writer);
}
