/*
 * A32 and Thumb instructions, by Capstone.
 *
 * An `it` makes up to four instructions conditional, which nothing in them shows. It is given as a
 * conditional jump over them. That is exact for a block with one condition, such as an early
 * return, and keeps both Capstone and our callers free of state.
 */
#include "arch/arm.h"
#include "arch/decoding.h"
#include "base/cursor.h"

enum { HALFWORD = 2, WORD = 4, DOUBLE = 8, THUMB = 1 };

static unsigned column_of(unsigned reg)
{
	if (reg >= ARM_REG_R0 && reg <= ARM_REG_R12)
		return reg - ARM_REG_R0;
	switch (reg) {
	case ARM_REG_SP:
		return SP;
	case ARM_REG_LR:
		return LR;
	case ARM_REG_PC:
		return PC;
	default:
		return PU_NO_COLUMN;
	}
}

static unsigned target_operand(const cs_arm_op *operand)
{
	return operand->type == ARM_OP_REG ? column_of(operand->reg) : PU_NO_COLUMN;
}

/* The PC's value is of no use to us. */
static unsigned source_column(unsigned reg)
{
	return reg == ARM_REG_PC ? PU_NO_COLUMN : column_of(reg);
}

static unsigned source_operand(const cs_arm_op *operand)
{
	bool is_plain = operand->type == ARM_OP_REG && operand->shift.type == ARM_SFT_INVALID;

	return is_plain ? source_column(operand->reg) : PU_NO_COLUMN;
}

static void return_by_link(struct pu_instruction *instruction)
{
	instruction->flow = PU_FLOW_RETURN;
	pu_instruction_set(instruction, PC, LR, 0);
}

static void decode_exchange(const cs_insn *insn, struct pu_instruction *instruction)
{
	unsigned column = target_operand(&insn->detail->arm.operands[0]);

	if (column == LR) {
		return_by_link(instruction);
	} else if (column == PC && insn->size == HALFWORD) {
		/* How Thumb code enters the A32 stub that follows it. */
		pu_instruction_go_to(instruction, PU_FLOW_JUMP, (insn->address + WORD) & -WORD);
	} else {
		instruction->flow = PU_FLOW_JUMP;
		instruction->is_tail_call = column == IP;
	}
}

static bool decode_flow(const cs_insn *insn, unsigned mode, struct pu_instruction *instruction)
{
	const cs_arm *detail = &insn->detail->arm;
	const cs_arm_op *last = &detail->operands[PU_MAX(detail->op_count, 1) - 1];
	uint32_t target = (uint32_t)last->imm | mode;

	switch (insn->id) {
	case ARM_INS_CBZ:
	case ARM_INS_CBNZ:
	case ARM_INS_B:
		instruction->is_conditional |= insn->id != ARM_INS_B;
		pu_instruction_go_to(instruction, PU_FLOW_JUMP, target);
		return true;
	case ARM_INS_BL:
		pu_instruction_go_to(instruction, PU_FLOW_CALL, target);
		return true;
	case ARM_INS_BLX:
		instruction->flow = PU_FLOW_CALL;
		if (last->type == ARM_OP_IMM)
			pu_instruction_go_to(instruction, PU_FLOW_CALL, target ^ THUMB);
		return true;
	case ARM_INS_BX:
		decode_exchange(insn, instruction);
		return true;
	case ARM_INS_ADD:
		/* How memcpy skips part of an unrolled loop. Any landing will do for its frame. */
		if (mode == THUMB || instruction->is_conditional ||
		    target_operand(detail->operands) != PC ||
		    target_operand(&detail->operands[1]) != PC ||
		    source_operand(last) == PU_NO_COLUMN)
			return false;
		pu_instruction_go_to(instruction, PU_FLOW_JUMP, insn->address + 2 * WORD);
		return true;
	case ARM_INS_TBB:
	case ARM_INS_TBH:
		instruction->flow = PU_FLOW_JUMP;
		return true;
	case ARM_INS_UDF:
	case ARM_INS_TRAP:
	case ARM_INS_BKPT:
		instruction->flow = PU_FLOW_TRAP;
		return true;
	default:
		return false;
	}
}

