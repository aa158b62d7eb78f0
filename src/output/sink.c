#include "output/sink.h"

#include "base/error.h"

#include <errno.h>
#include <libdeflate.h>
#include <poll.h>
#include <unistd.h>

/* Any higher level would take longer than the unwinding does. */
enum { GZIP_LEVEL = 1 };

struct sink *sink_new(int fd, const char *name, bool is_compressed)
{
	struct sink *sink = calloc(1, sizeof(*sink));

	if (!sink)
		return nullptr;
	sink->fd = fd;
	sink->name = name;
	sink->is_compressed = is_compressed;
	return sink;
}

static void write_all(struct sink *sink, const char *bytes, size_t size)
{
	while (size && !sink_failed(sink)) {
		ssize_t written = write(sink->fd, bytes, size);

		if (written >= 0) {
			bytes += written;
			size -= written;
		} else if (errno == EAGAIN) {
			/* Another user of the pipe or terminal has made it non-blocking. */
			poll(&(struct pollfd){ .fd = sink->fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			pu_fail_errno(&sink->error, "cannot write to %s", sink->name);
		}
	}
}

static void write_compressed(struct sink *sink)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
	const char *bytes = sink->uncompressed.bytes.items;
	size_t size = sink->uncompressed.bytes.count;
	size_t room = compressor ? libdeflate_gzip_compress_bound(compressor, size) : 0;
	char *gzip = room ? malloc(room) : nullptr;

	if (gzip && !sink->uncompressed.failed)
		write_all(sink, gzip,
			  libdeflate_gzip_compress(compressor, bytes, size, gzip, room));
	else
		sink_out_of_memory(sink);
	free(gzip);
	libdeflate_free_compressor(compressor);
}

static void flush(struct sink *sink)
{
	if (sink->is_compressed)
		text_add(&sink->uncompressed, sink->buffer, sink->used);
	else
		write_all(sink, sink->buffer, sink->used);
	sink->used = 0;
}

void sink_write_across(struct sink *sink, const char *bytes, size_t size)
{
	while (size) {
		size_t part = PU_MIN(size, SINK_BUFFER_SIZE - sink->used);

		memcpy(sink->buffer + sink->used, bytes, part);
		sink->used += part;
		bytes += part;
		size -= part;
		if (size)
			flush(sink);
	}
}

void sink_decimal(struct sink *sink, uint64_t number, size_t width)
{
	if (SINK_BUFFER_SIZE - sink->used < width + NUMBER_MAX_LENGTH)
		flush(sink);
	sink->used = put_decimal(sink->buffer + sink->used, number, width, ' ') - sink->buffer;
}

void sink_text(struct sink *sink, struct text *text)
{
	if (text->failed)
		sink_out_of_memory(sink);
	else
		sink_write_across(sink, text->bytes.items, text->bytes.count);
	text_clear(text);
}

void sink_out_of_memory(struct sink *sink)
{
	if (!sink_failed(sink))
		pu_fail_nomem(&sink->error);
}

enum pu_status sink_close(struct sink *sink, struct pu_error *error)
{
	enum pu_status status;

	flush(sink);
	if (sink->is_compressed)
		write_compressed(sink);
	text_free(&sink->uncompressed);
	status = sink->error.status;
	if (status != PU_OK)
		*error = sink->error;
	free(sink);
	return status;
}
