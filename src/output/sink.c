#include "output/sink.h"

#include "base/error.h"
#include "output/text.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <unistd.h>
#include <zlib.h>

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, GZIP_MEMORY_LEVEL = 8 };

struct sink *sink_new(int fd, const char *name, bool is_compressed)
{
	struct sink *sink = calloc(1, sizeof(*sink));

	if (!sink)
		return NULL;
	sink->fd = fd;
	sink->name = name;
	if (!is_compressed)
		return sink;
	/* Any higher level would take longer than the unwinding does. */
	sink->gzip = calloc(1, sizeof(*sink->gzip));
	if (sink->gzip && deflateInit2(sink->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
				       GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK)
		return sink;
	free(sink->gzip);
	free(sink);
	return NULL;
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

static void write_compressed(struct sink *sink, int mode)
{
	z_stream *gzip = sink->gzip;
	char compressed[SINK_BUFFER_SIZE / 2];

	gzip->next_in = (Bytef *)sink->buffer;
	gzip->avail_in = sink->used;
	do {
		gzip->next_out = (Bytef *)compressed;
		gzip->avail_out = sizeof(compressed);
		deflate(gzip, mode);
		write_all(sink, compressed, sizeof(compressed) - gzip->avail_out);
	} while (!gzip->avail_out);
}

void sink_flush(struct sink *sink)
{
	if (sink->gzip && !sink_failed(sink))
		write_compressed(sink, Z_NO_FLUSH);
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
			sink_flush(sink);
	}
}

void sink_decimal(struct sink *sink, uint64_t number, size_t width)
{
	if (SINK_BUFFER_SIZE - sink->used < width + NUMBER_MAX_LENGTH)
		sink_flush(sink);
	sink->used = put_decimal(sink->buffer + sink->used, number, width, ' ') - sink->buffer;
}

void sink_format(struct sink *sink, const char *format, ...)
{
	va_list arguments;
	char *formatted;
	int length;

	va_start(arguments, format);
	length = vasprintf(&formatted, format, arguments);
	va_end(arguments);
	if (length < 0) {
		sink_out_of_memory(sink);
		return;
	}
	sink_write(sink, formatted, length);
	free(formatted);
}

void sink_out_of_memory(struct sink *sink)
{
	if (!sink_failed(sink))
		pu_fail_nomem(&sink->error);
}

enum pu_status sink_close(struct sink *sink, struct pu_error *error)
{
	enum pu_status status;

	if (sink->gzip) {
		write_compressed(sink, Z_FINISH);
		deflateEnd(sink->gzip);
		free(sink->gzip);
	} else {
		sink_flush(sink);
	}
	status = sink->error.status;
	if (status != PU_OK)
		*error = sink->error;
	free(sink);
	return status;
}
