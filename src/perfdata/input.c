#include "perfdata/input.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd_errors.h>

enum { MAGIC_SIZE = 4, PIPE_SIZE = 1 << 20, GZIP_FORMAT = 16 };

struct pu_input {
	int fd;
	enum { PLAIN, GZIP, ZSTD } kind;
	uint64_t position;
	bool has_ended, is_inside_frame;
	z_stream gzip;
	struct pu_unzstd zstd;
	size_t next, end; /* What is unused of `buffer`. */
	uint8_t buffer[128 << 10];
};

enum pu_status pu_unzstd(struct pu_unzstd *unzstd, void *bytes, size_t capacity, size_t *size,
			 struct pu_error *error)
{
	ZSTD_outBuffer output = { .dst = bytes, .size = capacity };
	ZSTD_inBuffer *input = &unzstd->input;

	if (!unzstd->decoder)
		unzstd->decoder = ZSTD_createDStream();
	if (!unzstd->decoder)
		return pu_fail_nomem(error);
	do {
		size_t start = input->pos;
		size_t result = ZSTD_decompressStream(unzstd->decoder, &output, input);

		if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
			return pu_fail_nomem(error);
		if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
			return pu_fail(error, PU_ERR_UNSUPPORTED, "zstd's window is over 128 MiB");
		if (ZSTD_isError(result))
			return pu_fail(error, PU_ERR_MALFORMED, "bad zstd data: %s",
				       ZSTD_getErrorName(result));
		if (input->pos > start || output.pos)
			unzstd->is_inside_frame = result != 0;
		unzstd->total_in += input->pos - start;
	} while (!output.pos && input->pos < input->size);

	unzstd->total_out += output.pos;
	if (unzstd->total_out > PU_EXPANSION_ALLOWANCE + unzstd->total_in * PU_MAX_EXPANSION)
		return pu_fail(error, PU_ERR_UNSUPPORTED,
			       "zstd data expands to more than %d times its size",
			       PU_MAX_EXPANSION);
	*size = output.pos;
	return PU_OK;
}

static bool is_readable(int fd, int timeout)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout) != 0;
}

static enum pu_status read_descriptor(struct pu_input *input, void *bytes, size_t capacity,
				      size_t *size, struct pu_error *error)
{
	ssize_t count;

	while ((count = read(input->fd, bytes, capacity)) < 0) {
		if (errno == EAGAIN)
			is_readable(input->fd, -1);
		else if (errno != EINTR)
			return pu_fail_errno(error, "cannot read");
	}
	input->position += count;
	input->has_ended = !count;
	*size = count;
	return PU_OK;
}

static enum pu_status detect_compression(struct pu_input *input, struct pu_error *error)
{
	const uint8_t *magic = input->buffer;

	while (input->end < MAGIC_SIZE && !input->has_ended) {
		size_t size = 0;
		enum pu_status status = read_descriptor(input, input->buffer + input->end,
							MAGIC_SIZE - input->end, &size, error);

		if (status)
			return status;
		input->end += size;
	}
	if (input->end < MAGIC_SIZE)
		return PU_OK;
	/* pzstd begins with a skippable frame. */
	if (!memcmp(magic, "\x28\xb5\x2f\xfd", 4) || !memcmp(magic, "\x50\x2a\x4d\x18", 4))
		input->kind = ZSTD;
	if (!memcmp(magic, "\x1f\x8b", 2)) {
		if (inflateInit2(&input->gzip, GZIP_FORMAT + MAX_WBITS) != Z_OK)
			return pu_fail_nomem(error);
		input->kind = GZIP;
	}
	return PU_OK;
}

enum pu_status pu_input_open(int fd, struct pu_input **input, struct pu_error *error)
{
	*input = malloc(sizeof(**input));
	if (!*input)
		return pu_fail_nomem(error);
	memset(*input, 0, offsetof(struct pu_input, buffer));
	(*input)->fd = fd;
	/* If it is a pipe, a larger one stalls `perf record` less, and costs fewer system calls. */
	fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
	return detect_compression(*input, error);
}

void pu_input_close(struct pu_input *input)
{
	if (!input)
		return;
	if (input->kind == GZIP)
		inflateEnd(&input->gzip);
	ZSTD_freeDStream(input->zstd.decoder);
	free(input);
}

static enum pu_status decode_gzip(struct pu_input *input, void *bytes, size_t capacity,
				  size_t *size, struct pu_error *error)
{
	z_stream *gzip = &input->gzip;
	int result;

	gzip->next_in = input->buffer + input->next;
	gzip->avail_in = input->end - input->next;
	gzip->next_out = bytes;
	gzip->avail_out = capacity;
	result = inflate(gzip, Z_NO_FLUSH);
	input->next = input->end - gzip->avail_in;
	*size = capacity - gzip->avail_out;
	if (result == Z_MEM_ERROR)
		return pu_fail_nomem(error);
	/* What came before the damage is yielded first; zlib then repeats its error. */
	if (result == Z_DATA_ERROR && !*size)
		return pu_fail(error, PU_ERR_MALFORMED, "bad gzip data: %s", gzip->msg);
	if (result != Z_BUF_ERROR)
		input->is_inside_frame = result != Z_STREAM_END;
	if (result == Z_STREAM_END)
		inflateReset(gzip);
	return PU_OK;
}

static enum pu_status decode_zstd(struct pu_input *input, void *bytes, size_t capacity,
				  size_t *size, struct pu_error *error)
{
	enum pu_status status;

	input->zstd.input = (ZSTD_inBuffer){ input->buffer, input->end, input->next };
	/* A failed call yields nothing, so one block at a time loses least to damage. */
	status = pu_unzstd(&input->zstd, bytes, PU_MIN(capacity, ZSTD_BLOCKSIZE_MAX), size, error);
	input->next = input->zstd.input.pos;
	input->is_inside_frame = input->zstd.is_inside_frame;
	return status;
}

static enum pu_status read_plain(struct pu_input *input, void *bytes, size_t capacity, size_t *size,
				 struct pu_error *error)
{
	*size = PU_MIN(capacity, input->end - input->next);
	if (!*size)
		return input->has_ended ? PU_OK :
					  read_descriptor(input, bytes, capacity, size, error);
	memcpy(bytes, input->buffer + input->next, *size);
	input->next += *size;
	return PU_OK;
}

enum pu_status pu_input_read(struct pu_input *input, void *bytes, size_t capacity, size_t *size,
			     struct pu_error *error)
{
	if (input->kind == PLAIN)
		return read_plain(input, bytes, capacity, size, error);
	for (;;) {
		enum pu_status status = input->kind == GZIP ?
						decode_gzip(input, bytes, capacity, size, error) :
						decode_zstd(input, bytes, capacity, size, error);

		if (status || *size || input->has_ended)
			return status;
		if (input->next < input->end)
			continue;
		input->next = input->end = 0;
		status = read_descriptor(input, input->buffer, sizeof(input->buffer), &input->end,
					 error);
		if (status)
			return status;
	}
}

bool pu_input_is_compressed(const struct pu_input *input)
{
	return input->kind != PLAIN;
}

bool pu_input_would_wait(const struct pu_input *input)
{
	return input->next == input->end && !input->has_ended && !is_readable(input->fd, 0);
}

bool pu_input_is_cut(const struct pu_input *input)
{
	return input->has_ended && input->is_inside_frame;
}

uint64_t pu_input_position(const struct pu_input *input)
{
	return input->position;
}
