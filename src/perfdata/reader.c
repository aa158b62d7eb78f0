#include "perfdata/reader.h"

#include "base/error.h"
#include "perfdata/attr.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* How far past a sample its deferred call chain is looked for. It can be lost. */
enum { DEFERRED_LOOKAHEAD = 64 << 20 };

/* A window while it is filled. */
struct loan {
	struct pu_window *window;
	size_t size;
	bool needs_scan; /* The next sample's deferred call chain may lie further on. */
	bool must_wait;	 /* For the writer of a pipe. */
};

static struct pu_reader *reader_of(struct pu_source *source)
{
	return PU_CONTAINER(source, struct pu_reader, source);
}

static bool is_full(const struct loan *loan)
{
	return loan->window->records.count >= PU_WINDOW_RECORDS || loan->size >= PU_WINDOW_BYTES;
}

/* The part that holds the others back. It has ended only if they all have. */
static struct pu_part *slowest_part(struct pu_reader *reader)
{
	struct pu_part *slowest = reader->parts.items;

	for (size_t i = 1; i < reader->parts.count; i++)
		if (reader->parts.items[i].horizon < slowest->horizon)
			slowest = &reader->parts.items[i];
	return slowest;
}

static enum pu_status attach_deferred(struct pu_reader *reader, struct loan *loan,
				      struct pu_record *record, struct pu_error *error)
{
	const struct pu_deferred_place *place;
	struct pu_raw_sample sample;
	enum pu_status status;

	if (!pu_decode_sample(&reader->source.header, record, &sample) || !sample.awaits_deferred)
		return PU_OK;
	place = pu_map_get_pointer(&reader->deferred_places, record->tid, sample.cookie);
	if (!place) {
		loan->needs_scan = reader->queued_size < DEFERRED_LOOKAHEAD &&
				   !slowest_part(reader)->has_ended;
		return PU_OK;
	}
	status = pu_chunks_lend(&reader->chunks, place->chunk, loan->window->ticket, error);
	if (!status)
		record->deferred = place->chunk->bytes + place->offset;
	return status;
}

/* Whether the record may be a sample with its call chain elsewhere. */
static bool lacks_chain(const struct pu_reader *reader, const struct pu_record *record)
{
	return (reader->source.header.stack_nodes.count ||
		pu_attr_flag(&record->event->attr, PU_ATTR_DEFER_CALLCHAIN)) &&
	       record->type == PERF_RECORD_SAMPLE;
}

static enum pu_status attach_chain(struct pu_reader *reader, struct loan *loan,
				   struct pu_record *record, struct pu_error *error)
{
	const struct pu_header *header = &reader->source.header;

	if (header->stack_nodes.count)
		return pu_table_chains_attach(&reader->table_chains, header, record, error);
	return attach_deferred(reader, loan, record, error);
}

/* The samples that it completes are all earlier, so they have been lent. */
static void forget_deferred(struct pu_reader *reader, const struct pu_record *record)
{
	struct pu_deferred_place *place;
	struct pu_deferred_chain chain;

	pu_decode_deferred_chain(&reader->source.header, record->bytes, &chain);
	place = pu_map_get_pointer(&reader->deferred_places, record->tid, chain.cookie);
	if (!place)
		return;
	pu_map_remove(&reader->deferred_places, record->tid, chain.cookie);
	place->chunk->holders--;
	free(place);
}

/* Lends the records of the first run that have keys up to `limit`. */
static enum pu_status lend_run(struct pu_reader *reader, struct pu_run *run, uint64_t limit,
			       struct loan *loan, struct pu_error *error)
{
	struct pu_window *window = loan->window;
	enum pu_status status = pu_chunks_lend(&reader->chunks, run->chunk, window->ticket, error);

	while (!status && run->next < run->end) {
		struct pu_record *record = &window->records.items[window->records.count];

		/* It was parsed when it was queued, but a mapped file can be written to. */
		if (!pu_record_parse(&reader->source.header, run->chunk->bytes + run->next,
				     record) ||
		    !record->event || record->size < PU_RECORD_HEADER_SIZE ||
		    record->size > run->end - run->next)
			return pu_fail(error, PU_ERR_MALFORMED,
				       "%s is damaged at offset %" PRIu64 ": bad record",
				       reader->source.name, run->file_offset);
		run->key = pu_reader_key(reader, record);
		if (run->key > limit || is_full(loan))
			break;
		if (pu_unlikely(lacks_chain(reader, record))) {
			status = attach_chain(reader, loan, record, error);
			if (status || loan->needs_scan)
				break;
		}
		record->file_offset = run->file_offset;
		run->file_offset += run->was_compressed ? 0 : record->size;
		run->next += record->size;
		reader->queued_size -= record->size;
		if (pu_unlikely(record->type == PU_RECORD_CALLCHAIN_DEFERRED)) {
			forget_deferred(reader, record);
		} else {
			window->records.count++;
			loan->size += record->size;
		}
	}
	pu_queue_update(&reader->queue);
	return status;
}

static enum pu_status fill(struct pu_reader *reader, struct loan *loan, struct pu_error *error)
{
	enum pu_status status = pu_chunks_trim(&reader->chunks, error);
	struct pu_part *part = slowest_part(reader);

