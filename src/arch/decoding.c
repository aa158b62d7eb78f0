#include "arch/decoding.h"

#include "base/compiler.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

void pu_instruction_init(struct pu_instruction *instruction, unsigned size)
{
	memset(instruction, 0, offsetof(struct pu_instruction, effects));
	instruction->size = size;
}

static void add_effect(struct pu_instruction *instruction, enum pu_effect_kind kind,
		       unsigned column, unsigned base, int32_t offset)
{
	if (column == PU_NO_COLUMN && kind != PU_EFFECT_STORE)
		return;
	assert(instruction->effect_count < PU_MAX_EFFECTS);
	instruction->effects[instruction->effect_count++] =
		(struct pu_effect){ kind, column, base, offset };
}

void pu_instruction_clobber(struct pu_instruction *instruction, unsigned column)
{
	if (column != PU_NO_COLUMN)
		instruction->clobbered |= PU_BIT(column);
}

void pu_instruction_set(struct pu_instruction *instruction, unsigned column, unsigned base,
			int64_t offset)
{
	if (offset == (int32_t)offset)
		add_effect(instruction, PU_EFFECT_SET, column, base, offset);
	else
		pu_instruction_clobber(instruction, column);
}

void pu_instruction_load(struct pu_instruction *instruction, unsigned column, unsigned base,
			 int32_t offset)
{
	if (base != PU_NO_COLUMN)
		add_effect(instruction, PU_EFFECT_LOAD, column, base, offset);
	else
		pu_instruction_clobber(instruction, column);
}

void pu_instruction_store(struct pu_instruction *instruction, unsigned column, unsigned base,
			  int32_t offset)
{
	if (base != PU_NO_COLUMN)
		add_effect(instruction, PU_EFFECT_STORE, column, base, offset);
}

void pu_instruction_mask(struct pu_instruction *instruction, unsigned column, unsigned base,
			 int64_t mask)
{
	if (base != PU_NO_COLUMN && mask < 0 && mask >= INT32_MIN && pu_popcount(-mask) == 1)
		add_effect(instruction, PU_EFFECT_ALIGN, column, base, mask);
	else
		pu_instruction_clobber(instruction, column);
}

void pu_instruction_combine(struct pu_instruction *instruction, enum pu_effect_kind kind,
			    unsigned column, unsigned left, unsigned right)
{
	if (left == PU_NO_COLUMN || right == PU_NO_COLUMN ||
	    (column == right && kind == PU_EFFECT_SUBTRACT)) {
		pu_instruction_clobber(instruction, column);
		return;
	}
	if (column != left && column != right)
		pu_instruction_set(instruction, column, left, 0);
	add_effect(instruction, kind, column, column == right ? left : right, 0);
}

void pu_instruction_go_to(struct pu_instruction *instruction, enum pu_flow flow, uint64_t target)
{
	instruction->flow = flow;
	instruction->has_target = true;
	instruction->target = target;
}

struct pu_capstone *pu_capstone_open(cs_arch arch, cs_mode mode)
{
	struct pu_capstone *capstone = calloc(1, sizeof(*capstone));

	if (capstone && cs_open(arch, mode, &capstone->handle) == CS_ERR_OK &&
	    cs_option(capstone->handle, CS_OPT_DETAIL, CS_OPT_ON) == CS_ERR_OK)
		capstone->insn = cs_malloc(capstone->handle);
	if (capstone && capstone->insn)
		return capstone;
	pu_capstone_close(capstone);
	return nullptr;
}

void pu_capstone_close(void *decoder)
{
	struct pu_capstone *capstone = decoder;

	if (!capstone)
		return;
	if (capstone->insn)
		cs_free(capstone->insn, 1);
	cs_close(&capstone->handle);
	free(capstone);
}

const cs_insn *pu_capstone_decode(struct pu_capstone *capstone, const uint8_t *code, size_t size,
				  uint64_t address)
{
	bool is_known = cs_disasm_iter(capstone->handle, &code, &size, &address, capstone->insn);

	return is_known ? capstone->insn : nullptr;
}
