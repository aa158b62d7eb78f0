/* The decoders of aarch64, arm and riscv64, on what an assembler made of each example. */
#include "arch/arch.h"
#include "base/compiler.h"
#include "unit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ADDRESS = 0x100000, THUMB = 1 };

struct example {
	const char *assembly, *hex, *meaning; /* Targets count from the instruction. */
};

static const struct example a64_examples[] = {
	{ "stp x29, x30, [sp, -32]!", "fd7bbea9", "[sp-32]=x29 [sp-24]=x30 sp=sp-32" },
	{ "ldp x29, x30, [sp], 32", "fd7bc2a8", "x29=[sp+0] x30=[sp+8] sp=sp+32" },
	{ "ldp x0, x1, [x0]", "000440a9", "x1=[x0+8] x0=[x0+0]" },
	{ "str d8, [sp, -16]!", "e80f1ffc", "sp=sp-16" },
	{ "str xzr, [sp, 8]", "ff0700f9", "[sp+8]=?" },
	{ "ldr w19, [sp, 8]", "f30b40b9", "x19=?" },
	{ "ldr x19, [sp, x1]", "f36b61f8", "x19=?" },
	{ "ld1 {v0.16b}, [x19], x3", "6072c34c", "x19=?" },
	{ "stxr w19, x1, [x2]", "417c13c8", "x19=?" },
	{ "strb w19, [x2]", "53000039", "" },
	{ "sub sp, sp, 1, lsl 12", "ff0740d1", "sp=sp-4096" },
	{ "sub sp, sp, x12", "ff632ccb", "sp-=x12" },
	{ "add x1, x2, x1", "4100018b", "x1+=x2" },
	{ "mov x12, 5000", "0c7182d2", "x12=5000" },
	{ "mov x29, sp", "fd030091", "x29=sp+0" },
	{ "and sp, x9, -64", "3fe57a92", "sp=x9&-64" },
	{ "cmp sp, x1", "ff6321eb", "" },
	{ "mul w20, w1, w2", "347c021b", "x20=?" },
	{ "b.ne .+8", "41000054", "if jump 8" },
	{ "tbz x1, 3, .-4", "e1ff1f36", "if jump -4" },
	{ "bl .+64", "10000094", "call 64" },
	{ "br x17", "20021fd6", "tail jump" },
	{ "br x3", "60001fd6", "jump" },
	{ "ret", "c0035fd6", "pc=x30+0 return" },
	{ "retab", "ff0f5fd6", "pc=x30+0 return" },
	{ "blraa x1, x2", "22083fd7", "call" },
	{ "braaz x16", "1f0a1fd6", "tail jump" },
	{ "pacibsp", "7f2303d5", "" },
	{ "pacia x30, sp", "fe03c1da", "" },
	{ "bti c", "5f2403d5", "" },
	{ "addvl sp, sp, -2", "df573f04", "sp=?" },
	{ "ldadd x1, x19, [x2]", "530021f8", "x19=?" },
	{ "casp x20, x21, x2, x3, [x4]", "827c3448", "x20=? x21=?" },
	{ "udf 0", "00000000", "trap" },
};

static const struct example a32_examples[] = {
	{ "push {r4, lr}", "10402de9", "[sp-8]=r4 [sp-4]=lr sp=sp-8" },
	{ "push {lr}", "04e02de5", "[sp-4]=lr sp=sp-4" },
	{ "popne {r4, pc}", "1080bd18", "if r4=[sp+0] pc=[sp+4] sp=sp+8 return" },
	{ "ldm sp, {fp, sp, pc}", "00a89de8", "r11=[sp+0] pc=[sp+8] sp=[sp+4] return" },
	{ "ldmdb fp, {fp, sp, pc}", "00a81be9", "sp=[r11-8] pc=[r11-4] r11=[r11-12] return" },
	{ "stmib sp, {r1, r2}", "06008de9", "[sp+4]=r1 [sp+8]=r2" },
	{ "strd r4, r5, [sp, #-16]!", "f0416de1", "[sp-16]=r4 [sp-12]=r5 sp=sp-16" },
	{ "ldr r0, [sp], #-8", "08001de4", "r0=[sp+0] sp=sp-8" },
	{ "ldrexd r4, r5, [r0]", "9f4fb0e1", "r4=? r5=?" },
	{ "vpush {d8-d9}", "048b2ded", "sp=sp-16" },
	{ "vpop {s0-s2}", "030abdec", "sp=sp+12" },
	{ "vld1.8 {d0}, [r4]!", "0d0724f4", "r4=?" },
	{ "sub sp, fp, #4", "04d04be2", "sp=r11-4" },
	{ "add sp, sp, r3, lsl #2", "03d18de0", "sp=?" },
	{ "bic sp, sp, #7", "07d0cde3", "sp=sp&-8" },
	{ "mrc p15, 0, r4, c13, c0, 3", "704f1dee", "r4=?" },
	{ "add ip, pc, #0, 12", "00c68fe2", "r12=?" },
	{ "ldr pc, [ip, #8]!", "08f0bce5", "r12=r12+8 tail jump" },
	{ "addls pc, pc, r0, lsl #2", "00f18f90", "if pc=? jump" },
	{ "add pc, pc, r3", "03f08fe0", "jump 8" },
	{ "mov pc, lr", "0ef0a0e1", "pc=lr+0 return" },
	{ "bxeq lr", "1eff2f01", "if pc=lr+0 return" },
	{ "blx .+64", "0e0000fa", "call 65" },
};