	while (!status && !is_full(loan)) {
		struct pu_run *run = pu_queue_first(&reader->queue);

		if (run && run->key <= part->horizon && !loan->needs_scan) {
			uint64_t limit = PU_MIN(part->horizon, pu_queue_lead(&reader->queue));

			status = lend_run(reader, run, limit, loan, error);
			continue;
		}
		if (part->has_ended || loan->must_wait)
			break;
		loan->must_wait = !pu_reader_scan(reader, part);
		part = slowest_part(reader);
		loan->needs_scan = false;
	}
	return status;
}

static void update_progress(struct pu_reader *reader)
{
	uint64_t position = 0;

	for (size_t i = 0; i < reader->parts.count; i++) {
		const struct pu_stream *stream = &reader->parts.items[i].stream;

		position += stream->input ? pu_input_position(stream->input) : stream->position;
	}
	position -= PU_MIN(position, reader->queued_size);
	reader->source.bytes_read = PU_MAX(reader->source.bytes_read, position);
}

static enum pu_status finish(struct pu_reader *reader, struct pu_error *error)
{
	if (reader->unknown_samples)
		pu_log(reader->context, PU_LOG_WARNING,
		       "%s: skipped %" PRIu64 " samples of events that it does not describe",
		       reader->source.name, reader->unknown_samples);
	reader->unknown_samples = 0;
	if (!reader->failure.status) {
		reader->source.bytes_read =
			PU_MAX(reader->source.bytes_read, reader->source.bytes_total);
		return PU_END;
	}
	if (error)
		*error = reader->failure;
	return reader->failure.status;
}

static enum pu_status reader_read(struct pu_source *source, struct pu_window *window,
				  struct pu_error *error)
{
	struct pu_reader *reader = reader_of(source);
	struct loan loan = { .window = window };

	/* One more, as a record is parsed in place before it is known to fit. */
	if (!pu_array_reserve(&window->records, PU_WINDOW_RECORDS + 1))
		return pu_fail_nomem(error);
	window->ticket = reader->windows_lent + 1;
	if (!reader->has_failed)
		reader->has_failed = fill(reader, &loan, &reader->failure);
	update_progress(reader);
	if (!window->records.count)
		return loan.must_wait ? PU_AGAIN : finish(reader, error);
	reader->windows_lent++;
	return PU_OK;
}

static void reader_release(struct pu_source *source, const struct pu_window *window)
{
	reader_of(source)->chunks.windows_returned = window->ticket;
}

static void reader_close(struct pu_source *source)
{
	struct pu_reader *reader = reader_of(source);
	size_t position = 0;

	for (size_t i = 0; i < reader->parts.count; i++) {
		pu_stream_finish(&reader->parts.items[i].stream);
		if (reader->parts.items[i].owns_fd)
			close(reader->parts.items[i].stream.fd);
	}
	for (void *place; (place = pu_map_next_pointer(&reader->deferred_places, &position));)
		free(place);
	pu_map_free(&reader->deferred_places);
	pu_table_chains_free(&reader->table_chains);
	pu_array_free(&reader->parts);
	pu_array_free(&reader->joined);
	pu_queue_free(&reader->queue);
	pu_chunks_destroy(&reader->chunks);
	pu_input_close(reader->input);
	pu_header_destroy(&source->header);
	if (reader->data_fd >= 0)
		close(reader->data_fd);
	if (reader->own_fd >= 0)
		close(reader->own_fd);
	free(reader);
}

static enum pu_status open_reader(struct pu_context *context, int fd, bool owns_fd,
				  const char *name, struct pu_source **source,
				  struct pu_error *error)
{
	static const struct pu_source_ops ops = { .read = reader_read,
						  .release = reader_release,
						  .close = reader_close };
	struct pu_reader *reader = calloc(1, sizeof(*reader));
	enum pu_status status;

	if (!reader) {
		if (owns_fd)
			close(fd);
		return pu_fail_nomem(error);
	}
	reader->source = (struct pu_source){ .ops = &ops, .poll_fd = -1 };
	reader->context = context;
	reader->own_fd = owns_fd ? fd : -1;
	reader->data_fd = -1;
	pu_header_init(&reader->source.header);
	pu_chunks_init(&reader->chunks, 1);
	reader->source.name = pu_arena_strdup(&reader->source.header.arena, name);
	status = reader->source.name ? pu_reader_find_parts(reader, fd, error) :
				       pu_fail_nomem(error);
	if (!status)
		status = pu_reader_describe(reader, error);
	if (status)
		reader_close(&reader->source);
	else
		*source = &reader->source;
	return status;
}

enum pu_status pu_reader_open(struct pu_context *context, const char *path,
			      struct pu_source **source, struct pu_error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return pu_fail_errno(error, "cannot open %s", path);
	return open_reader(context, fd, true, path, source, error);
}

enum pu_status pu_reader_open_fd(struct pu_context *context, int fd, struct pu_source **source,
				 struct pu_error *error)
{
	return open_reader(context, fd, false, fd == STDIN_FILENO ? "standard input" : "the input",
			   source, error);
}
