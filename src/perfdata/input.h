/* The bytes of a descriptor from start to end, decompressed if they are gzip or zstd. */
#pragma once

#include "perfunwind.h"

#include <zstd.h>

/* Compressed data may grow to the allowance plus this many times its size. */
enum { PU_MAX_EXPANSION = 10000, PU_EXPANSION_ALLOWANCE = 256 << 20 };

struct pu_unzstd {
	ZSTD_DStream *decoder; /* NULL until needed. */
	ZSTD_inBuffer input;
	uint64_t total_in, total_out;
	bool is_inside_frame;
};

/* Yields no bytes only if `input` is used up and all that it held has been yielded. */
enum pu_status pu_unzstd(struct pu_unzstd *unzstd, void *bytes, size_t capacity, size_t *size,
			 struct pu_error *error);

struct pu_input;

enum pu_status pu_input_open(int fd, struct pu_input **input, struct pu_error *error);
void pu_input_close(struct pu_input *input);

/* Waits for at least one byte. `*size` is 0 at the end. */
enum pu_status pu_input_read(struct pu_input *input, void *bytes, size_t capacity, size_t *size,
			     struct pu_error *error);

bool pu_input_is_compressed(const struct pu_input *input);
/* Whether a read would wait for the writer of a pipe. */
bool pu_input_would_wait(const struct pu_input *input);
/* Whether the input has ended in the middle of compressed data. */
bool pu_input_is_cut(const struct pu_input *input);
/* Of the descriptor, so before decompression. */
uint64_t pu_input_position(const struct pu_input *input);
