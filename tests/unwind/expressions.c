/* DWARF expressions, against their definitions in DWARF 5, section 2.5. */
#include "unit.h"
#include "unwind/expression.h"

#include <dwarf.h>

enum { SP = 0x1000, CFA = 0x2000 };

#define CODE(...) (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ })
#define YIELDS(value, ...) check(8, value, PU_STOP_WHOLE, CODE(__VA_ARGS__))
#define YIELDS_32(value, ...) check(4, value, PU_STOP_WHOLE, CODE(__VA_ARGS__))
#define FAILS(why, ...) check(8, 0, why, CODE(__VA_ARGS__))
#define MINUS(number) DW_OP_const1s, 256 - (number)

static void check(unsigned word_size, uint64_t expected, enum pu_stop expected_why,
		  const uint8_t *code, size_t size)
{
	static const uint8_t copy[16] = { 1, 2, 3, 4, 5, 6, 7, 8, 9 };
	const struct pu_stack stack = { copy,
					SP,
					sizeof(copy),
					.is_full = true,
					.swap = PU_HOST_IS_BIG_ENDIAN,
					.word_size = word_size };
	const struct pu_registers registers = { { [7] = SP }, PU_BIT(7), PU_STOP_REGISTER_MISSING };
	const struct pu_rule rule = { .expression = code, .expression_size = size };
	enum pu_stop why = PU_STOP_WHOLE;
	uint64_t cfa = CFA, value;

	if (pu_expression_evaluate(&rule, &registers, &stack, &cfa, &value, &why))
		assert_int_equal(value, expected);
	assert_int_equal(why, expected_why);
}

TEST(constants)
{
	YIELDS(CFA, DW_OP_nop);
	YIELDS(31, DW_OP_lit31);
	YIELDS(0x8001, DW_OP_const2u, 1, 0x80);
	YIELDS(-0x7fff, DW_OP_const2s, 1, 0x80);
	YIELDS(0x0807060504030201, DW_OP_const8u, 1, 2, 3, 4, 5, 6, 7, 8);
	YIELDS(-2, DW_OP_consts, 0x7e);
}

TEST(arithmetic)
{
	YIELDS(2, DW_OP_lit5, DW_OP_lit3, DW_OP_minus);
	YIELDS(-2, MINUS(7), DW_OP_lit3, DW_OP_div);
	YIELDS(1ULL << 63, DW_OP_lit1, DW_OP_const1u, 63, DW_OP_shl, MINUS(1), DW_OP_div);
	YIELDS(1, DW_OP_lit7, DW_OP_lit3, DW_OP_mod);
	YIELDS(-4, MINUS(8), DW_OP_lit1, DW_OP_shra);
	YIELDS(0, DW_OP_lit1, DW_OP_const1u, 64, DW_OP_shl);
	YIELDS(1, MINUS(1), DW_OP_lit0, DW_OP_lt);
	YIELDS(5, MINUS(5), DW_OP_abs);
	YIELDS(CFA + 128, DW_OP_plus_uconst, 0x80, 1);
}

TEST(numbers_are_as_wide_as_a_word)
{
	YIELDS_32(0xffffffff, DW_OP_lit0, DW_OP_not);
	YIELDS_32(0x7fffffff, MINUS(1), DW_OP_lit1, DW_OP_shr);
	YIELDS_32(1, MINUS(1), DW_OP_lit0, DW_OP_lt);
	YIELDS_32(0x04030201, DW_OP_breg7, 0, DW_OP_deref);
}

TEST(the_stack_is_rearranged)
{
	YIELDS(CFA, DW_OP_lit1, DW_OP_swap);
	YIELDS(CFA, DW_OP_lit1, DW_OP_lit2, DW_OP_pick, 2);
	YIELDS(2, DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot);
	YIELDS(3, DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_drop, DW_OP_drop);
}

TEST(branches)
{
	YIELDS(1, DW_OP_lit1, DW_OP_skip, 1, 0, DW_OP_lit2);
	YIELDS(2, DW_OP_lit1, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_lit2);
	YIELDS(0, DW_OP_lit9, DW_OP_lit1, DW_OP_minus, DW_OP_dup, DW_OP_bra, 0xfa, 0xff);
}

TEST(only_the_copy_and_known_registers_are_read)
{
	YIELDS(9, DW_OP_breg7, 8, DW_OP_deref);
	YIELDS(0x0302, DW_OP_bregx, 7, 1, DW_OP_deref_size, 2);
	FAILS(PU_STOP_COPY_EXHAUSTED, DW_OP_breg7, 9, DW_OP_deref);
	FAILS(PU_STOP_BELOW_SP, DW_OP_breg7, 0x78, DW_OP_deref);
	FAILS(PU_STOP_REGISTER_MISSING, DW_OP_breg3, 0);
}

TEST(damage_is_a_bad_table)
{
	FAILS(PU_STOP_BAD_TABLE, DW_OP_drop);
	FAILS(PU_STOP_BAD_TABLE, DW_OP_lit0, DW_OP_div);
	FAILS(PU_STOP_BAD_TABLE, DW_OP_const4u, 1);
	FAILS(PU_STOP_BAD_TABLE, DW_OP_skip, 9, 0);
	FAILS(PU_STOP_BAD_TABLE, DW_OP_skip, 0xfd, 0xff);
	FAILS(PU_STOP_BAD_TABLE, DW_OP_dup, DW_OP_skip, 0xfc, 0xff);
	FAILS(PU_STOP_BAD_TABLE, DW_OP_lit0, DW_OP_call_frame_cfa);
}

int main()
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(constants),
		cmocka_unit_test(arithmetic),
		cmocka_unit_test(numbers_are_as_wide_as_a_word),
		cmocka_unit_test(the_stack_is_rearranged),
		cmocka_unit_test(branches),
		cmocka_unit_test(only_the_copy_and_known_registers_are_read),
		cmocka_unit_test(damage_is_a_bad_table),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
