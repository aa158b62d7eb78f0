/* The cursor never reads past its end, and never recovers from having tried. */
#include "base/cursor.h"

#include "unit.h"

#define BIG_ENDIAN_BYTES(text) pu_cursor_over(text, sizeof(text) - 1, !PU_HOST_IS_BIG_ENDIAN)

TEST(numbers_have_the_stated_byte_order)
{
	struct pu_cursor cursor = BIG_ENDIAN_BYTES("\1\2\1\2\3\4\1\2\3\4\5\6\7\10\xff\xfe");

	assert_int_equal(pu_cursor_u16(&cursor), 0x0102);
	assert_int_equal(pu_cursor_u32(&cursor), 0x01020304);
	assert_int_equal(pu_cursor_u64(&cursor), 0x0102030405060708);
	assert_int_equal(pu_cursor_int(&cursor, 2), -2);
	assert_false(cursor.failed);
}

/* The examples of DWARF 5, section 7.6. */
TEST(leb128_is_decoded)
{
	struct pu_cursor cursor = BIG_ENDIAN_BYTES("\x7f\x80\x01\xb9\x64\x7e\xff\x00\xff\x7e\x80");

	assert_int_equal(pu_cursor_uleb(&cursor), 127);
	assert_int_equal(pu_cursor_uleb(&cursor), 128);
	assert_int_equal(pu_cursor_uleb(&cursor), 12857);
	assert_int_equal(pu_cursor_sleb(&cursor), -2);
	assert_int_equal(pu_cursor_sleb(&cursor), 127);
	assert_int_equal(pu_cursor_sleb(&cursor), -129);
	assert_false(cursor.failed);
	pu_cursor_uleb(&cursor);
	assert_true(cursor.failed);
}

TEST(failure_is_for_good)
{
	struct pu_cursor cursor = BIG_ENDIAN_BYTES("abc");

	assert_int_equal(pu_cursor_u32(&cursor), 0);
	assert_int_equal(pu_cursor_u8(&cursor), 0);
	assert_null(pu_cursor_take(&cursor, 0));
	assert_true(pu_cursor_split(&cursor, 0).failed);
}

TEST(a_part_cannot_read_what_follows_it)
{
	struct pu_cursor cursor = BIG_ENDIAN_BYTES("abc\0");
	struct pu_cursor part = pu_cursor_split(&cursor, 2);

	assert_string_equal(pu_cursor_string(&part), "");
	assert_true(part.failed);
	assert_string_equal(pu_cursor_string(&cursor), "c");
	assert_false(cursor.failed);
}

TEST(an_array_whose_size_overflows_is_refused)
{
	struct pu_cursor cursor = BIG_ENDIAN_BYTES("abcdefgh");

	assert_null(pu_cursor_take_array(&cursor, (1ULL << 61) + 1, 8));
}

int main()
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_have_the_stated_byte_order),
		cmocka_unit_test(leb128_is_decoded),
		cmocka_unit_test(failure_is_for_good),
		cmocka_unit_test(a_part_cannot_read_what_follows_it),
		cmocka_unit_test(an_array_whose_size_overflows_is_refused),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