/* Registers that go to or come from consecutive words. */
struct block {
	const cs_arm_op *registers;
	int count;
	unsigned base;
	int32_t offset;
};

static void store_block(struct block block, struct pu_instruction *instruction)
{
	for (int i = 0; i < block.count; i++)
		pu_instruction_store(instruction, source_operand(&block.registers[i]), block.base,
				     block.offset + WORD * i);
}

static void load_block(struct block block, struct pu_instruction *instruction)
{
	int base_index = -1;

	for (int i = 0; i < block.count; i++) {
		unsigned column = target_operand(&block.registers[i]);

		if (column == PC)
			instruction->flow = PU_FLOW_RETURN;
		if (column == block.base)
			base_index = i;
		else
			pu_instruction_load(instruction, column, block.base,
					    block.offset + WORD * i);
	}
	if (base_index >= 0)
		pu_instruction_load(instruction, block.base, block.base,
				    block.offset + WORD * base_index);
}

/* The instructions that move a list of registers. */
static const struct multiple {
	unsigned id;
	enum { LOADS, STORES, VECTORS } kind;
	int8_t direction;
	bool is_stepped_first; /* The base points next to the block, not into it. */
	bool is_on_stack;      /* The base is not among the operands. */
} multiples[] = {
	{ ARM_INS_PUSH, STORES, -1, true, true },     { ARM_INS_POP, LOADS, 1, false, true },
	{ ARM_INS_VPUSH, VECTORS, -1, true, true },   { ARM_INS_VPOP, VECTORS, 1, false, true },
	{ ARM_INS_STM, STORES, 1, false, false },     { ARM_INS_LDM, LOADS, 1, false, false },
	{ ARM_INS_STMIB, STORES, 1, true, false },    { ARM_INS_LDMIB, LOADS, 1, true, false },
	{ ARM_INS_STMDA, STORES, -1, false, false },  { ARM_INS_LDMDA, LOADS, -1, false, false },
	{ ARM_INS_STMDB, STORES, -1, true, false },   { ARM_INS_LDMDB, LOADS, -1, true, false },
	{ ARM_INS_VSTMIA, VECTORS, 1, false, false }, { ARM_INS_VLDMIA, VECTORS, 1, false, false },
	{ ARM_INS_VSTMDB, VECTORS, -1, true, false }, { ARM_INS_VLDMDB, VECTORS, -1, true, false },
};

static bool decode_multiple(const cs_insn *insn, struct pu_instruction *instruction)
{
	const struct multiple *form = multiples, *end = multiples + PU_COUNT(multiples);
	const cs_arm *detail = &insn->detail->arm;

	while (form < end && form->id != insn->id)
		form++;
	if (form == end)
		return false;

	int first = !form->is_on_stack;
	struct block block = { .registers = &detail->operands[first],
			       .count = detail->op_count - first,
			       .base = first ? source_operand(&detail->operands[0]) : SP };
	bool has_doubles =
		block.registers->reg >= ARM_REG_D0 && block.registers->reg <= ARM_REG_D31;
	int32_t size = block.count * (has_doubles ? DOUBLE : WORD);

	if (form->direction > 0)
		block.offset = form->is_stepped_first ? WORD : 0;
	else
		block.offset = form->is_stepped_first ? -size : WORD - size;
	if (form->kind == LOADS)
		load_block(block, instruction);
	else if (form->kind == STORES)
		store_block(block, instruction);
	if (form->is_on_stack || detail->writeback)
		pu_instruction_set(instruction, block.base, block.base, form->direction * size);
	return true;
}

