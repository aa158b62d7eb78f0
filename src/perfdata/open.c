/* Telling what kind of recording a descriptor holds, and reading the header of a file. */
#include "base/error.h"
#include "perfdata/describe.h"
#include "perfdata/file.h"
#include "perfdata/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COPY_SIZE = 1 << 20, OLD_FILE_HEADER_SIZE = 72 /* Without features. */ };

struct section {
	uint64_t offset, size;
};

/* A recording in file mode, with a buffer for the section that was read last. */
struct file {
	struct pu_reader *reader;
	struct pu_header *header;
	int fd;
	uint64_t size;
	PU_ARRAY(uint8_t) buffer;
};

/* Puts the recording's name before a message. */
static enum pu_status blame(const struct pu_reader *reader, struct pu_error *error)
{
	struct pu_error cause = *error;

	pu_fail(error, cause.status, "%s: %s", reader->source.name, cause.message);
	error->os_errno = cause.os_errno;
	return cause.status;
}

static struct section take_section(struct pu_cursor *cursor)
{
	uint64_t offset = pu_cursor_u64(cursor);

	return (struct section){ offset, pu_cursor_u64(cursor) };
}

/* Gives a failed cursor if the section is not inside the file. */
static enum pu_status read_section(struct file *file, struct section section,
				   struct pu_cursor *bytes, struct pu_error *error)
{
	ssize_t count;

	*bytes = (struct pu_cursor){ .swap = file->header->swap };
	if (!section.size)
		return PU_OK;
	bytes->failed = section.offset > file->size || section.size > file->size - section.offset;
	if (bytes->failed)
		return PU_OK;
	if (section.size > PU_MAX_FEATURE_SIZE)
		return pu_fail(error, PU_ERR_UNSUPPORTED,
			       "the section at offset %" PRIu64 " has more than %d MiB",
			       section.offset, PU_MAX_FEATURE_SIZE >> 20);
	if (!pu_array_reserve(&file->buffer, section.size))
		return pu_fail_nomem(error);
	count = pread(file->fd, file->buffer.items, section.size, section.offset);
	if (count < 0)
		return pu_fail_errno(error, "cannot read");
	*bytes = pu_cursor_over(file->buffer.items, count, file->header->swap);
	return PU_OK;
}

static enum pu_status read_event(struct file *file, struct section entry, uint64_t *ids_size,
				 struct pu_error *error)
{
	struct perf_event_attr attr;
	size_t attr_size = PU_MIN(entry.size - PU_SECTION_SIZE, sizeof(attr));
	struct pu_cursor bytes;
	enum pu_status status = read_section(file, entry, &bytes, error);
	const uint8_t *stored = pu_cursor_take(&bytes, entry.size - PU_SECTION_SIZE);
	struct section ids = take_section(&bytes);

	if (status)
		return status;
	if (bytes.failed)
		return pu_fail(error, PU_ERR_MALFORMED, "the file ends before its list of events");
	memcpy(&attr, stored, attr_size);
	status = read_section(file, ids, &bytes, error);
	if (status)
		return status;
	/* Events do not share ids, so together they cannot have more than the file. */
	*ids_size += bytes.left;
	if (bytes.failed || *ids_size > file->size)
		return pu_fail(error, PU_ERR_MALFORMED, "an event's ids are outside the file");
	return pu_describe_event(file->header, pu_cursor_over(&attr, attr_size, bytes.swap), bytes,
				 error);
}

static enum pu_status read_events(struct file *file, struct section table, uint64_t entry_size,
				  struct pu_error *error)
{
	enum pu_status status = PU_OK;
	uint64_t ids_size = 0;

	if (entry_size < PERF_ATTR_SIZE_VER0 + PU_SECTION_SIZE)
		return pu_fail(error, PU_ERR_MALFORMED,
			       "the header gives events a size of %" PRIu64, entry_size);
	for (uint64_t i = 0; i < table.size / entry_size && !status; i++)
		status = read_event(file,
				    (struct section){ table.offset + i * entry_size, entry_size },
				    &ids_size, error);
	return status;
}

