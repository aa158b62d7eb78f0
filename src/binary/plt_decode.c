#include "binary/plt_decode.h"

#include <elf.h>

#define SKIP(code, literal) skip_bytes(code, literal, sizeof(literal) - 1)

static bool skip_bytes(struct pu_cursor *code, const char *bytes, size_t size)
{
	return code->left >= size && !memcmp(code->next, bytes, size) && pu_cursor_take(code, size);
}

/* Steps over a 32-bit instruction if its bits under the mask are the pattern, and yields it. */
static uint32_t match(struct pu_cursor *code, uint32_t mask, uint32_t pattern)
{
	struct pu_cursor ahead = *code;
	uint32_t instruction = pu_cursor_u32(&ahead);

	if ((instruction & mask) != pattern)
		return 0;
	*code = ahead;
	return instruction;
}

static bool found(const struct pu_plt_site *site, const struct pu_cursor *code, uint64_t value,
		  struct pu_plt_target *target)
{
	target->value = value;
	target->length = site->code.left - code->left;
	return !code->failed;
}

static bool decode_x86_64(struct pu_plt_site site, struct pu_plt_target *target)
{
	struct pu_cursor code = site.code;
	int64_t displacement;

	/* With a .plt.sec, the entries of .plt only push an index for lazy binding. */
	if (SKIP(&code, "\xf3\x0f\x1e\xfa") && SKIP(&code, "\x68")) { /* endbr64; push */
		target->kind = PU_PLT_RELOCATION_INDEX;
		return found(&site, &code, pu_cursor_u32(&code), target);
	}
	if (SKIP(&code, "\x41\xbb")) /* mov $index, %r11d */
		pu_cursor_u32(&code);
	if (!SKIP(&code, "\xff\x25") && !SKIP(&code, "\xf2\xff\x25")) /* [bnd] jmp *slot(%rip) */
		return false;
	displacement = pu_cursor_int(&code, 4);
	return found(&site, &code, site.vaddr + (site.code.left - code.left) + displacement,
		     target);
}

static bool decode_i386(struct pu_plt_site site, struct pu_plt_target *target)
{
	struct pu_cursor code = site.code;
	int64_t displacement;
	uint64_t base;

	if (SKIP(&code, "\xf3\x0f\x1e\xfb") && SKIP(&code, "\x68")) { /* endbr32; push */
		target->kind = PU_PLT_RELOCATION_OFFSET;
		return found(&site, &code, pu_cursor_u32(&code), target);
	}
	if (SKIP(&code, "\xb9")) { /* mov $offset, %ecx; jmp *slot */
		uint32_t offset = pu_cursor_u32(&code);

		target->kind = PU_PLT_RELOCATION_OFFSET;
		return SKIP(&code, "\xff") && pu_cursor_take(&code, 5) &&
		       found(&site, &code, offset, target);
	}
	if (SKIP(&code, "\xff\x25")) /* jmp *slot */
		return found(&site, &code, pu_cursor_u32(&code), target);
	if (!SKIP(&code, "\xff\xa3")) /* jmp *slot(%ebx) */
		return false;
	displacement = pu_cursor_int(&code, 4);
	base = displacement < 0 ? site.base_of_earlier_slots : site.base_of_later_slots;
	return found(&site, &code, (uint32_t)(base + displacement), target);
}

static bool decode_aarch64(struct pu_plt_site site, struct pu_plt_target *target)
{
	struct pu_cursor code = site.code;
	uint64_t pc = site.vaddr + (match(&code, UINT32_MAX, 0xd503245f) ? 4 : 0); /* bti c */
	uint32_t adrp = match(&code, 0x9f00001f, 0x90000010); /* adrp x16, page */
	uint32_t load = match(&code, 0xffc003ff, 0xf9400211); /* ldr x17, [x16, offset] */
	uint64_t pages = pu_sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);
	uint64_t slot = ((pc >> 12) + pages) * 4096 + (load >> 10 & 0xfff) * 8;

	return adrp && load && found(&site, &code, slot, target);
}

/* An A32 immediate is a byte, rotated right by twice the four bits above it. */
static uint32_t arm_immediate(uint32_t instruction)
{
	uint32_t byte = instruction & 0xff, rotation = (instruction >> 8 & 0xf) * 2;

	return byte >> rotation | byte << (-rotation & 31);
}

static bool decode_arm(struct pu_plt_site site, struct pu_plt_target *target)
{
	struct pu_cursor code = site.code;
	uint32_t pc = site.vaddr + (match(&code, 0xffff, 0x4778) ? 12 : 8); /* Thumb's bx pc */
	uint32_t add, load, slot = pc;

	if (match(&code, UINT32_MAX, 0xe59fc004)) /* ldr ip, 1f; add ip, ip, pc; ldr pc, [ip]; 1: */
		return match(&code, UINT32_MAX, 0xe08cc00f) &&
		       match(&code, UINT32_MAX, 0xe59cf000) &&
		       found(&site, &code, (uint32_t)(pc + 4 + pu_cursor_u32(&code)), target);
	add = match(&code, 0xfffff000, 0xe28fc000); /* add ip, pc, immediate */
	if (!add)
		return false;
	for (; add; add = match(&code, 0xfffff000, 0xe28cc000)) /* add ip, ip, immediate */
		slot += arm_immediate(add);
	load = match(&code, 0xfffff000, 0xe5bcf000); /* ldr pc, [ip, offset]! */
	return load && found(&site, &code, slot + (load & 0xfff), target);
}

static bool decode_riscv(struct pu_plt_site site, struct pu_plt_target *target)
{
	struct pu_cursor code = site.code;
	uint32_t auipc = match(&code, 0xfff, 0xe17);	/* auipc t3, high */
	uint32_t load = match(&code, 0xfefff, 0xe2e03); /* ld or lw t3, low(t3) */
	int64_t distance = pu_sign_extend(auipc & 0xfffff000, 32) + pu_sign_extend(load >> 20, 12);

	return auipc && load && found(&site, &code, site.vaddr + distance, target);
}

const struct pu_plt_format *pu_plt_format_of(unsigned machine)
{
	static const struct pu_plt_format formats[] = {
		{ EM_X86_64, 8, 16, R_X86_64_IRELATIVE, decode_x86_64 },
		{ EM_386, 8, 16, R_386_IRELATIVE, decode_i386 },
		{ EM_AARCH64, 4, 24, R_AARCH64_IRELATIVE, decode_aarch64 },
		{ EM_ARM, 4, 20, R_ARM_IRELATIVE, decode_arm },
		{ EM_RISCV, 16, 16, R_RISCV_IRELATIVE, decode_riscv },
	};

	for (size_t i = 0; i < PU_COUNT(formats); i++)
		if (formats[i].machine == machine)
			return &formats[i];
	return nullptr;
}
