/* What the header promises of options, errors, messages and the caller's buffers. */
#include "self.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define SCRATCH_FILE "tests/library/contract.scratch"

extern char etext; /* The end of the program's code. */

struct level_2 {
	struct self self;
	struct pu_unwinder *unwinder;
	struct pu_space *space;
	struct pu_walker *walker;
	struct walk walk;
	char last_message[256];
};

static void keep_message(void *log_data, enum pu_log_level, const char *message)
{
	struct level_2 *test = log_data;

	strncpy(test->last_message, message, sizeof(test->last_message) - 1);
}

static int set_up(void **state)
{
	struct level_2 *test = *state = test_calloc(1, sizeof(*test));
	const struct pu_options options = { .size = sizeof(options),
					    .log = keep_message,
					    .log_data = test };

	return pu_unwinder_new(&options, &test->unwinder, nullptr) ||
	       pu_space_new(test->unwinder, 0, &test->space, nullptr) ||
	       pu_walker_new(test->unwinder, &test->walker, nullptr) || self_map(test->space);
}

static int tear_down(void **state)
{
	struct level_2 *test = *state;

	pu_walker_free(test->walker);
	pu_space_free(test->space);
	pu_unwinder_free(test->unwinder);
	test_free(test);
	return 0;
}

static enum pu_stop stop_of(struct level_2 *test)
{
	assert_int_equal(self_walk(&test->self, test->walker, test->space, &test->walk), PU_OK);
	return test->walk.stop;
}

/* A mapping like the program's own, in which the snapshot was taken. */
static struct pu_mapping mapping_of_leaf(struct level_2 *test)
{
	const struct pu_frame *leaf = &test->walk.frames[0];
	uint64_t start;

	assert_int_equal(stop_of(test), PU_STOP_WHOLE);
	start = leaf->address - leaf->location->file_offset;
	return (struct pu_mapping){ .size = sizeof(struct pu_mapping),
				    .start = start,
				    .length = (uintptr_t)&etext - start,
				    .path = leaf->location->module->path };
}

/* Every level must judge options alike. */
static void expect_of_options(const void *options, enum pu_status expected)
{
	struct pu_symbolizer *symbolizer = nullptr;
	struct pu_unwinder *unwinder = nullptr;
	struct pu_session *session = nullptr;

	assert_int_equal(pu_symbolizer_new(options, &symbolizer, nullptr), expected);
	assert_int_equal(pu_unwinder_new(options, &unwinder, nullptr), expected);
	assert_int_equal(pu_session_open("/dev/null", options, &session, nullptr),
			 expected == PU_OK ? PU_ERR_MALFORMED : expected);
	pu_symbolizer_free(symbolizer);
	pu_unwinder_free(unwinder);
}

TEST(options_of_an_older_caller_are_read_no_further)
{
	struct pu_options options;

	memset(&options, 0xff, sizeof(options));
	options.size = offsetof(struct pu_options, log);
	expect_of_options(&options, PU_OK);
}

TEST(options_of_a_newer_caller_pass_unless_a_new_field_is_set)
{
	struct {
		struct pu_options known;
		uint64_t added;
	} options = { .known.size = sizeof(options) };

	expect_of_options(&options, PU_OK);
	options.added = 1;
	expect_of_options(&options, PU_ERR_UNSUPPORTED);
}

TEST(wrong_options_are_refused)
{
	const size_t size = sizeof(struct pu_options);

	expect_of_options(&(struct pu_options){ .size = 0 }, PU_ERR_INVALID);
	expect_of_options(&(struct pu_options){ .size = sizeof(size) + 1 }, PU_ERR_INVALID);
	expect_of_options(&(struct pu_options){ .size = size, .detail = 99 }, PU_ERR_INVALID);
	expect_of_options(&(struct pu_options){ .size = size, .flags = ~0ull }, PU_ERR_INVALID);
}

TEST(an_error_has_a_status_an_errno_and_the_path)
{
	struct pu_session *session;
	struct pu_error error;

	assert_int_equal(pu_session_open("/no/such.data", nullptr, &session, &error), PU_ERR_IO);
	assert_int_equal(error.status, PU_ERR_IO);
	assert_int_equal(error.os_errno, ENOENT);
	assert_non_null(strstr(error.message, "/no/such.data"));
}

TEST(a_symbolizer_names_the_file_that_it_cannot_use)
{
	struct pu_symbolizer *symbolizer;
	const struct pu_name *name;
	struct pu_error error;

	assert_int_equal(pu_symbolizer_new(nullptr, &symbolizer, nullptr), PU_OK);
	assert_int_equal(pu_symbolizer_lookup(symbolizer, "/no/such.so", 0, &name, &error),
			 PU_ERR_IO);
	assert_int_equal(error.os_errno, ENOENT);
	assert_non_null(strstr(error.message, "/no/such.so"));
	pu_symbolizer_free(symbolizer);
}

