#include "perfdata/preamble.h"

#include "perfdata/attr.h"
#include "perfdata/rewrite.h"
#include "perfdata/tracing_data.h"

#include <time.h>

enum {
	ATTR_SIZE = PERF_ATTR_SIZE_VER7, /* perf 6.1 refuses longer ones. */
	ATTR_ENTRY_SIZE = ATTR_SIZE + PU_SECTION_SIZE,
	COMPRESSION_ZSTD = 1,
	DECOMPRESSION_BUFFER_SIZE = 512 << 10, /* What perf sets aside for each record's payload. */
};

static void encode_attr(struct pu_encoder *out, const struct pu_preamble *preamble,
			const struct pu_perf_event *event)
{
	struct perf_event_attr attr = event->attr;

	attr.size = ATTR_SIZE;
	pu_rewrite_attr(&attr, &preamble->options);
	if (out->swap)
		pu_attr_swap(&attr);
	pu_encode_bytes(out, &attr, ATTR_SIZE);
}

static size_t id_count(const struct pu_preamble *preamble, const struct pu_perf_event *event)
{
	return preamble->options.is_pipe && event->ids.count > PU_MAX_PIPE_IDS ? 1 :
										 event->ids.count;
}

static void encode_ids(struct pu_encoder *out, const struct pu_preamble *preamble,
		       const struct pu_perf_event *event)
{
	for (size_t i = 0; i < id_count(preamble, event); i++)
		pu_encode_u64(out, event->ids.items[i]);
}

static void encode_string(struct pu_encoder *out, const char *text)
{
	pu_encode_u32(out, pu_round_to_words(strlen(text) + 1));
	pu_encode_text(out, text);
}

static void encode_known_string(struct pu_encoder *out, const char *text)
{
	if (text && *text)
		encode_string(out, text);
}

static void encode_command_line(struct pu_encoder *out, const char *const *words)
{
	uint32_t count = 0;

	while (words[count])
		count++;
	pu_encode_u32(out, count);
	for (uint32_t i = 0; i < count; i++)
		encode_string(out, words[i]);
}

static void encode_event_descriptions(struct pu_encoder *out, const struct pu_preamble *preamble)
{
	const struct pu_header *header = preamble->header;

	pu_encode_u32(out, header->events.count);
	pu_encode_u32(out, ATTR_SIZE);
	for (size_t i = 0; i < header->events.count; i++) {
		const struct pu_perf_event *event = header->events.items[i];

		encode_attr(out, preamble, event);
		pu_encode_u32(out, id_count(preamble, event));
		encode_string(out, event->public.name);
		encode_ids(out, preamble, event);
	}
}

static void encode_compression(struct pu_encoder *out, int level)
{
	if (!level)
		return;
	pu_encode_u32(out, 0); /* The version. */
	pu_encode_u32(out, COMPRESSION_ZSTD);
	pu_encode_u32(out, level);
	pu_encode_u32(out, 0); /* The ratio. */
	pu_encode_u32(out, DECOMPRESSION_BUFFER_SIZE);
}

static void encode_clock_data(struct pu_encoder *out, const struct pu_header *header)
{
	struct timespec now;
	uint64_t clock_time;

	if (!header->public.wall_clock_offset || clock_gettime(header->clock_id, &now))
		return;
	clock_time = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
	pu_encode_u32(out, 1); /* The version. */
	pu_encode_u32(out, header->clock_id);
	pu_encode_u64(out, clock_time + header->public.wall_clock_offset);
	pu_encode_u64(out, clock_time);
}

/* For a feature that is not at hand as perf would write it. */
static void encode_new_feature(struct pu_encoder *out, const struct pu_header *header,
			       unsigned feature)
{
	const char *const line[] = { header->public.command_line, nullptr };

	if (feature == PU_FEATURE_TRACING_DATA)
		pu_encode_empty_formats(out, header);
	else if (feature == PU_FEATURE_HOSTNAME)
		encode_known_string(out, header->public.hostname);
	else if (feature == PU_FEATURE_OS_RELEASE)
		encode_known_string(out, header->public.os_release);
	else if (feature == PU_FEATURE_ARCH)
		encode_known_string(out, header->public.arch);
	else if (feature == PU_FEATURE_COMMAND_LINE && line[0] && *line[0])
		encode_command_line(out, line);
	else if (feature == PU_FEATURE_CLOCK_DATA)
		encode_clock_data(out, header);
}