static void take_feature_bits(struct pu_cursor cursor, uint64_t bits[PU_FEATURE_BITS / 64])
{
	for (size_t i = 0; i < PU_FEATURE_BITS / 64; i++)
		bits[i] = pu_cursor_u64(&cursor);
	/* A 32-bit big-endian perf writes 32-bit words. Every perf writes the host's name. */
	if (cursor.swap == PU_HOST_IS_BIG_ENDIAN || (bits[0] & PU_BIT(PU_FEATURE_HOSTNAME)) ||
	    !(bits[0] & PU_BIT(32 + PU_FEATURE_HOSTNAME)))
		return;
	for (size_t i = 0; i < PU_FEATURE_BITS / 64; i++)
		bits[i] = bits[i] << 32 | bits[i] >> 32;
}

static enum pu_status read_feature(struct file *file, unsigned feature, uint64_t entry_offset,
				   bool *is_missing, struct pu_error *error)
{
	struct section entry = { entry_offset, PU_SECTION_SIZE };
	struct pu_cursor bytes;
	enum pu_status status = read_section(file, entry, &bytes, error);

	if (!status && !bytes.failed)
		status = read_section(file, take_section(&bytes), &bytes, error);
	*is_missing |= bytes.failed;
	if (!status && !pu_describe_feature(file->header, feature, bytes))
		return pu_fail_nomem(error);
	return status;
}

static enum pu_status read_features(struct file *file, struct pu_cursor bitmap, uint64_t offset,
				    struct pu_error *error)
{
	uint64_t bits[PU_FEATURE_BITS / 64];
	enum pu_status status = PU_OK;
	bool is_missing = false;

	take_feature_bits(bitmap, bits);
	file->header->is_from_hiperf = bits[PU_FEATURE_HIPERF_START / 64];
	for (unsigned feature = 0; feature < PU_FEATURE_BITS && !status; feature++) {
		if (!(bits[feature / 64] & PU_BIT(feature % 64)))
			continue;
		if (pu_feature_is_wanted(feature))
			status = read_feature(file, feature, offset, &is_missing, error);
		offset += PU_SECTION_SIZE;
	}
	if (is_missing && !file->reader->failure.status)
		pu_log(file->reader->context, PU_LOG_WARNING,
		       "%s is cut short at offset %" PRIu64
		       ", after its last record: event names or build ids may be missing",
		       file->reader->source.name, file->size);
	return status;
}

/* A perf that was killed leaves the data's size at 0. So does one that had no records to write. */
static bool has_features_at(const struct file *file, uint64_t offset)
{
	uint8_t word[sizeof(uint64_t)];
	uint64_t first;

	if (pread(file->fd, word, sizeof(word), offset) != sizeof(word))
		return false;
	first = pu_load_u64(word, file->header->swap);
	return first > offset && first - offset <= PU_FEATURE_BITS * PU_SECTION_SIZE;
}

static enum pu_status read_file_header(struct file *file, struct pu_part *part,
				       struct pu_error *error)
{
	uint8_t bytes[PU_FILE_HEADER_SIZE] = {};
	ssize_t count = pread(file->fd, bytes, sizeof(bytes), 0);
	struct pu_cursor cursor = pu_cursor_over(bytes, sizeof(bytes), file->header->swap);
	uint64_t header_size, entry_size;
	struct section events, data;
	enum pu_status status;

	if (count < 0)
		return pu_fail_errno(error, "cannot read");
	pu_cursor_u64(&cursor);
	header_size = pu_cursor_u64(&cursor);
	entry_size = pu_cursor_u64(&cursor);
	events = take_section(&cursor);
	data = take_section(&cursor);
	take_section(&cursor);
	if (count < PU_FILE_HEADER_SIZE)
		return pu_fail(error, PU_ERR_MALFORMED, "the file ends inside its header");
	if (header_size < OLD_FILE_HEADER_SIZE || data.offset < header_size)
		return pu_fail(error, PU_ERR_MALFORMED, "the header is damaged");
	status = read_events(file, events, entry_size, error);

	part->stream.position = PU_MIN(data.offset, file->size);
	part->is_whole = data.offset <= file->size && data.size <= file->size - data.offset &&
			 (data.size || has_features_at(file, data.offset));
	part->is_unfinished = !part->is_whole;
	if (part->is_whole)
		part->stream.end = data.offset + data.size;
	if (status || !part->is_whole || header_size < PU_FILE_HEADER_SIZE)
		return status;
	return read_features(file, cursor, part->stream.end, error);
}

