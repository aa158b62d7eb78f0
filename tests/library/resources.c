/*
 * The library's use of memory, descriptors and locks: resources [RECORDING [SYMFS]]
 *
 * The linker routes its calls through the wrappers below. Leaks of memory on the ways out are left
 * to AddressSanitizer to find.
 */
#include "digest.h"
#include "self.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

static atomic_long allocations, locks;
static long failing_allocation; /* Counts from 1. */
static const char *recording = FIXTURE, *symfs = FIXTURE_ROOT;

static bool allocation_fails()
{
	if (++allocations != failing_allocation)
		return false;
	errno = ENOMEM;
	return true;
}

static void count_lock()
{
	locks++;
}

#define WRAP(type, name, parameters, body) \
	type __real_##name parameters; \
	type __wrap_##name parameters; \
	type __wrap_##name parameters \
	{ \
		return body; \
	}
#define WRAP_ALLOCATOR(type, name, failure, parameters, arguments) \
	WRAP(type, name, parameters, allocation_fails() ? (failure) : __real_##name arguments)

WRAP_ALLOCATOR(void *, malloc, nullptr, (size_t size), (size))
WRAP_ALLOCATOR(void *, calloc, nullptr, (size_t count, size_t size), (count, size))
WRAP_ALLOCATOR(void *, reallocarray, nullptr, (void *old, size_t n, size_t size), (old, n, size))
WRAP_ALLOCATOR(void *, aligned_alloc, nullptr, (size_t alignment, size_t size), (alignment, size))
WRAP_ALLOCATOR(char *, strdup, nullptr, (const char *text), (text))
WRAP_ALLOCATOR(int, vasprintf, -1, (char **text, const char *format, va_list list),
	       (text, format, list))
WRAP_ALLOCATOR(FILE *, open_memstream, nullptr, (char **text, size_t *size), (text, size))
WRAP_ALLOCATOR(void *, mmap64, MAP_FAILED,
	       (void *at, size_t size, int access, int flags, int fd, off_t offset),
	       (at, size, access, flags, fd, offset))
WRAP_ALLOCATOR(int, pthread_create, EAGAIN,
	       (pthread_t * thread, const pthread_attr_t *attr, void *body(void *), void *argument),
	       (thread, attr, body, argument))
WRAP(int, pthread_mutex_lock, (pthread_mutex_t * lock),
     (count_lock(), __real_pthread_mutex_lock(lock)))

static struct self self;

typedef enum pu_status job_fn(uint64_t *digest);

static enum pu_status unwind_and_name_self(uint64_t *digest)
{
	const struct pu_options options = { .size = sizeof(options), .detail = PU_DETAIL_LINES };
	struct pu_symbolizer *symbolizer = nullptr;
	struct pu_unwinder *unwinder = nullptr;
	struct pu_walker *walker = nullptr;
	struct pu_space *space = nullptr;
	struct walk walk = {};
	enum pu_status status = pu_unwinder_new(&options, &unwinder, nullptr);

	status = status ?: pu_space_new(unwinder, 0, &space, nullptr);
	status = status ?: self_map(space);
	status = status ?: pu_walker_new(unwinder, &walker, nullptr);
	status = status ?: self_walk(&self, walker, space, &walk);
	status = status ?: pu_symbolizer_new(&options, &symbolizer, nullptr);
	digest_number(digest, walk.stop);
	digest_number(digest, walk.count);
	for (size_t i = 0; status == PU_OK && i <= SELF_DEPTH && i < walk.count; i++) {
		const struct pu_location *location = walk.frames[i].location;
		const struct pu_name *name;

		status = pu_symbolizer_lookup_location(symbolizer, location, &name, nullptr);
		if (status == PU_OK)
			digest_name(digest, name);
	}
	pu_symbolizer_free(symbolizer);
	pu_walker_free(walker);
	pu_space_free(space);
	pu_unwinder_free(unwinder);
	return status;
}

static enum pu_status read_recording(uint64_t *digest)
{
	const struct pu_options options = {
		.size = sizeof(options),
		.symfs = symfs,
		.detail = PU_DETAIL_LINES,
		.jobs = 2,
	};

	return digest_recording(digest, recording, &options);
}

/* No two captures have the same samples, so they stay out of the digest. */
static enum pu_status capture_a_sample(uint64_t *digest)
{
	struct pu_session *session;
	enum pu_status status = self_sample(&session);
	uint64_t samples = 0;

	if (status != PU_OK)
		return status;
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 300;)
		;
	pu_session_stop(session);
	status = digest_session(&samples, session);
	pu_session_close(session);
	*digest = status;
	return status == PU_END ? PU_OK : status;
}

/* A failed allocation must be reported, unless it changes nothing. */
static void fail_each_allocation(job_fn *job)
{
	uint64_t expected = 0;
	int descriptors = self_open_descriptors();
	long reported = 0;
	enum pu_status status;

	failing_allocation = 0;
	status = job(&expected);
	if (status == PU_ERR_DENIED)
		skip();
	assert_int_equal(status, PU_OK);
	do {
		uint64_t digest = 0;

		allocations = 0;
		failing_allocation++;
		status = job(&digest);
		if (status == PU_ERR_NOMEM)
			reported++;
		else if (status != PU_OK || digest != expected)
			fail_msg("without allocation %ld, the status is %d and the results differ",
				 failing_allocation, status);
		assert_int_equal(self_open_descriptors(), descriptors);
	} while (allocations >= failing_allocation);
	failing_allocation = 0;
	assert_true(reported > 10);
}

TEST(unwinder_and_symbolizer_survive_each_failed_allocation)
{
	self_capture(&self);
	fail_each_allocation(unwind_and_name_self);
}

TEST(session_survives_each_failed_allocation)
{
	fail_each_allocation(read_recording);
}

TEST(capture_survives_each_failed_allocation)
{
	fail_each_allocation(capture_a_sample);
}

TEST(warm_walker_neither_allocates_nor_locks)
{
	struct pu_unwinder *unwinder;
	struct pu_walker *walker;
	struct pu_space *space;
	struct walk walk;

	self_capture(&self);
	assert_int_equal(pu_unwinder_new(nullptr, &unwinder, nullptr), PU_OK);
	assert_int_equal(pu_space_new(unwinder, 0, &space, nullptr), PU_OK);
	assert_int_equal(self_map(space), PU_OK);
	assert_int_equal(pu_walker_new(unwinder, &walker, nullptr), PU_OK);

	allocations = locks = 0;
	assert_int_equal(self_walk(&self, walker, space, &walk), PU_OK);
	assert_true(allocations > 0 && locks > 0);

	allocations = locks = 0;
	for (int i = 0; i < 100; i++) {
		assert_int_equal(self_walk(&self, walker, space, &walk), PU_OK);
		assert_int_equal(walk.stop, PU_STOP_WHOLE);
	}
	assert_int_equal(allocations, 0);
	assert_int_equal(locks, 0);

	pu_walker_free(walker);
	pu_space_free(space);
	pu_unwinder_free(unwinder);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(warm_walker_neither_allocates_nor_locks),
		cmocka_unit_test(unwinder_and_symbolizer_survive_each_failed_allocation),
		cmocka_unit_test(session_survives_each_failed_allocation),
		cmocka_unit_test(capture_survives_each_failed_allocation),
	};

	if (argc > 1) {
		recording = argv[1];
		symfs = argv[2];
		cmocka_set_test_filter("session_*");
	}
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
