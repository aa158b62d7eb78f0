/* Random recordings go through the writer and the reader: whole, and cut at every byte. */
#include "perfdata/encoder.h"
#include "perfdata/source.h"
#include "perfdata/writer.h"
#include "unit.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
	EVENTS = 3,
	WORD = sizeof(uint64_t),
	ALWAYS = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME,
	SOMETIMES = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU |
		    PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
		    PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_DATA_SRC,
};

/* The bits of a seed pick the form, so eight seeds in a row try them all. */
enum { IS_SWAPPED = 1, IS_PIPE = 2, IS_COMPRESSED = 4, FORMS = 8 };

struct trial {
	struct pu_header header;
	struct pu_encoder records;
	int fd;
};

static void add_words(struct trial *trial, size_t count)
{
	while (count--)
		pu_encode_u64(&trial->records, random_below(1000));
}

static void make_header(struct trial *trial, bool swap)
{
	static const char *const names[EVENTS] = { "first", "second:u", "a name with spaces" };
	struct pu_header *header = &trial->header;

	pu_header_init(header);
	header->swap = trial->records.swap = swap;
	header->public.hostname = "host";
	header->public.arch = "aarch64";
	for (size_t i = 0; i < EVENTS; i++) {
		const struct perf_event_attr attr = {
			.size = PERF_ATTR_SIZE_VER7,
			.config = random_below(8),
			.sample_type = ALWAYS | (random() & SOMETIMES),
			.sample_regs_user = random_below(1 << 12),
			.precise_ip = random_below(4),
			.sample_id_all = true,
		};
		struct pu_perf_event *event = pu_header_add_event(header, &attr);

		assert_true(event && pu_header_add_id(header, event, i + 1));
		event->public.name = names[i];
	}
	assert_true(pu_header_finish(header));
}

static void add_sample(struct trial *trial, uint64_t time, size_t max_words)
{
	const struct pu_perf_event *event = trial->header.events.items[random_below(EVENTS)];
	uint64_t type = event->attr.sample_type;
	struct pu_encoder *out = &trial->records;
	size_t start = pu_encode_record(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
	size_t words = 1 + random_below(max_words);

	pu_encode_u64(out, event->ids.items[0]);
	add_words(trial, pu_popcount(type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID)));
	pu_encode_u64(out, time);
	add_words(trial,
		  pu_popcount(type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)));
	if (type & PERF_SAMPLE_CALLCHAIN) {
		pu_encode_u64(out, words);
		add_words(trial, words);
	}
	if (type & PERF_SAMPLE_RAW) {
		pu_encode_u32(out, sizeof(uint32_t));
		pu_encode_u32(out, random_below(1000));
	}
	if (type & PERF_SAMPLE_REGS_USER) {
		pu_encode_u64(out, PERF_SAMPLE_REGS_ABI_64);
		add_words(trial, pu_popcount(event->attr.sample_regs_user));
	}
	if (type & PERF_SAMPLE_STACK_USER) {
		pu_encode_u64(out, words * WORD);
		add_words(trial, words);
		pu_encode_u64(out, words * WORD);
	}
	add_words(trial, pu_popcount(type & PERF_SAMPLE_DATA_SRC));
	assert_true(pu_encode_record_end(out, start));
}

static void write_trial(struct trial *trial, unsigned seed, size_t count, size_t max_words)
{
	const struct pu_writer_options options = { .name = "trial",
						   .is_pipe = seed & IS_PIPE,
						   .zstd_level = !!(seed & IS_COMPRESSED),
						   .keeps_stacks = true };
	struct pu_writer *writer;
	uint64_t time = 1;

	*trial = (struct trial){ .fd = memfd_create("trial", 0) };
	srandom(seed);
	make_header(trial, seed & IS_SWAPPED);
	assert_int_equal(pu_writer_open(trial->fd, &trial->header, &options, &writer, nullptr),
			 PU_OK);
	for (size_t i = 0; i < count; i++) {
		size_t start = trial->records.bytes.count;
		struct pu_record record;

		add_sample(trial, time += random_below(3), max_words);
		assert_true(pu_record_parse(&trial->header, trial->records.bytes.items + start,
					    &record));
		assert_int_equal(pu_writer_add(writer, &record, nullptr, nullptr), PU_OK);
		if (i + 1 == count || !random_below(count / 4))
			assert_int_equal(pu_writer_flush(writer, nullptr), PU_OK);
	}
	pu_writer_free(writer);
}

