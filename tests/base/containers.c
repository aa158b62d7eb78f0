/* The map, the pool and the sorted search, against plain arrays. */
#include "base/pool.h"
#include "unit.h"

#include <stdio.h>
#include <string.h>

enum { SIDE = 24 };

TEST(a_map_agrees_with_an_array)
{
	uint64_t model[SIDE][SIDE] = {};
	struct pu_map map = {};
	size_t count = 0, listed = 0;

	srandom(1);
	for (int round = 0; round < 100000; round++) {
		uint64_t a = random_below(SIDE), b = random_below(SIDE);
		uint64_t value = random_below(2) * (1 + random_below(1000));

		assert_int_equal(pu_map_get(&map, a, b), model[a][b]);
		if (value)
			assert_true(pu_map_put(&map, a, b, value));
		else
			pu_map_remove(&map, a, b);
		count += (value != 0) - (model[a][b] != 0);
		model[a][b] = value;
		assert_int_equal(map.count, count);
	}
	for (size_t position = 0; pu_map_next_pointer(&map, &position);)
		listed++;
	assert_int_equal(listed, count);
	pu_map_free(&map);
}

TEST(a_pool_keeps_one_copy_that_never_moves)
{
	const char *first[2000] = { nullptr };
	struct pu_pool pool = {};

	srandom(2);
	for (int round = 0; round < 20000; round++) {
		int number = random_below(PU_COUNT(first));
		const char *copy;
		char text[256];

		snprintf(text, sizeof(text), "%*d", number % 200, number);
		copy = pu_pool_string(&pool, text);
		assert_string_equal(copy, text);
		first[number] = first[number] ? first[number] : copy;
		assert_ptr_equal(copy, first[number]);
	}
	assert_int_not_equal(pu_pool_add(&pool, "a", 1), pu_pool_add(&pool, "a", 2));
	assert_int_equal(pu_pool_add(&pool, "", 0), pu_pool_add(&pool, "x", 0));
	pu_pool_free(&pool);
}

TEST(the_sorted_search_agrees_with_counting)
{
	uint64_t items[40][2] = {};

	srandom(3);
	for (size_t i = 0; i < PU_COUNT(items); i++)
		items[i][0] = (i ? items[i - 1][0] : 1) + random_below(3);
	for (size_t count = 0; count <= PU_COUNT(items); count++) {
		for (uint64_t key = 0; key < 100; key++) {
			size_t expected = 0;

			while (expected < count && items[expected][0] <= key)
				expected++;
			assert_int_equal(pu_count_at_most(items, count, sizeof(items[0]), key),
					 expected);
		}
	}
}

TEST(an_array_refuses_a_size_that_overflows)
{
	PU_ARRAY(uint64_t) array = {};

	assert_true(pu_array_push(&array, 7));
	assert_false(pu_array_reserve(&array, SIZE_MAX));
	assert_false(pu_array_reserve(&array, SIZE_MAX / 8));
	assert_int_equal(array.items[0], 7);
	pu_array_free(&array);
}

int main()
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_map_agrees_with_an_array),
		cmocka_unit_test(a_pool_keeps_one_copy_that_never_moves),
		cmocka_unit_test(the_sorted_search_agrees_with_counting),
		cmocka_unit_test(an_array_refuses_a_size_that_overflows),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