/*
 * File mode has its features at the end, so from a pipe or a decompressor it has to be stored
 * first. If the input fails, what came before is still read.
 */
static enum pu_status store_input(struct pu_reader *reader, struct pu_part *part,
				  const uint8_t *start, struct pu_error *error)
{
	enum pu_status status = pu_temporary_open(&part->stream.fd, error);
	size_t size = PU_PIPE_HEADER_SIZE;
	uint8_t *buffer;

	if (status)
		return status;
	part->owns_fd = true;
	part->stream.end = 0;
	buffer = malloc(COPY_SIZE);
	if (!buffer)
		return pu_fail_nomem(error);
	memcpy(buffer, start, size);
	while (size && !status) {
		status = pu_temporary_append(part->stream.fd, buffer, size, error);
		part->stream.end += size;
		if (pu_input_read(reader->input, buffer, COPY_SIZE, &size, &reader->failure)) {
			blame(reader, &reader->failure);
			break;
		}
	}
	free(buffer);
	reader->source.bytes_total = part->stream.end;
	return status;
}

static enum pu_status read_start(struct pu_reader *reader, uint8_t start[PU_PIPE_HEADER_SIZE],
				 struct pu_error *error)
{
	size_t count = 0, size = 1;
	uint64_t magic;

	while (size && count < PU_PIPE_HEADER_SIZE) {
		enum pu_status status = pu_input_read(reader->input, start + count,
						      PU_PIPE_HEADER_SIZE - count, &size, error);

		if (status)
			return status;
		count += size;
	}
	if (!count)
		return pu_fail(error, PU_ERR_MALFORMED, "it is empty");
	if (!memcmp(start, "PERFFILE", sizeof(magic)))
		return pu_fail(error, PU_ERR_UNSUPPORTED,
			       "version 1 of perf.data is not supported");
	magic = pu_load_u64(start, false);
	if (magic != PU_PERF_MAGIC && magic != bswap_64(PU_PERF_MAGIC))
		return pu_fail(error, PU_ERR_MALFORMED, "not a perf.data file");
	if (count < PU_PIPE_HEADER_SIZE)
		return pu_fail(error, PU_ERR_MALFORMED, "the file ends inside its header");
	reader->source.header.swap = magic != PU_PERF_MAGIC;
	return PU_OK;
}

static enum pu_status open_first_part(struct pu_reader *reader, struct pu_part *part,
				      bool can_be_mapped, struct pu_error *error)
{
	struct file file = { .reader = reader, .header = &reader->source.header };
	uint8_t start[PU_PIPE_HEADER_SIZE] = {};
	enum pu_status status = pu_input_open(part->stream.fd, &reader->input, error);

	if (!status)
		status = read_start(reader, start, error);
	if (status)
		return status;
	part->stream.swap = file.header->swap;
	can_be_mapped &= !pu_input_is_compressed(reader->input);
	if (pu_load_u64(start + sizeof(uint64_t), file.header->swap) == PU_PIPE_HEADER_SIZE) {
		part->stream.position = PU_PIPE_HEADER_SIZE;
		part->stream.input = can_be_mapped ? nullptr : reader->input;
		return PU_OK;
	}
	if (!can_be_mapped)
		status = store_input(reader, part, start, error);
	file.fd = part->stream.fd;
	file.size = part->stream.end;
	if (!status)
		status = read_file_header(&file, part, error);
	pu_array_free(&file.buffer);
	return status;
}

static int64_t nanoseconds(int64_t seconds, uint32_t rest)
{
	return seconds * UINT64_C(1000000000) + rest;
}

static struct pu_part *add_part(struct pu_reader *reader, int fd, const struct stat *about,
				const char *name)
{
	struct pu_header *header = &reader->source.header;
	struct pu_part part = {
		.stream = { .chunks = &reader->chunks, .swap = header->swap, .fd = fd },
		.name = name
	};

	if (S_ISREG(about->st_mode)) {
		int64_t changed = nanoseconds(about->st_mtim.tv_sec, about->st_mtim.tv_nsec);

		part.stream.end = about->st_size;
		reader->source.bytes_total += about->st_size;
		header->finished_at = PU_MAX(header->finished_at, changed);
	}
	if (!name || !pu_array_push(&reader->parts, part))
		return nullptr;
	return &reader->parts.items[reader->parts.count - 1];
}