static void end_trial(struct trial *trial)
{
	pu_header_destroy(&trial->header);
	pu_array_free(&trial->records.bytes);
	close(trial->fd);
}

static void compare_headers(const struct pu_header *read, const struct pu_header *written)
{
	assert_string_equal(read->public.hostname, written->public.hostname);
	assert_string_equal(read->public.arch, written->public.arch);
	assert_int_equal(read->events.count, EVENTS);
	for (size_t i = 0; i < EVENTS; i++) {
		const struct pu_perf_event *ours = read->events.items[i];
		const struct pu_perf_event *theirs = written->events.items[i];

		assert_string_equal(ours->public.name, theirs->public.name);
		assert_memory_equal(&ours->attr, &theirs->attr, sizeof(ours->attr));
	}
}

/* The samples must be the first of those that were written. Returns their size. */
static size_t compare_samples(const struct trial *trial, struct pu_source *source)
{
	struct pu_window window = {};
	enum pu_status status;
	size_t size = 0;

	while ((status = source->ops->read(source, &window, nullptr)) == PU_OK) {
		for (size_t i = 0; i < window.records.count; i++) {
			const struct pu_record *record = &window.records.items[i];

			if (record->type != PERF_RECORD_SAMPLE)
				continue;
			assert_in_range(size + record->size, 0, trial->records.bytes.count);
			assert_true(!memcmp(record->bytes, trial->records.bytes.items + size,
					    record->size));
			size += record->size;
		}
		source->ops->release(source, &window);
		window.records.count = 0;
	}
	assert_int_equal(status, PU_END);
	pu_array_free(&window.records);
	return size;
}

/* Returns -1 if the recording cannot be opened. */
static long read_trial(const struct trial *trial, bool is_whole)
{
	struct pu_context context;
	struct pu_source *source;
	long size = -1;

	assert_int_equal(pu_context_init(&context, nullptr, nullptr), PU_OK);
	lseek(trial->fd, 0, SEEK_SET);
	if (pu_reader_open_fd(&context, trial->fd, &source, nullptr) == PU_OK) {
		if (is_whole)
			compare_headers(&source->header, &trial->header);
		size = compare_samples(trial, source);
		source->ops->close(source);
	}
	pu_context_destroy(&context);
	return size;
}

TEST(what_is_written_reads_back_equal)
{
	for (unsigned seed = 0; seed < 4 * FORMS; seed++) {
		bool is_large = seed < FORMS; /* Several chunks, and records near the largest. */
		struct trial trial;

		write_trial(&trial, seed, is_large ? 400 : 3000, is_large ? 4000 : 4);
		assert_int_equal(read_trial(&trial, true), trial.records.bytes.count);
		end_trial(&trial);
	}
}

TEST(a_cut_at_any_byte_leaves_the_first_samples)
{
	for (unsigned seed = 0; seed < FORMS; seed++) {
		struct trial trial;
		size_t steps = 0;
		long longer;

		write_trial(&trial, seed, 12, 3);
		longer = trial.records.bytes.count;
		for (off_t length = lseek(trial.fd, 0, SEEK_END); length--;) {
			long size;

			assert_int_equal(ftruncate(trial.fd, length), 0);
			size = read_trial(&trial, false);
			/* A recording that has a sample has all that is needed to open it. */
			assert_true(size <= longer && (size >= 0 || longer <= 0));
			steps += size >= 0 && size < longer;
			longer = size;
		}
		assert_in_range(steps, seed & IS_COMPRESSED ? 1 : 12, 12);
		end_trial(&trial);
	}
}

int main()
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_written_reads_back_equal),
		cmocka_unit_test(a_cut_at_any_byte_leaves_the_first_samples),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