static const struct example thumb_examples[] = {
	{ "push {r7, lr}", "80b5", "[sp-8]=r7 [sp-4]=lr sp=sp-8" },
	{ "ldr pc, [sp], #4", "5df804fb", "pc=[sp+0] sp=sp+4 return" },
	{ "sub sp, #8", "82b0", "sp=sp-8" },
	{ "subw sp, sp, #4095", "adf6ff7d", "sp=sp-4095" },
	{ "add sp, r3", "9d44", "sp+=r3" },
	{ "add r7, sp, #0", "00af", "r7=sp+0" },
	{ "adds r7, #8", "0837", "r7=r7+8" },
	{ "mov sp, r7", "bd46", "sp=r7+0" },
	{ "add r3, pc", "7b44", "r3=?" },
	{ "ldr r4, [pc, #8]", "024c", "r4=?" },
	{ "umull r4, r5, r0, r1", "a0fb0145", "r4=? r5=?" },
	{ "cmp r4, r5", "ac42", "" },
	{ "itt eq; addeq.w sp, sp, #8; popeq {r4, pc}", "04bf0df1080d10bd", "if jump 8" },
	{ "cbz r0, .+8", "10b1", "if jump 8" },
	{ "bl .+64", "00f01ef8", "call 64" },
	{ "blx r3", "9847", "call" },
	{ "bx pc", "7847", "jump 3" },
	{ "tbb [pc, r0]", "dfe800f0", "jump" },
	{ "udf #255", "ffde", "trap" },
};

static const struct example riscv64_examples[] = {
	{ "addi sp, sp, -16", "4111", "sp=sp-16" },
	{ "addi sp, sp, -496", "4171", "sp=sp-496" },
	{ "addi sp, sp, -2032", "13010181", "sp=sp-2032" },
	{ "addi s0, sp, 1012", "c01f", "s0=sp+1012" },
	{ "sd ra, 488(sp)", "86f7", "[sp+488]=ra" },
	{ "sd ra, -1000(s0)", "233c14c0", "[s0-1000]=ra" },
	{ "sd a5, 232(s0)", "7cf4", "[s0+232]=a5" },
	{ "ld ra, 488(sp)", "be70", "ra=[sp+488]" },
	{ "ld s1, 232(s0)", "6474", "s1=[s0+232]" },
	{ "ld ra, -8(s0)", "833084ff", "ra=[s0-8]" },
	{ "lw s1, 4(sp)", "9244", "s1=?" },
	{ "fld fs0, 8(sp)", "2224", "" },
	{ "fmv.x.d s1, fa0", "d30405e2", "s1=?" },
	{ "fadd.d f9, f1, f2", "d3f42002", "" },
	{ "vsetvli s1, a0, e8, m1, ta, ma", "d774050c", "s1=?" },
	{ "lui t0, 0xfffff", "fd72", "t0=-4096" },
	{ "lui t0, 0x12345", "b7523412", "t0=305418240" },
	{ "add sp, sp, t0", "1691", "sp+=t0" },
	{ "sub sp, s0, a5", "3301f440", "sp=s0+0 sp-=a5" },
	{ "andi sp, sp, -64", "137101fc", "sp=sp&-64" },
	{ "mv sp, s1", "2681", "sp=s1+0" },
	{ "beqz a0, .-170", "39d9", "if jump -170" },
	{ "bltu a0, a1, .+2730", "e365b52a", "if jump 2730" },
	{ "j .-1366", "6db4", "jump -1366" },
	{ "jal .+699050", "efa0ba2a", "call 699050" },
	{ "auipc ra, 1; jalr -8(ra)", "97100000e78080ff", "ra=? call 4088" },
	{ "jalr a5", "8297", "call" },
	{ "jalr t1, t3", "67030e00", "t1=? tail jump" },
	{ "jr a5", "8287", "jump" },
	{ "ret", "8280", "pc=ra+0 return" },
	{ "ecall", "73000000", "a0=?" },
	{ "ebreak", "0290", "trap" },
	{ "jal t0, .+64", "ef020004", "sp=? t0=? t1=?" },
};

static const char *name_of(const struct pu_arch *arch, unsigned column)
{
	return column == PU_NO_COLUMN ? "?" : arch->column_names[column];
}