/* Capstone misses the second target of some instructions, and the only one of a few. */
static void clobber_targets(const cs_insn *insn, struct pu_instruction *instruction)
{
	const cs_arm *detail = &insn->detail->arm;
	bool writes_all = insn->id == ARM_INS_MRC || insn->id == ARM_INS_MRRC ||
			  strncmp(insn->mnemonic, "ld", 2) == 0;

	for (unsigned i = 0; i < detail->op_count && detail->operands[i].type != ARM_OP_MEM; i++)
		if (writes_all || detail->operands[i].access & CS_AC_WRITE)
			pu_instruction_clobber(instruction, target_operand(&detail->operands[i]));
}

/* The operands are registers, then the memory, then maybe what is added to its base afterwards. */
static void decode_transfer(const cs_insn *insn, int memory_index,
			    struct pu_instruction *instruction)
{
	const cs_arm *detail = &insn->detail->arm;
	const cs_arm_op *memory = &detail->operands[memory_index];
	const cs_arm_op *step = memory_index + 1 < detail->op_count ? memory + 1 : nullptr;
	unsigned base = source_column(memory->mem.base);
	bool is_plain = memory->mem.index == ARM_REG_INVALID;
	struct block block = { detail->operands, memory_index, is_plain ? base : PU_NO_COLUMN,
			       memory->mem.disp };
	bool is_load = insn->id == ARM_INS_LDR || insn->id == ARM_INS_LDRD;

	if (is_load && target_operand(detail->operands) == PC && base != SP) {
		/* A PLT stub and a linker's veneer go by these two, and without an index. */
		instruction->flow = PU_FLOW_JUMP;
		instruction->is_tail_call = is_plain && (base == IP || base == PU_NO_COLUMN);
	} else if (is_load) {
		load_block(block, instruction);
	} else if (insn->id == ARM_INS_STR || insn->id == ARM_INS_STRD) {
		store_block(block, instruction);
	} else {
		clobber_targets(insn, instruction);
	}

	if (step && step->type == ARM_OP_IMM)
		pu_instruction_set(instruction, base, base,
				   step->subtracted && step->imm > 0 ? -step->imm : step->imm);
	else if (!step && detail->writeback && is_plain && memory->mem.disp)
		pu_instruction_set(instruction, base, base, memory->mem.disp);
	else if (step || detail->writeback)
		pu_instruction_clobber(instruction, base);
}

/* False for an instruction whose result we do not follow. */
static bool decode_computation(const cs_insn *insn, struct pu_instruction *instruction)
{
	const cs_arm *detail = &insn->detail->arm;

	/* A32 can write a constant as two operands, but only one that no compiler would choose. */
	if (detail->op_count < 2 || detail->op_count > 3 ||
	    detail->operands[detail->op_count - 2].type != ARM_OP_REG)
		return false;

	/* Thumb leaves out the left operand where it is the target. */
	const cs_arm_op *right = &detail->operands[detail->op_count - 1];
	unsigned column = target_operand(detail->operands), left = source_operand(right - 1);
	bool is_constant = right->type == ARM_OP_IMM;
	bool adds = insn->id == ARM_INS_ADD || insn->id == ARM_INS_ADDW;

	switch (insn->id) {
	case ARM_INS_MOV:
	case ARM_INS_MOVW:
		if (column == PC && source_operand(right) == LR)
			return_by_link(instruction);
		else if (column != PC && (is_constant || source_operand(right) != PU_NO_COLUMN))
			pu_instruction_set(instruction, column, source_operand(right),
					   is_constant ? right->imm : 0);
		else
			return false;
		return true;
	case ARM_INS_ADD:
	case ARM_INS_ADDW:
	case ARM_INS_SUB:
	case ARM_INS_SUBW:
		if (column == PC || left == PU_NO_COLUMN)
			return false;
		if (is_constant)
			pu_instruction_set(instruction, column, left,
					   adds ? right->imm : -(int64_t)right->imm);
		else
			pu_instruction_combine(instruction,
					       adds ? PU_EFFECT_ADD : PU_EFFECT_SUBTRACT, column,
					       left, source_operand(right));
		return true;
	case ARM_INS_BIC:
		if (column == PC || !is_constant)
			return false;
		pu_instruction_mask(instruction, column, left, ~right->imm);
		return true;
	default:
		return false;
	}
}