TEST(a_descriptor_stays_the_callers)
{
	int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	struct pu_session *session;

	assert_int_equal(pu_session_open_fd(fd, nullptr, &session, nullptr), PU_ERR_MALFORMED);
	assert_int_equal(close(fd), 0);
}

TEST(destructors_accept_null)
{
	pu_session_close(nullptr);
	pu_symbolizer_free(nullptr);
	pu_walker_free(nullptr);
	pu_space_free(nullptr);
	pu_unwinder_free(nullptr);
}

TEST(every_stop_and_method_has_a_name)
{
	for (int stop = 0; stop <= PU_STOP_UNKNOWN_ARCH; stop++)
		assert_non_null(pu_stop_name(stop));
	for (int method = 0; method <= PU_METHOD_FRAME_POINTER; method++)
		assert_non_null(pu_method_name(method));
	assert_null(pu_stop_name(1000));
	assert_null(pu_method_name(1000));
}

TEST(frames_stay_within_the_callers_buffer)
{
	struct level_2 *test = *state;

	self_capture(&test->self);
	assert_int_equal(stop_of(test), PU_STOP_WHOLE);
	for (size_t capacity = 0; capacity <= test->walk.count; capacity++) {
		struct walk walk = {};

		assert_int_equal(pu_walker_unwind(test->walker, test->space, &test->self.snapshot,
						  walk.frames, capacity, &walk.count, &walk.stop,
						  nullptr),
				 PU_OK);
		assert_int_equal(walk.count, capacity);
		assert_int_equal(walk.stop,
				 capacity < test->walk.count ? PU_STOP_TOO_DEEP : PU_STOP_WHOLE);
		assert_null(walk.frames[capacity].location);
	}
}

TEST(a_short_stack_is_a_result)
{
	struct level_2 *test = *state;

	self_capture(&test->self);
	test->self.snapshot.stack_size = 64;
	assert_int_equal(stop_of(test), PU_STOP_COPY_EXHAUSTED);
	assert_true(test->walk.count > 0);
}

TEST(a_warm_walker_sees_changes_to_its_space)
{
	struct level_2 *test = *state;
	struct pu_mapping other = { .size = sizeof(other), .length = 1, .path = "/no/such.so" };

	self_capture(&test->self);
	assert_int_equal(stop_of(test), PU_STOP_WHOLE);
	other.start = test->walk.frames[0].address;

	assert_int_equal(pu_space_unmap(test->space, other.start, other.length, nullptr), PU_OK);
	assert_int_equal(stop_of(test), PU_STOP_UNMAPPED);
	assert_int_equal(pu_space_map(test->space, &other, nullptr), PU_OK);
	assert_int_equal(stop_of(test), PU_STOP_FILE_MISSING);
	assert_non_null(strstr(test->last_message, other.path));
	assert_int_equal(self_map(test->space), PU_OK);
	assert_int_equal(stop_of(test), PU_STOP_WHOLE);
}

TEST(a_forked_space_goes_its_own_way)
{
	struct level_2 *test = *state;
	struct pu_space *parent = test->space;

	self_capture(&test->self);
	assert_int_equal(pu_space_fork(parent, 0, &test->space, nullptr), PU_OK);
	assert_int_equal(pu_space_unmap(parent, 0, UINT64_MAX, nullptr), PU_OK);
	assert_int_equal(self_walk(&test->self, test->walker, parent, &test->walk), PU_OK);
	assert_int_equal(test->walk.stop, PU_STOP_UNMAPPED);
	pu_space_free(parent);
	assert_int_equal(stop_of(test), PU_STOP_WHOLE);
}

TEST(a_file_with_another_build_id_is_refused)
{
	struct level_2 *test = *state;
	struct pu_mapping mapping;

	self_capture(&test->self);
	mapping = mapping_of_leaf(test);
	mapping.build_id = (const uint8_t *)"another id";
	mapping.build_id_size = 8;
	assert_int_equal(pu_space_map(test->space, &mapping, nullptr), PU_OK);
	assert_int_equal(stop_of(test), PU_STOP_FILE_CHANGED);
}

static void copy_file(const char *from, const char *to)
{
	int source = open(from, O_RDONLY | O_CLOEXEC), target = creat(to, 0600);

	assert_true(source >= 0 && target >= 0);
	while (sendfile(target, source, nullptr, INT_MAX) > 0)
		;
	close(source);
	close(target);
}

