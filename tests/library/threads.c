/* The header's threading rules, with everything cold. CI also runs this under ThreadSanitizer. */
#include "digest.h"
#include "self.h"

#include <pthread.h>

enum { THREADS = 8, ROUNDS = 3, WALKS = 100, JOBS = 4 };

struct shared {
	struct self self;
	struct pu_unwinder *unwinder;
	struct pu_space *space;
	struct pu_symbolizer *symbolizer;
	uint64_t fixture_digest;
	pthread_barrier_t start;
};

static bool walks_are_right(struct shared *shared, const struct pu_space *space)
{
	struct pu_walker *walker = nullptr;
	bool right = pu_walker_new(shared->unwinder, &walker, nullptr) == PU_OK;
	struct walk walk;

	for (int i = 0; right && i < WALKS; i++)
		if (self_walk(&shared->self, walker, space, &walk) != PU_OK ||
		    self_check(&walk, shared->symbolizer, &right) != PU_OK)
			right = false;
	pu_walker_free(walker);
	return right;
}

/* A thread's result is NULL if anything was wrong. */
static void *walk_shared_space(void *argument)
{
	struct shared *shared = argument;

	pthread_barrier_wait(&shared->start);
	return walks_are_right(shared, shared->space) ? shared : nullptr;
}

static void *walk_own_space(void *argument)
{
	struct shared *shared = argument;
	struct pu_space *space = nullptr;
	bool right;

	pthread_barrier_wait(&shared->start);
	right = pu_space_new(shared->unwinder, 0, &space, nullptr) == PU_OK &&
		self_map(space) == PU_OK && walks_are_right(shared, space);
	pu_space_free(space);
	return right ? shared : nullptr;
}

static enum pu_status digest_fixture(uint64_t *digest, uint32_t jobs)
{
	const struct pu_options options = fixture_options(jobs);

	*digest = 0;
	return digest_recording(digest, FIXTURE, &options);
}

static void *read_own_session(void *argument)
{
	struct shared *shared = argument;
	uint64_t digest;

	pthread_barrier_wait(&shared->start);
	return digest_fixture(&digest, JOBS) == PU_OK && digest == shared->fixture_digest ? shared :
											    nullptr;
}

static void run_threads(void *(*body)(void *))
{
	static struct shared shared;
	pthread_t threads[THREADS];
	int right = 0;

	self_capture(&shared.self);
	assert_int_equal(pu_unwinder_new(nullptr, &shared.unwinder, nullptr), PU_OK);
	assert_int_equal(pu_space_new(shared.unwinder, 0, &shared.space, nullptr), PU_OK);
	assert_int_equal(self_map(shared.space), PU_OK);
	assert_int_equal(pu_symbolizer_new(nullptr, &shared.symbolizer, nullptr), PU_OK);
	assert_int_equal(digest_fixture(&shared.fixture_digest, 1), PU_OK);
	pthread_barrier_init(&shared.start, nullptr, THREADS);

	for (int i = 0; i < THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], nullptr, body, &shared), 0);
	for (int i = 0; i < THREADS; i++) {
		void *result;

		pthread_join(threads[i], &result);
		right += result != nullptr;
	}
	assert_int_equal(right, THREADS);

	pthread_barrier_destroy(&shared.start);
	pu_symbolizer_free(shared.symbolizer);
	pu_space_free(shared.space);
	pu_unwinder_free(shared.unwinder);
}

TEST(walkers_share_a_space)
{
	for (int i = 0; i < ROUNDS; i++)
		run_threads(walk_shared_space);
}

TEST(spaces_share_an_unwinder)
{
	for (int i = 0; i < ROUNDS; i++)
		run_threads(walk_own_space);
}

TEST(sessions_with_workers_run_side_by_side)
{
	for (int i = 0; i < ROUNDS; i++)
		run_threads(read_own_session);
}

int main()
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(walkers_share_a_space),
		cmocka_unit_test(spaces_share_an_unwinder),
		cmocka_unit_test(sessions_with_workers_run_side_by_side),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