static void decode_known(const cs_insn *insn, unsigned mode, struct pu_instruction *instruction)
{
	const cs_arm *detail = &insn->detail->arm;

	pu_instruction_init(instruction, insn->size);
	instruction->is_conditional = detail->cc != ARM_CC_AL && detail->cc != ARM_CC_INVALID;
	instruction->is_padding = insn->id == ARM_INS_NOP;
	if (decode_flow(insn, mode, instruction) || decode_multiple(insn, instruction))
		return;
	for (int i = 0; i < detail->op_count; i++) {
		if (detail->operands[i].type == ARM_OP_MEM) {
			decode_transfer(insn, i, instruction);
			return;
		}
	}
	if (insn->id == ARM_INS_SVC)
		pu_instruction_clobber(instruction, 0);
	else if (!decode_computation(insn, instruction))
		clobber_targets(insn, instruction);
	if (instruction->clobbered & PU_BIT(PC))
		instruction->flow = PU_FLOW_JUMP;
}

/* Code is little-endian even where data is not. */
static uint16_t read_halfword(struct pu_cursor *code)
{
	code->swap = PU_HOST_IS_BIG_ENDIAN;
	return pu_cursor_u16(code);
}

/* `mask` ends with a set bit, which is further right the more instructions follow. */
static bool decode_it(unsigned mask, struct pu_cursor block, uint32_t address,
		      struct pu_instruction *instruction)
{
	uint32_t end = address + HALFWORD;

	for (unsigned left = 4 - pu_lowest_bit(mask); left; left--) {
		bool is_wide = read_halfword(&block) >= 0xe800;

		end += is_wide ? WORD : HALFWORD;
		if (is_wide && left > 1)
			read_halfword(&block);
	}
	pu_instruction_init(instruction, HALFWORD);
	pu_instruction_go_to(instruction, PU_FLOW_JUMP, end);
	instruction->is_conditional = true;
	return !block.failed;
}

static bool decode(void *decoder, const uint8_t *code, size_t size, uint64_t address,
		   struct pu_instruction *instruction)
{
	struct pu_capstone *capstone = decoder;
	struct pu_cursor rest = pu_cursor_over(code, size, false);
	uint16_t first = read_halfword(&rest);
	unsigned mode = address & THUMB;

	if (mode == THUMB && first >> 8 == 0xbf && first & 0xf)
		return decode_it(first & 0xf, rest, address, instruction);
	if (mode != THUMB && address % WORD)
		return false;
	cs_option(capstone->handle, CS_OPT_MODE, mode == THUMB ? CS_MODE_THUMB : CS_MODE_ARM);

	const cs_insn *insn = pu_capstone_decode(capstone, code, size, address - mode);

	if (insn)
		decode_known(insn, mode, instruction);
	return insn;
}

static void *open_decoder()
{
	return pu_capstone_open(CS_ARCH_ARM, CS_MODE_ARM);
}

const struct pu_decoder_ops pu_decoder_arm = {
	.open = open_decoder,
	.close = pu_capstone_close,
	.decode = decode,
	.call_sizes = PU_BIT(HALFWORD) | PU_BIT(WORD),
	.alignment = HALFWORD,
	.has_thumb = true,
	.has_literal_pools = true,
	/* glibc's: movs r0, r4 */
	.context_exits = PU_CODE_PATTERNS(PU_CODE_PATTERN("\x04\x00\xb0\xe1")),
	/* In A32 and in Thumb: mov r7, #__NR_exit; svc #0 */
	.thread_exits = PU_CODE_PATTERNS(PU_CODE_PATTERN("\x01\x70\xa0\xe3\x00\x00\x00\xef"),
					 PU_CODE_PATTERN("\x4f\xf0\x01\x07\x00\xdf")),
};