static void describe_effect(FILE *out, const struct pu_arch *arch, const struct pu_effect *effect)
{
	const char *column = name_of(arch, effect->column), *base = name_of(arch, effect->base);

	if (effect->kind == PU_EFFECT_SET && effect->base == PU_NO_COLUMN)
		fprintf(out, " %s=%d", column, effect->offset);
	else if (effect->kind == PU_EFFECT_SET)
		fprintf(out, " %s=%s%+d", column, base, effect->offset);
	else if (effect->kind == PU_EFFECT_LOAD)
		fprintf(out, " %s=[%s%+d]", column, base, effect->offset);
	else if (effect->kind == PU_EFFECT_STORE)
		fprintf(out, " [%s%+d]=%s", base, effect->offset, column);
	else if (effect->kind == PU_EFFECT_ALIGN)
		fprintf(out, " %s=%s&%d", column, base, effect->offset);
	else
		fprintf(out, " %s%c=%s", column, effect->kind == PU_EFFECT_ADD ? '+' : '-', base);
}

static void describe(FILE *out, const struct pu_arch *arch, uint64_t address,
		     const struct pu_instruction *instruction)
{
	static const char *const flows[] = { "", " call", " jump", " return", " trap" };

	fputs(instruction->is_conditional ? " if" : "", out);
	for (size_t i = 0; i < instruction->effect_count; i++)
		describe_effect(out, arch, &instruction->effects[i]);
	for (uint64_t left = instruction->clobbered; left; left &= left - 1)
		fprintf(out, " %s=?", name_of(arch, pu_lowest_bit(left)));
	fputs(instruction->is_tail_call ? " tail" : "", out);
	fputs(flows[instruction->flow], out);
	if (instruction->has_target)
		fprintf(out, " %" PRId64, (int64_t)(instruction->target - address));
}

static size_t from_hex(const char *hex, uint8_t *bytes)
{
	size_t size = 0;

	for (; *hex; hex += 2)
		bytes[size++] = strtoul((char[]){ hex[0], hex[1], 0 }, nullptr, 16);
	return size;
}

static void check_examples(const struct pu_arch *arch, uint64_t address,
			   const struct example *examples, size_t count)
{
	void *decoder = arch->decoder->open();

	for (const struct example *example = examples; example < examples + count; example++) {
		uint8_t code[PU_MAX_INSTRUCTION_SIZE];
		size_t size = from_hex(example->hex, code);
		struct pu_instruction instruction;
		char meaning[256] = "";
		FILE *out = fmemopen(meaning, sizeof(meaning), "w");

		if (arch->decoder->decode(decoder, code, size, address, &instruction))
			describe(out, arch, address, &instruction);
		else
			fputs(" invalid", out);
		fclose(out);
		if (strcmp(meaning + 1, example->meaning) != 0)
			fail_msg("%s:%s, not %s", example->assembly, meaning, example->meaning);
	}
	arch->decoder->close(decoder);
}

TEST(examples_mean_what_the_manuals_say)
{
	check_examples(&pu_arch_aarch64, ADDRESS, a64_examples, PU_COUNT(a64_examples));
	check_examples(&pu_arch_arm, ADDRESS, a32_examples, PU_COUNT(a32_examples));
	check_examples(&pu_arch_arm, ADDRESS | THUMB, thumb_examples, PU_COUNT(thumb_examples));
	check_examples(&pu_arch_riscv64, ADDRESS, riscv64_examples, PU_COUNT(riscv64_examples));
}

static void check_bounds(const struct pu_arch *arch, const struct pu_instruction *instruction,
			 size_t size)
{
	assert_in_range(instruction->size, 2, size);
	assert_int_equal(instruction->clobbered >> arch->column_count, 0);
	for (size_t i = 0; i < instruction->effect_count; i++) {
		const struct pu_effect *effect = &instruction->effects[i];

		assert_true(effect->column < arch->column_count ||
			    (effect->column == PU_NO_COLUMN && effect->kind == PU_EFFECT_STORE));
		assert_true(effect->base < arch->column_count ||
			    (effect->base == PU_NO_COLUMN && effect->kind == PU_EFFECT_SET));
	}
}

static void check_random_code(const struct pu_arch *arch, uint64_t address)
{
	void *decoder = arch->decoder->open();
	unsigned short seed[3] = { 1, 2, 3 };

	for (unsigned round = 0; round < 50000; round++) {
		size_t size = 1 + nrand48(seed) % PU_MAX_INSTRUCTION_SIZE;
		uint8_t *code = malloc(size); /* No more than that, for the sanitizers' sake. */
		struct pu_instruction instruction;

		for (size_t i = 0; i < size; i++)
			code[i] = nrand48(seed);
		if (arch->decoder->decode(decoder, code, size, address, &instruction))
			check_bounds(arch, &instruction, size);
		free(code);
	}
	arch->decoder->close(decoder);
}

TEST(random_bytes_stay_within_bounds)
{
	check_random_code(&pu_arch_aarch64, ADDRESS);
	check_random_code(&pu_arch_arm, ADDRESS);
	check_random_code(&pu_arch_arm, ADDRESS | THUMB);
	check_random_code(&pu_arch_riscv64, ADDRESS);
}

int main()
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(examples_mean_what_the_manuals_say),
		cmocka_unit_test(random_bytes_stay_within_bounds),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
