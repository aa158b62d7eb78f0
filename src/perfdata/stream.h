/* The records of one file or pipe in the order in which they were written, decompressed. */
#pragma once

#include "perfdata/chunk.h"
#include "perfdata/header.h"
#include "perfdata/input.h"

/* A place in a sequence of chunks. */
struct pu_feed {
	struct pu_chunk *chunk; /* NULL before the first. */
	size_t next, end;	/* What is unread of it. */
};

/* Whoever opens a stream fills in the first group of fields, and zeroes the rest. */
struct pu_stream {
	struct pu_chunks *chunks;
	bool swap;
	struct pu_input *input; /* Read from this if it is set; else map `fd` up to `end`. */
	int fd;
	uint64_t position, end;
	bool never_waits; /* For the next record of a pipe: PU_AGAIN is returned instead. */

	struct pu_feed stored, decompressed;
	struct pu_unzstd zstd;
	bool is_decompressing;
	uint64_t record_position; /* Of the last record, or of the one that it was compressed in. */
	bool is_cut;		  /* It has ended in the middle of a record. */
};

struct pu_stream_record {
	const uint8_t *bytes; /* They last until the next call, or while the chunk is held. */
	struct pu_chunk *chunk;
	uint32_t type, size;
	bool was_compressed;
};

/* Returns PU_END after the last whole record. Failures are at `record_position`. */
enum pu_status pu_stream_next(struct pu_stream *stream, struct pu_stream_record *record,
			      struct pu_error *error);

/* Takes the bytes that follow some records, outside their size. `bytes` may be NULL to skip. */
enum pu_status pu_stream_take(struct pu_stream *stream, void *bytes, uint64_t size,
			      struct pu_error *error);

/* Gives up its chunks and its decoder. It may be called twice. */
void pu_stream_finish(struct pu_stream *stream);
