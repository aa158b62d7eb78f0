/*
 * The trace cache and the compact rows give the same stacks as full CFI, even on random stacks.
 * Their words lead into the C library or back into the stack, so most walks get some way.
 */
#include "libc.h"

#include <linux/perf_event.h>

enum { BASE = 0x40000000, STACK = 0x70000000, WORDS = 256, MAX_FRAMES = 64, WALKS = 50000 };

struct side {
	struct pu_unwinder *unwinder;
	struct pu_space *space;
	struct pu_walker *walker;
	struct pu_frame frames[MAX_FRAMES];
	size_t count;
	enum pu_stop stop;
};

static void open_side(struct side *side, const struct pu_elf *elf, uint64_t flags)
{
	const struct pu_options options = { sizeof(options), .flags = flags };
	const struct pu_mapping mapping = { sizeof(mapping), BASE, 1 << 24, .path = elf->path };

	assert_int_equal(pu_unwinder_new(&options, &side->unwinder, nullptr), PU_OK);
	assert_int_equal(pu_space_new(side->unwinder, 0, &side->space, nullptr), PU_OK);
	assert_int_equal(pu_space_map(side->space, &mapping, nullptr), PU_OK);
	assert_int_equal(pu_walker_new(side->unwinder, &side->walker, nullptr), PU_OK);
}

static void close_side(struct side *side)
{
	pu_walker_free(side->walker);
	pu_space_free(side->space);
	pu_unwinder_free(side->unwinder);
}

static void walk(struct side *side, const struct pu_snapshot *snapshot)
{
	assert_int_equal(pu_walker_unwind(side->walker, side->space, snapshot, side->frames,
					  MAX_FRAMES, &side->count, &side->stop, nullptr),
			 PU_OK);
}

/* A linker gives the C library's code the same addresses as file offsets. */
static uint64_t random_code(const struct libc *libc)
{
	struct pu_fde fde;

	assert_true(pu_cfi_fde(libc->cfi, random_below(libc->cfi->fde_count), &fde));
	return BASE + fde.start + random_below(fde.end - fde.start + 1);
}

static uint64_t random_slot()
{
	return STACK + sizeof(uintptr_t) * (random_below(WORDS + 16) - 8);
}

static uint64_t random_word(const struct libc *libc)
{
	return random_below(4) ? random_code(libc) : random_slot();
}

static void assert_same(const struct side *a, const struct side *b)
{
	assert_int_equal(a->count, b->count);
	assert_int_equal(a->stop, b->stop);
	for (size_t i = 0; i < a->count; i++) {
		assert_int_equal(a->frames[i].address, b->frames[i].address);
		assert_int_equal(a->frames[i].method, b->frames[i].method);
		assert_int_equal(a->frames[i].location->function_vaddr,
				 b->frames[i].location->function_vaddr);
	}
}

TEST(all_tiers_give_the_same_stacks)
{
	const struct pu_arch *arch = pu_arch_host();
	uint64_t registers[64];
	uintptr_t stack[WORDS] = {};
	struct pu_snapshot snapshot = {
		.size = sizeof(snapshot),
		.abi = arch->word_size == 8 ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32,
		.register_mask = arch->record_mask,
		.registers = registers,
		.stack = stack,
	};
	struct pu_register_map map;
	struct side fast, full;
	struct libc libc;
	size_t frames = 0;

	libc_open(&libc);
	open_side(&fast, libc.elf, 0);
	open_side(&full, libc.elf, PU_FULL_CFI_ONLY);
	pu_register_map_init(&map, arch, arch->record_mask);
	srandom(1);
	for (int round = 0; round < WALKS; round++) {
		for (size_t i = 0; i < PU_COUNT(registers); i++)
			registers[i] = random_slot();
		registers[map.index[arch->sp_column]] = STACK;
		registers[map.index[arch->pc_column]] = random_code(&libc);
		for (int i = 0; i < 16; i++)
			stack[random_below(WORDS)] = random_word(&libc);
		snapshot.stack_size = sizeof(stack) - random_below(sizeof(stack) / 2);
		walk(&fast, &snapshot);
		walk(&full, &snapshot);
		assert_same(&fast, &full);
		frames += fast.count;
	}
	assert_true(frames > 2 * WALKS);
	close_side(&fast);
	close_side(&full);
	libc_close(&libc);
}

int main()
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(all_tiers_give_the_same_stacks) };

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
