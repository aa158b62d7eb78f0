/* Choosing an architecture, and finding its registers in a sample. */
#include "arch/arch.h"
#include "base/compiler.h"
#include "unit.h"
#include "unwind/registers.h"

#include <dwarf.h>
#include <linux/perf_event.h>

static const struct pu_arch *of_task(const char *name, uint64_t abi)
{
	return pu_arch_of_task(pu_arch_by_name(name), abi);
}

TEST(the_abi_outweighs_the_name)
{
	assert_ptr_equal(of_task("x86_64", PERF_SAMPLE_REGS_ABI_32), &pu_arch_i386);
	assert_ptr_equal(of_task("x86", PERF_SAMPLE_REGS_ABI_32), &pu_arch_i386);
	assert_ptr_equal(of_task("i686", PERF_SAMPLE_REGS_ABI_64), &pu_arch_x86_64);
	assert_ptr_equal(of_task("aarch64", PERF_SAMPLE_REGS_ABI_32), &pu_arch_arm);
	assert_ptr_equal(of_task("armv7l", PERF_SAMPLE_REGS_ABI_32), &pu_arch_arm);
	assert_ptr_equal(of_task("armv8l", PERF_SAMPLE_REGS_ABI_64), &pu_arch_aarch64);
	assert_null(of_task("riscv64", PERF_SAMPLE_REGS_ABI_32));
	assert_null(of_task("s390x", PERF_SAMPLE_REGS_ABI_64));
}

static int index_of(const struct pu_arch *arch, uint64_t perf_mask, unsigned column)
{
	struct pu_register_map map;

	pu_register_map_init(&map, arch, perf_mask);
	return map.known & PU_BIT(column) ? map.index[column] : -1;
}

TEST(registers_are_found_under_any_mask)
{
	assert_int_equal(index_of(&pu_arch_arm, 0xffff, 15), 15);
	assert_int_equal(index_of(&pu_arch_arm, 0x1ffffffff, 15), 32);
	assert_int_equal(index_of(&pu_arch_arm, 0xe080, 13), 1);
	assert_int_equal(index_of(&pu_arch_arm, 0xe080, 11), -1);
	assert_int_equal(index_of(&pu_arch_aarch64, 0x4001ffffffff, 46), 33);
	assert_int_equal(index_of(&pu_arch_i386, 0xff0fff, 4), 7);
}

TEST(what_record_asks_for_is_enough)
{
	const struct pu_arch *const all[] = { &pu_arch_x86_64, &pu_arch_i386, &pu_arch_aarch64,
					      &pu_arch_arm, &pu_arch_riscv64 };

	for (size_t i = 0; i < PU_COUNT(all); i++) {
		const struct pu_arch *task = all[i]->narrow ? all[i]->narrow : all[i];
		uint64_t mask = all[i]->record_mask | all[i]->optional_record_mask;

		assert_ptr_equal(pu_arch_by_name(all[i]->name), all[i]);
		assert_ptr_equal(pu_arch_by_elf(all[i]->elf_machine, all[i]->word_size), all[i]);
		for (unsigned column = 0; column < all[i]->column_count; column++)
			assert_true(!all[i]->column_names[column] ||
				    index_of(all[i], mask, column) >= 0);
		for (unsigned column = 0; column < task->column_count; column++)
			assert_true(index_of(task, mask, column) >= 0);
	}
}

TEST(signatures_are_stripped_at_every_width)
{
	static const unsigned widths[] = { 36, 39, 42, 47, 48, 52 };

	for (size_t i = 0; i < PU_COUNT(widths); i++) {
		uint64_t top = PU_BIT(widths[i]), address = top - 0x12340;
		uint64_t signature = ~(top - 1) & ~PU_BIT(55);
		uint64_t mask = pu_arch_return_address_mask(&pu_arch_aarch64, address + 0xfff);

		assert_int_equal((address | signature) & mask, address);
		assert_int_equal((0x400000 | signature) & mask, 0x400000);
	}
	assert_int_equal(0xb6f01235 & pu_arch_return_address_mask(&pu_arch_arm, 0), 0xb6f01234);
}

/* As GCC describes a frame with two vectors: CFA = sp + 16 * vg + 16. */
static enum pu_stop unwind_scalable_frame(uint64_t perf_mask, uint64_t *caller)
{
	enum { LR = 30, SP, PC, VG = 46, VECTOR_WORDS = 4 };
	static const uint8_t cfa[] = { DW_OP_breg31, 16,	DW_OP_bregx, VG, 0,
				       DW_OP_lit16,  DW_OP_mul, DW_OP_plus };
	const struct pu_row row = {
		.cfa = { .kind = PU_RULE_EXPRESSION,
			 .expression = cfa,
			 .expression_size = sizeof(cfa) },
		.return_column = LR,
		.rule_count = 1,
		.rules = { { .kind = PU_RULE_AT_CFA, .column = LR, .offset = -8 } },
	};
	const uint64_t sampled[] = { [SP] = 0x7000, [PC] = 0x1000, VECTOR_WORDS };
	const uint64_t stack[] = { [2 * VECTOR_WORDS + 1] = 0x2000 };
	struct pu_register_map map;
	struct pu_thread thread = {
		.map = &map,
		.registers = (const uint8_t *)sampled,
		.stack = { .bytes = (const uint8_t *)stack,
			   .start = sampled[SP],
			   .size = sizeof(stack),
			   .word_size = 8 },
		.return_address_mask = UINT64_MAX,
	};
	struct pu_registers registers;
	enum pu_stop why = PU_STOP_WHOLE;

	pu_register_map_init(&map, &pu_arch_aarch64, perf_mask);
	pu_registers_init(&registers, &thread);
	*caller = pu_registers_unwind(&registers, &thread, &row, &why) ? registers.values[PC] : 0;
	return why;
}

TEST(a_scalable_frame_needs_the_vector_length)
{
	uint64_t mask = pu_arch_aarch64.record_mask, caller;

	assert_int_equal(unwind_scalable_frame(mask, &caller), PU_STOP_REGISTER_MISSING);
	unwind_scalable_frame(mask | pu_arch_aarch64.optional_record_mask, &caller);
	assert_int_equal(caller, 0x2000);
}

int main()
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_abi_outweighs_the_name),
		cmocka_unit_test(registers_are_found_under_any_mask),
		cmocka_unit_test(what_record_asks_for_is_enough),
		cmocka_unit_test(signatures_are_stripped_at_every_width),
		cmocka_unit_test(a_scalable_frame_needs_the_vector_length),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