TEST(each_space_keeps_the_file_that_it_mapped)
{
	struct level_2 *test = *state;
	struct pu_mapping mapping;
	struct pu_space *later;

	self_capture(&test->self);
	mapping = mapping_of_leaf(test);
	mapping.path = SCRATCH_FILE;
	copy_file("/proc/self/exe", SCRATCH_FILE);
	assert_int_equal(pu_space_map(test->space, &mapping, nullptr), PU_OK);

	unlink(SCRATCH_FILE);
	copy_file("/dev/null", SCRATCH_FILE);
	assert_int_equal(pu_space_new(test->unwinder, 0, &later, nullptr), PU_OK);
	assert_int_equal(pu_space_map(later, &mapping, nullptr), PU_OK);

	assert_int_equal(stop_of(test), PU_STOP_WHOLE);
	assert_int_equal(self_walk(&test->self, test->walker, later, &test->walk), PU_OK);
	assert_int_equal(test->walk.stop, PU_STOP_BAD_TABLE);
	pu_space_free(later);
	unlink(SCRATCH_FILE);
}

/* As `cp` does to a library that is in use. */
TEST(a_file_that_is_cut_short_harms_no_host)
{
	struct level_2 *test = *state;
	struct pu_symbolizer *symbolizer;
	struct pu_mapping mapping;
	const struct pu_name *name;

	self_capture(&test->self);
	mapping = mapping_of_leaf(test);
	mapping.path = SCRATCH_FILE;
	copy_file("/proc/self/exe", SCRATCH_FILE);
	assert_int_equal(pu_space_map(test->space, &mapping, nullptr), PU_OK);
	assert_int_equal(stop_of(test), PU_STOP_WHOLE);

	assert_int_equal(truncate(SCRATCH_FILE, 0), 0);
	test->self.registers[SELF_IP] = (uintptr_t)copy_file;
	stop_of(test);
	assert_int_equal(pu_symbolizer_new(nullptr, &symbolizer, nullptr), PU_OK);
	assert_int_equal(pu_symbolizer_lookup_location(symbolizer, test->walk.frames[0].location,
						       &name, nullptr),
			 PU_OK);
	assert_true(!name->symbol || strstr(name->symbol, "copy_file"));
	pu_symbolizer_free(symbolizer);
	unlink(SCRATCH_FILE);
}

/* The file may be gone, or be in another mount namespace. */
TEST(an_image_in_memory_stands_in_for_a_file)
{
	struct level_2 *test = *state;
	int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	struct pu_symbolizer *symbolizer;
	struct pu_mapping mapping;
	bool right;

	self_capture(&test->self);
	mapping = mapping_of_leaf(test);
	mapping.path = "/no/such/program";
	mapping.image_size = lseek(fd, 0, SEEK_END);
	mapping.image = mmap(nullptr, mapping.image_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	assert_int_equal(pu_space_map(test->space, &mapping, nullptr), PU_OK);

	assert_int_equal(stop_of(test), PU_STOP_WHOLE);
	assert_string_equal(test->walk.frames[0].location->module->path, mapping.path);
	assert_int_equal(pu_symbolizer_new(nullptr, &symbolizer, nullptr), PU_OK);
	assert_int_equal(self_check(&test->walk, symbolizer, &right), PU_OK);
	assert_true(right);
	pu_symbolizer_free(symbolizer);
}

TEST(wrong_mappings_and_snapshots_are_refused)
{
	struct level_2 *test = *state;
	const struct pu_mapping wrong[] = {
		{ .size = 0, .start = 4096, .length = 4096, .path = "/bin/sh" },
		{ .size = sizeof(*wrong), .start = 4096, .length = 4096 },
	};

	for (size_t i = 0; i < sizeof(wrong) / sizeof(*wrong); i++)
		assert_int_equal(pu_space_map(test->space, &wrong[i], nullptr), PU_ERR_INVALID);
	assert_int_equal(self_walk(&test->self, test->walker, test->space, &test->walk),
			 PU_ERR_INVALID);
}

#define LEVEL_2_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main()
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(options_of_an_older_caller_are_read_no_further),
		cmocka_unit_test(options_of_a_newer_caller_pass_unless_a_new_field_is_set),
		cmocka_unit_test(wrong_options_are_refused),
		cmocka_unit_test(an_error_has_a_status_an_errno_and_the_path),
		cmocka_unit_test(a_symbolizer_names_the_file_that_it_cannot_use),
		cmocka_unit_test(a_descriptor_stays_the_callers),
		cmocka_unit_test(destructors_accept_null),
		cmocka_unit_test(every_stop_and_method_has_a_name),
		LEVEL_2_TEST(frames_stay_within_the_callers_buffer),
		LEVEL_2_TEST(a_short_stack_is_a_result),
		LEVEL_2_TEST(a_warm_walker_sees_changes_to_its_space),
		LEVEL_2_TEST(a_forked_space_goes_its_own_way),
		LEVEL_2_TEST(a_file_with_another_build_id_is_refused),
		LEVEL_2_TEST(each_space_keeps_the_file_that_it_mapped),
		LEVEL_2_TEST(a_file_that_is_cut_short_harms_no_host),
		LEVEL_2_TEST(an_image_in_memory_stands_in_for_a_file),
		LEVEL_2_TEST(wrong_mappings_and_snapshots_are_refused),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
