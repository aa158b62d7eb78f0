/*
 * The input is an ELF file, and its last bytes are also made into registers and a stack. Stacks are
 * walked from all over its code, with and without the fast tiers, which must agree, and are named.
 */
#include "base/cursor.h"
#include "fuzz.h"

#include <elf.h>

enum {
	CODE = 0x400000,
	STACK = 0x7000000,
	REGISTERS = 64,
	STACK_WORDS = 128,
	TAIL_SIZE = 2 * (REGISTERS + STACK_WORDS),
	WALKS = 24,
	MAX_FRAMES = 32,
};

struct machine {
	const char *arch;
	uint16_t elf_machine;
	uint8_t word_size, pc_bit, sp_bit;
};

static const struct machine machines[] = {
	{ "x86_64", EM_X86_64, 8, 8, 7 },     { "i386", EM_386, 4, 8, 7 },
	{ "aarch64", EM_AARCH64, 8, 32, 31 }, { "arm", EM_ARM, 4, 15, 13 },
	{ "riscv64", EM_RISCV, 8, 0, 2 },
};

struct tier {
	struct pu_unwinder *unwinder;
	struct pu_space *space;
	struct pu_walker *walker;
	struct pu_frame frames[MAX_FRAMES];
	size_t count;
	enum pu_stop stop;
};

static void open_tier(struct tier *tier, const struct machine *machine, uint64_t flags,
		      const uint8_t *data, size_t size)
{
	struct pu_options options = confined_options();
	const struct pu_mapping mapping = { .size = sizeof(mapping),
					    .start = CODE,
					    .length = size,
					    .image = data,
					    .image_size = size };

	options.arch = machine->arch;
	options.flags = flags;
	REQUIRE(!pu_unwinder_new(&options, &tier->unwinder, nullptr));
	REQUIRE(!pu_space_new(tier->unwinder, 0, &tier->space, nullptr));
	REQUIRE(!pu_space_map(tier->space, &mapping, nullptr));
	REQUIRE(!pu_walker_new(tier->unwinder, &tier->walker, nullptr));
}

static void close_tier(struct tier *tier)
{
	pu_walker_free(tier->walker);
	pu_space_free(tier->space);
	pu_unwinder_free(tier->unwinder);
}

/* Random words would point nowhere, so two bytes choose a place in the code or on the stack. */
static uint64_t take_word(struct pu_cursor *tail, size_t code_size)
{
	uint16_t choice = pu_cursor_u16(tail);

	if (choice & 1)
		return CODE + (choice >> 1) % code_size;
	return choice & 2 ? STACK + (choice & 0x3fc) : (uint64_t)(int16_t)choice;
}

static void walk(struct tier *tier, const struct pu_snapshot *snapshot)
{
	REQUIRE(!pu_walker_unwind(tier->walker, tier->space, snapshot, tier->frames, MAX_FRAMES,
				  &tier->count, &tier->stop, nullptr));
}

static void compare_and_name(const struct tier *fast, const struct tier *full,
			     struct pu_symbolizer *symbolizer)
{
	REQUIRE(fast->count == full->count && fast->stop == full->stop);
	for (size_t i = 0; i < fast->count; i++) {
		const struct pu_name *name;

		REQUIRE(fast->frames[i].address == full->frames[i].address);
		if (!pu_symbolizer_lookup_location(symbolizer, fast->frames[i].location, &name,
						   nullptr))
			hash_name(0, name);
	}
}

static void exercise(const struct machine *machine, const uint8_t *data, size_t size)
{
	const struct pu_options options = confined_options();
	struct pu_cursor tail = pu_cursor_over(data + size - TAIL_SIZE, TAIL_SIZE, false);
	uint8_t *stack = malloc(STACK_WORDS * machine->word_size);
	uint64_t registers[REGISTERS];
	const struct pu_snapshot snapshot = { .size = sizeof(snapshot),
					      .abi = machine->word_size / 4,
					      .register_mask = UINT64_MAX,
					      .registers = registers,
					      .stack = stack,
					      .stack_size = STACK_WORDS * machine->word_size };
	struct pu_symbolizer *symbolizer;
	struct tier fast, full;

	REQUIRE(stack && !pu_symbolizer_new(&options, &symbolizer, nullptr));
	for (size_t i = 0; i < REGISTERS; i++)
		registers[i] = take_word(&tail, size);
	for (size_t i = 0; i < STACK_WORDS; i++)
		memcpy(stack + i * machine->word_size, &(uint64_t){ take_word(&tail, size) },
		       machine->word_size);
	registers[machine->sp_bit] = STACK;
	open_tier(&fast, machine, 0, data, size);
	open_tier(&full, machine, PU_FULL_CFI_ONLY, data, size);
	for (size_t i = 0; i < WALKS; i++) {
		/* On arm, some kernels keep the PC where aarch64 has it. */
		registers[32] = registers[machine->pc_bit] = CODE + (registers[i] + 97 * i) % size;
		walk(&fast, &snapshot);
		walk(&full, &snapshot);
		compare_and_name(&fast, &full, symbolizer);
	}
	pu_symbolizer_free(symbolizer);
	close_tier(&fast);
	close_tier(&full);
	free(stack);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (size_t i = 0; i < PU_COUNT(machines) && size >= TAIL_SIZE; i++)
		if (machines[i].elf_machine ==
		    pu_load_u16(data + offsetof(Elf32_Ehdr, e_machine), false))
			exercise(&machines[i], data, size);
	return 0;
}
