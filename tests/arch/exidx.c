/* EXIDX opcodes, against their table in the Exception Handling ABI. */
#include "base/compiler.h"
#include "exidx/opcodes.h"
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#define CHECK(opcodes, meaning) check((const uint8_t *)(opcodes), sizeof(opcodes) - 1, meaning)

static void describe_rule(FILE *out, const char *name, const struct pu_rule *rule)
{
	const char *base =
		rule->kind == PU_RULE_AT_CFA ? "cfa" : pu_arch_arm.column_names[rule->base];

	fprintf(out, rule->kind == PU_RULE_REGISTER ? "%s=%s%+d " : "%s=[%s%+d] ", name, base,
		rule->offset);
}

static void check(const uint8_t *opcodes, size_t count, const char *expected)
{
	const char *const *names = pu_arch_arm.column_names;
	char meaning[512] = "";
	FILE *out = fmemopen(meaning, sizeof(meaning), "w");
	struct pu_row row;

	if (pu_exidx_run(opcodes, count, &row)) {
		describe_rule(out, "cfa", &row.cfa);
		for (unsigned column = 0; column < pu_arch_arm.column_count; column++)
			if (pu_row_find(&row, column))
				describe_rule(out, names[column], pu_row_find(&row, column));
		fprintf(out, "%s %s", row.is_signal ? "resume" : "return",
			names[row.return_column]);
	}
	fclose(out);
	assert_string_equal(meaning, expected);
}

TEST(core_registers_are_popped)
{
	CHECK("\xb0\xb0\xb0", "cfa=sp+0 return lr");
	CHECK("\x02\xa9\xb0\x3f", "cfa=sp+24 r4=[cfa-12] r5=[cfa-8] lr=[cfa-4] return lr");
	CHECK("\xb1\x08\x84\x00", "cfa=sp+8 r3=[cfa-8] lr=[cfa-4] return lr");
	CHECK("\x88\x01", "cfa=sp+8 r4=[cfa-8] pc=[cfa-4] return pc");
	CHECK("\xb2\x81\x01", "cfa=sp+1032 return lr");
}

TEST(other_registers_are_skipped)
{
	CHECK("\xc9\x81\xc8\x00\xd2", "cfa=sp+48 return lr");
	CHECK("\xb3\x01\xb8", "cfa=sp+32 return lr");
	CHECK("\xc1\xc6\x12\xc7\x05", "cfa=sp+48 return lr");
}

TEST(the_stack_pointer_comes_from_elsewhere)
{
	CHECK("\x9b\x40\x84\x80", "cfa=r11+4 r11=[cfa-8] lr=[cfa-4] return lr");
	/* -mapcs-frame saves it from ip. */
	CHECK("\x9b\x42\x85\x80\x00\x9c",
	      "cfa=[r11-8] r11=[r11-12] r12=[r11-8] lr=[r11-4] return lr");
	CHECK("\x07\x8e\x00", "cfa=[sp+32] lr=[sp+36] pc=[sp+40] resume pc");
}

TEST(refusals_and_damage_give_no_row)
{
	CHECK("\x80\x00", "");
	CHECK("\x9d", "");
	CHECK("\x9f", "");
	CHECK("\xb1\x10", "");
	CHECK("\xff", "");
	CHECK("\x84", "");
	CHECK("\xb2\xff\xff\xff\xff\x0f", "");
}

TEST(random_opcodes_give_sound_rows)
{
	unsigned short seed[3] = { 4, 5, 6 };

	for (unsigned round = 0; round < 100000; round++) {
		uint8_t opcodes[7];
		struct pu_row row;

		for (size_t i = 0; i < sizeof(opcodes); i++)
			opcodes[i] = nrand48(seed);
		if (!pu_exidx_run(opcodes, sizeof(opcodes), &row))
			continue;
		assert_int_equal(row.cfa.offset % 4, 0);
		assert_in_range(row.cfa.base, 0, 14);
		assert_in_range(row.rule_count, 0, 15);
	}
}

int main()
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(core_registers_are_popped),
		cmocka_unit_test(other_registers_are_skipped),
		cmocka_unit_test(the_stack_pointer_comes_from_elsewhere),
		cmocka_unit_test(refusals_and_damage_give_no_row),
		cmocka_unit_test(random_opcodes_give_sound_rows),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