/* Appends nothing if the recording is not to have the feature. */
static void encode_feature(struct pu_encoder *out, const struct pu_preamble *preamble,
			   unsigned feature)
{
	const struct pu_bytes *recorded = &preamble->header->features[feature];

	if (feature == PU_FEATURE_AUXTRACE || feature == PU_FEATURE_DIR_FORMAT)
		return;
	if (feature == PU_FEATURE_BUILD_ID)
		pu_encode_bytes(out, preamble->build_ids.bytes.items,
				preamble->build_ids.bytes.count);
	else if (feature == PU_FEATURE_EVENT_DESC)
		encode_event_descriptions(out, preamble);
	else if (feature == PU_FEATURE_COMPRESSED)
		encode_compression(out, preamble->options.zstd_level);
	else if (feature == PU_FEATURE_COMMAND_LINE && preamble->options.command_line)
		encode_command_line(out, preamble->options.command_line);
	else if (recorded->size &&
		 (feature == PU_FEATURE_TRACING_DATA || !preamble->header->is_from_hiperf))
		pu_encode_bytes(out, recorded->start, recorded->size);
	else
		encode_new_feature(out, preamble->header, feature);
}

uint64_t pu_encode_features(struct pu_encoder *out, const struct pu_preamble *preamble,
			    uint64_t offset)
{
	struct pu_encoder payloads = { .swap = out->swap };
	size_t sizes[PU_FEATURES_OF_PERF_6_1];
	uint64_t bits = 0;

	for (unsigned feature = 1; feature < PU_COUNT(sizes); feature++) {
		size_t start = payloads.bytes.count;

		encode_feature(&payloads, preamble, feature);
		sizes[feature] = payloads.bytes.count - start;
		bits |= sizes[feature] ? PU_BIT(feature) : 0;
	}
	offset += pu_popcount(bits) * PU_SECTION_SIZE;
	for (uint64_t rest = bits; rest; rest &= rest - 1) {
		pu_encode_u64(out, offset);
		pu_encode_u64(out, sizes[pu_lowest_bit(rest)]);
		offset += sizes[pu_lowest_bit(rest)];
	}
	pu_encode_bytes(out, payloads.bytes.items, payloads.bytes.count);
	out->failed |= payloads.failed;
	pu_array_free(&payloads.bytes);
	return bits;
}

/* A feature that does not fit in a record is left out. */
static void encode_feature_record(struct pu_encoder *out, const struct pu_preamble *preamble,
				  unsigned feature)
{
	size_t start = pu_encode_record(out, PU_RECORD_FEATURE, 0), payload;

	pu_encode_u64(out, feature);
	payload = out->bytes.count;
	encode_feature(out, preamble, feature);
	if (out->bytes.count == payload) {
		out->bytes.count = start;
		return;
	}
	pu_encode_padding(out, start);
	pu_encode_record_end(out, start);
}

/* The data follows the record, which has only its size. */
static void encode_tracing_data_record(struct pu_encoder *out, const struct pu_preamble *preamble)
{
	struct pu_encoder data = { .swap = out->swap };

	encode_feature(&data, preamble, PU_FEATURE_TRACING_DATA);
	pu_encode_padding(&data, 0);
	if (data.bytes.count) {
		size_t start = pu_encode_record(out, PU_RECORD_TRACING_DATA, 0);

		pu_encode_u32(out, data.bytes.count);
		pu_encode_record_end(out, start);
		pu_encode_bytes(out, data.bytes.items, data.bytes.count);
	}
	out->failed |= data.failed;
	pu_array_free(&data.bytes);
}

