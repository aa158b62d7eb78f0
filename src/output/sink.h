/*
 * Buffered writing to a descriptor, through gzip if wanted. Failure is sticky: what is written
 * after it is thrown away, so that a writer need only look at the status now and then.
 */
#pragma once

#include "output/text.h"

#include <string.h>

enum { SINK_BUFFER_SIZE = 128 << 10 };

struct sink {
	int fd;
	const char *name; /* For messages. */
	bool is_compressed;
	struct text uncompressed; /* All of it, as libdeflate is fast but cannot stream. */
	struct pu_error error;	  /* The first failure. */
	size_t used;
	char buffer[SINK_BUFFER_SIZE];
};

/* Returns NULL if memory has run out. The descriptor and the name stay the caller's. */
struct sink *sink_new(int fd, const char *name, bool is_compressed);

/* Writes what is left, frees the sink, and returns its first failure. */
enum pu_status sink_close(struct sink *sink, struct pu_error *error);

void sink_write_across(struct sink *sink, const char *bytes, size_t size);

static inline void sink_write(struct sink *sink, const void *bytes, size_t size)
{
	if (pu_unlikely(size > SINK_BUFFER_SIZE - sink->used)) {
		sink_write_across(sink, bytes, size);
		return;
	}
	memcpy(sink->buffer + sink->used, bytes, size);
	sink->used += size;
}

static inline void sink_string(struct sink *sink, const char *string)
{
	sink_write(sink, string, strlen(string));
}

/* The number is padded with spaces on the left to `width`. */
void sink_decimal(struct sink *sink, uint64_t number, size_t width);

/* Writes a text and clears it. */
void sink_text(struct sink *sink, struct text *text);

/* For a writer whose own allocation has failed. */
void sink_out_of_memory(struct sink *sink);

static inline bool sink_failed(const struct sink *sink)
{
	return sink->error.status != PU_OK;
}