static enum pu_status open_file(struct pu_reader *reader, int fd, struct pu_error *error)
{
	struct pu_part *part;
	struct statx birth;
	struct stat about;

	if (fstat(fd, &about))
		return pu_fail_errno(error, "cannot read");
	if (S_ISREG(about.st_mode) && !statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &birth) &&
	    birth.stx_mask & STATX_BTIME)
		reader->source.header.started_at =
			nanoseconds(birth.stx_btime.tv_sec, birth.stx_btime.tv_nsec);
	reader->source.header.owner = S_ISREG(about.st_mode) ? about.st_uid : geteuid();
	part = add_part(reader, fd, &about, reader->source.name);
	if (!part)
		return pu_fail_nomem(error);
	return open_first_part(reader, part, S_ISREG(about.st_mode) && !lseek(fd, 0, SEEK_CUR),
			       error);
}

/* Returns PU_END if there is no such file. */
static enum pu_status open_in_directory(int directory, const char *name, int *fd,
					struct stat *about, struct pu_error *error)
{
	if (fstatat(directory, name, about, 0))
		return errno == ENOENT ? PU_END : pu_fail_errno(error, "cannot open %s", name);
	if (!S_ISREG(about->st_mode))
		return pu_fail(error, PU_ERR_MALFORMED, "%s is not a regular file", name);
	*fd = openat(directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	return *fd < 0 ? pu_fail_errno(error, "cannot open %s", name) : PU_OK;
}

/* `perf record --threads` gives each ring buffer a file: data.0, data.1 and so on. */
static enum pu_status open_ring_file(struct pu_reader *reader, int directory, unsigned number,
				     struct pu_error *error)
{
	char path[sizeof(error->message)];
	struct pu_part *part;
	enum pu_status status;
	struct stat about;
	int fd = -1;

	snprintf(path, sizeof(path), "data.%u", number);
	status = open_in_directory(directory, path, &fd, &about, error);
	if (status)
		return status;
	snprintf(path, sizeof(path), "%s/data.%u", reader->source.name, number);
	part = add_part(reader, fd, &about, pu_arena_strdup(&reader->source.header.arena, path));
	if (!part) {
		close(fd);
		return pu_fail_nomem(error);
	}
	part->owns_fd = part->is_one_ring = true;
	return PU_OK;
}

static enum pu_status open_directory(struct pu_reader *reader, int directory,
				     struct pu_error *error)
{
	struct stat about;
	enum pu_status status =
		open_in_directory(directory, "data", &reader->data_fd, &about, error);

	if (status == PU_END)
		return pu_fail(error, PU_ERR_MALFORMED, "a directory that holds no recording");
	if (!status)
		status = open_file(reader, reader->data_fd, error);
	for (unsigned number = 0; !status; number++)
		status = open_ring_file(reader, directory, number, error);
	pu_chunks_init(&reader->chunks, reader->parts.count);
	return status == PU_END ? PU_OK : status;
}

enum pu_status pu_reader_find_parts(struct pu_reader *reader, int fd, struct pu_error *error)
{
	const struct pu_header *header = &reader->source.header;
	struct pu_error cause;
	enum pu_status status;
	struct stat about;

	if (!fstat(fd, &about) && S_ISDIR(about.st_mode))
		status = open_directory(reader, fd, &cause);
	else
		status = open_file(reader, fd, &cause);
	if (!status && header->features[PU_FEATURE_DIR_FORMAT].size && reader->parts.count == 1)
		status = pu_fail(
			&cause, PU_ERR_MALFORMED,
			"its samples are in the files data.N; name the directory that has them");
	if (!status)
		return PU_OK;
	blame(reader, &cause);
	if (error)
		*error = reader->failure.status ? reader->failure : cause;
	return reader->failure.status ? reader->failure.status : status;
}
