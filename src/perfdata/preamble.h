/* What a written recording says of itself: its events and its features. */
#pragma once

#include "perfdata/encoder.h"
#include "perfdata/writer.h"

/* As many ids as fit in the record that describes an event in a pipe. */
enum {
	PU_MAX_PIPE_IDS = (PU_MAX_RECORD_SIZE - PU_RECORD_HEADER_SIZE - PERF_ATTR_SIZE_VER7) /
			  sizeof(uint64_t)
};

struct pu_preamble {
	const struct pu_header *header;
	struct pu_writer_options options;
	struct pu_encoder build_ids; /* The feature's entries. */
};

/* All that precedes the records. In a file, it begins with room for the file's header. */
void pu_encode_preamble(struct pu_encoder *out, const struct pu_preamble *preamble);

/* Records that name the events even if a file loses its features. */
void pu_encode_event_names(struct pu_encoder *out, const struct pu_header *header);

/* The features and their table, which follow a file's records at `offset`. Returns their bits. */
uint64_t pu_encode_features(struct pu_encoder *out, const struct pu_preamble *preamble,
			    uint64_t offset);

void pu_encode_file_header(struct pu_encoder *out, const struct pu_header *header,
			   uint64_t data_start, uint64_t data_end, uint64_t feature_bits);

/* An entry of the feature if `type` is 0, or else a record. */
void pu_encode_build_id(struct pu_encoder *out, uint32_t type,
			const struct pu_listed_build_id *listed);