static void encode_pipe_preamble(struct pu_encoder *out, const struct pu_preamble *preamble)
{
	const struct pu_header *header = preamble->header;

	pu_encode_u64(out, PU_PERF_MAGIC);
	pu_encode_u64(out, PU_PIPE_HEADER_SIZE);
	for (size_t i = 0; i < header->events.count; i++) {
		size_t start = pu_encode_record(out, PU_RECORD_ATTR, 0);

		encode_attr(out, preamble, header->events.items[i]);
		encode_ids(out, preamble, header->events.items[i]);
		pu_encode_record_end(out, start);
	}
	for (unsigned feature = PU_FEATURE_HOSTNAME; feature < PU_FEATURES_OF_PERF_6_1; feature++)
		encode_feature_record(out, preamble, feature);
	encode_tracing_data_record(out, preamble);
}

static void encode_file_preamble(struct pu_encoder *out, const struct pu_preamble *preamble)
{
	const struct pu_header *header = preamble->header;
	uint64_t ids_offset = PU_FILE_HEADER_SIZE + header->events.count * ATTR_ENTRY_SIZE;

	pu_encode_zeros(out, PU_FILE_HEADER_SIZE);
	for (size_t i = 0; i < header->events.count; i++) {
		uint64_t ids_size = header->events.items[i]->ids.count * sizeof(uint64_t);

		encode_attr(out, preamble, header->events.items[i]);
		pu_encode_u64(out, ids_offset);
		pu_encode_u64(out, ids_size);
		ids_offset += ids_size;
	}
	for (size_t i = 0; i < header->events.count; i++)
		encode_ids(out, preamble, header->events.items[i]);
}

void pu_encode_preamble(struct pu_encoder *out, const struct pu_preamble *preamble)
{
	if (preamble->options.is_pipe)
		encode_pipe_preamble(out, preamble);
	else
		encode_file_preamble(out, preamble);
}

void pu_encode_event_names(struct pu_encoder *out, const struct pu_header *header)
{
	for (size_t i = 0; i < header->events.count; i++) {
		const struct pu_perf_event *event = header->events.items[i];
		size_t start;

		if (!event->ids.count)
			continue;
		start = pu_encode_record(out, PU_RECORD_EVENT_UPDATE, 0);
		pu_encode_u64(out, PU_EVENT_UPDATE_NAME);
		pu_encode_u64(out, event->ids.items[0]);
		pu_encode_text(out, event->public.name);
		pu_encode_record_end(out, start);
	}
}

void pu_encode_file_header(struct pu_encoder *out, const struct pu_header *header,
			   uint64_t data_start, uint64_t data_end, uint64_t feature_bits)
{
	pu_encode_u64(out, PU_PERF_MAGIC);
	pu_encode_u64(out, PU_FILE_HEADER_SIZE);
	pu_encode_u64(out, ATTR_ENTRY_SIZE);
	pu_encode_u64(out, PU_FILE_HEADER_SIZE);
	pu_encode_u64(out, header->events.count * ATTR_ENTRY_SIZE);
	pu_encode_u64(out, data_start);
	pu_encode_u64(out, data_end - data_start);
	pu_encode_zeros(out, PU_SECTION_SIZE); /* The obsolete event types. */
	pu_encode_u64(out, feature_bits);
	pu_encode_zeros(out, PU_FEATURE_BITS / 8 - sizeof(feature_bits));
}

void pu_encode_build_id(struct pu_encoder *out, uint32_t type,
			const struct pu_listed_build_id *listed)
{
	unsigned mode = listed->is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	size_t start = pu_encode_record(out, type, mode | PU_MISC_BUILD_ID_SIZE);
	uint8_t field[PU_BUILD_ID_FIELD_SIZE] = { [PU_BUILD_ID_MAX] = listed->id.size };

	memcpy(field, listed->id.bytes, PU_BUILD_ID_MAX);
	pu_encode_u32(out, -1); /* The host, not a guest. */
	pu_encode_bytes(out, field, sizeof(field));
	pu_encode_text(out, listed->path);
	pu_encode_zeros(out, sizeof(uint32_t)); /* To a multiple of 8 again. */
	pu_encode_record_end(out, start);
}
