/*
 * A64 instructions. Capstone decodes those of Armv8.0. The later ones, which Capstone 4 does not
 * know, are told by their encodings. Signing an address counts as leaving it alone, since the
 * walker strips every return address.
 */
#include "arch/aarch64.h"
#include "arch/decoding.h"
#include "base/cursor.h"

enum { SIZE = 4, WORD = 8 };

/* The column of a register's 64-bit form. */
static unsigned whole_column(unsigned reg)
{
	if (reg >= ARM64_REG_X0 && reg <= ARM64_REG_X28)
		return reg - ARM64_REG_X0;
	switch (reg) {
	case ARM64_REG_X29:
		return FP;
	case ARM64_REG_X30:
		return LR;
	case ARM64_REG_SP:
		return SP;
	default:
		return PU_NO_COLUMN;
	}
}

static unsigned whole_operand(const cs_arm64_op *operand)
{
	return operand->type == ARM64_OP_REG ? whole_column(operand->reg) : PU_NO_COLUMN;
}

/* The column that a write to the operand changes. */
static unsigned written_operand(const cs_arm64_op *operand)
{
	if (operand->type != ARM64_OP_REG)
		return PU_NO_COLUMN;
	if (operand->reg >= ARM64_REG_W0 && operand->reg <= ARM64_REG_W30)
		return operand->reg - ARM64_REG_W0;
	return operand->reg == ARM64_REG_WSP ? SP : whole_column(operand->reg);
}

static int64_t immediate(const cs_arm64_op *operand)
{
	return (uint64_t)operand->imm << operand->shift.value;
}

static void return_by(struct pu_instruction *instruction, unsigned column)
{
	instruction->flow = PU_FLOW_RETURN;
	pu_instruction_set(instruction, PC, column, 0);
}

static void jump_by(struct pu_instruction *instruction, unsigned column)
{
	instruction->flow = PU_FLOW_JUMP;
	instruction->is_tail_call = column == IP0 || column == IP1;
}

static bool decode_flow(const cs_insn *insn, struct pu_instruction *instruction)
{
	const cs_arm64 *detail = &insn->detail->arm64;
	const cs_arm64_op *last = &detail->operands[PU_MAX(detail->op_count, 1) - 1];

	switch (insn->id) {
	case ARM64_INS_B:
	case ARM64_INS_CBZ:
	case ARM64_INS_CBNZ:
	case ARM64_INS_TBZ:
	case ARM64_INS_TBNZ:
		pu_instruction_go_to(instruction, PU_FLOW_JUMP, last->imm);
		instruction->is_conditional =
			detail->op_count > 1 || detail->cc != ARM64_CC_INVALID;
		return true;
	case ARM64_INS_BL:
		pu_instruction_go_to(instruction, PU_FLOW_CALL, last->imm);
		return true;
	case ARM64_INS_BLR:
		instruction->flow = PU_FLOW_CALL;
		return true;
	case ARM64_INS_BR:
		jump_by(instruction, whole_operand(last));
		return true;
	case ARM64_INS_RET:
		return_by(instruction, detail->op_count ? whole_operand(last) : LR);
		return true;
	case ARM64_INS_BRK:
	case ARM64_INS_HLT:
		instruction->flow = PU_FLOW_TRAP;
		return true;
	default:
		return false;
	}
}

/* The operands are registers, then the memory, then maybe what is added to its base afterwards. */
static void decode_transfer(const cs_insn *insn, unsigned memory_index,
			    struct pu_instruction *instruction)
{
	const cs_arm64 *detail = &insn->detail->arm64;
	const cs_arm64_op *memory = &detail->operands[memory_index];
	const cs_arm64_op *step = memory_index + 1 < detail->op_count ? memory + 1 : nullptr;
	unsigned base = whole_column(memory->mem.base);
	unsigned plain_base = memory->mem.index == ARM64_REG_INVALID ? base : PU_NO_COLUMN;
	/* A load that overwrites its own base goes last. */
	bool reversed = whole_operand(&detail->operands[0]) == base;

	for (unsigned n = 0; n < memory_index; n++) {
		unsigned i = reversed ? memory_index - 1 - n : n;
		const cs_arm64_op *operand = &detail->operands[i];
		unsigned column = whole_operand(operand);
		int32_t offset = memory->mem.disp + WORD * (int)i;

		switch (insn->id) {
		case ARM64_INS_STR:
		case ARM64_INS_STUR:
		case ARM64_INS_STP:
			if (column != PU_NO_COLUMN || operand->reg == ARM64_REG_XZR)
				pu_instruction_store(instruction, column, plain_base, offset);
			break;
		case ARM64_INS_LDR:
		case ARM64_INS_LDUR:
		case ARM64_INS_LDP:
			pu_instruction_load(instruction, written_operand(operand),
					    column != PU_NO_COLUMN ? plain_base : PU_NO_COLUMN,
					    offset);
			break;
		default:
			/* Of the stores, only an exclusive one writes a register: its status. */
			if (insn->mnemonic[0] != 's' || (i == 0 && strchr(insn->mnemonic, 'x')))
				pu_instruction_clobber(instruction, written_operand(operand));
		}
	}
	if (step && step->type != ARM64_OP_IMM)
		pu_instruction_clobber(instruction, base);
	else if (step || detail->writeback)
		pu_instruction_set(instruction, base, base, step ? step->imm : memory->mem.disp);
}

static bool decode_sum(const cs_insn *insn, struct pu_instruction *instruction)
{
	const cs_arm64_op *operands = insn->detail->arm64.operands, *right = &operands[2];
	unsigned column = whole_operand(&operands[0]), left = whole_operand(&operands[1]);
	bool adds = insn->id == ARM64_INS_ADD;

	if (left == PU_NO_COLUMN)
		return false;
	if (right->type == ARM64_OP_IMM)
		pu_instruction_set(instruction, column, left,
				   adds ? immediate(right) : -immediate(right));
	else if (right->shift.value == 0)
		pu_instruction_combine(instruction, adds ? PU_EFFECT_ADD : PU_EFFECT_SUBTRACT,
				       column, left, whole_operand(right));
	else
		return false;
	return true;
}

/* False for an instruction that gives its first operand a value which we do not follow. */
static bool decode_computation(const cs_insn *insn, struct pu_instruction *instruction)
{
	const cs_arm64_op *operands = insn->detail->arm64.operands;
	unsigned column = whole_operand(&operands[0]), source = whole_operand(&operands[1]);

	switch (insn->id) {
	case ARM64_INS_ADD:
	case ARM64_INS_SUB:
		return decode_sum(insn, instruction);
	case ARM64_INS_MOV:
	case ARM64_INS_MOVZ:
		if (column == PU_NO_COLUMN ||
		    (source == PU_NO_COLUMN && operands[1].type != ARM64_OP_IMM))
			return false;
		pu_instruction_set(instruction, column, source,
				   source == PU_NO_COLUMN ? immediate(&operands[1]) : 0);
		return true;
	case ARM64_INS_AND:
		if (column == PU_NO_COLUMN || operands[2].type != ARM64_OP_IMM)
			return false;
		pu_instruction_mask(instruction, column, source, operands[2].imm);
		return true;
	case ARM64_INS_SVC:
		pu_instruction_clobber(instruction, 0);
		return true;
	case ARM64_INS_NOP:
		instruction->is_padding = true;
		return true;
	case ARM64_INS_CMP:
	case ARM64_INS_CMN:
	case ARM64_INS_CCMP:
	case ARM64_INS_CCMN:
	case ARM64_INS_TST:
		return true;
	default:
		return false;
	}
}

/* Capstone's own account of what is written is often wrong, but A64's order of operands tells. */
static void decode_known(const cs_insn *insn, struct pu_instruction *instruction)
{
	const cs_arm64 *detail = &insn->detail->arm64;

	if (decode_flow(insn, instruction))
		return;
	for (unsigned i = 0; i < detail->op_count; i++) {
		if (detail->operands[i].type == ARM64_OP_MEM) {
			decode_transfer(insn, i, instruction);
			return;
		}
	}
	if (!decode_computation(insn, instruction) && detail->op_count)
		pu_instruction_clobber(instruction, written_operand(&detail->operands[0]));
}

enum later_kind {
	NO_CHANGE,
	TRAP,
	RETURN,
	JUMP,
	CALL,
	MOVES_BY_VECTORS,
	WRITES_BACK,
	COMPARES_AND_SWAPS,
};

/* Later instructions that may do more than write the register in their lowest bits, or less. */
static const struct encoding {
	uint32_t mask, value;
	enum later_kind kind;
} encodings[] = {
	{ 0xffff0000, 0x00000000, TRAP },	      /* udf */
	{ 0xffff8000, 0xdac10000, NO_CHANGE },	      /* pacia, autia, xpaci and their kin */
	{ 0xfffffbff, 0xd65f0bff, RETURN },	      /* retaa, retab */
	{ 0xfefff800, 0xd61f0800, JUMP },	      /* braa, brab, braaz, brabz */
	{ 0xfefff800, 0xd63f0800, CALL },	      /* blraa, blrab, blraaz, blrabz */
	{ 0xffa0f000, 0x04205000, MOVES_BY_VECTORS }, /* addvl, addpl, and SME's forms */
	{ 0xff200400, 0xd9200400, WRITES_BACK },      /* stg and its kin, when indexed */
	{ 0xff200c00, 0xf8200c00, WRITES_BACK },      /* ldraa, ldrab */
	{ 0x3fa07c00, 0x08a07c00, COMPARES_AND_SWAPS },
	{ 0xbfa07c00, 0x08207c00, COMPARES_AND_SWAPS }, /* casp */
};

/* A field of five bits in which 31 is the zero register. */
static void clobber_field(struct pu_instruction *instruction, uint32_t field)
{
	if ((field & 31) != SP)
		pu_instruction_clobber(instruction, field & 31);
}

static bool decode_later(uint32_t word, struct pu_instruction *instruction)
{
	const struct encoding *match = encodings, *end = encodings + PU_COUNT(encodings);

	while (match < end && (word & match->mask) != match->value)
		match++;
	if (match == end)
		return false;
	switch (match->kind) {
	case NO_CHANGE:
		break;
	case TRAP:
		instruction->flow = PU_FLOW_TRAP;
		break;
	case RETURN:
		return_by(instruction, LR);
		break;
	case JUMP:
		jump_by(instruction, word >> 5 & 31);
		break;
	case CALL:
		instruction->flow = PU_FLOW_CALL;
		break;
	case MOVES_BY_VECTORS:
		pu_instruction_clobber(instruction, word & 31);
		break;
	case WRITES_BACK:
		pu_instruction_clobber(instruction, word >> 5 & 31);
		clobber_field(instruction, word);
		break;
	case COMPARES_AND_SWAPS:
		clobber_field(instruction, word >> 16);
		clobber_field(instruction, word >> 16 | 1);
		break;
	}
	return true;
}

/* Of the top-level groups, those in which nothing branches: SVE, SIMD, data, loads and stores. */
static bool goes_straight_on(uint32_t word)
{
	unsigned group = word >> 25 & 0xf;

	return group == 2 || (group >= 4 && group != 0xa && group != 0xb);
}

static bool decode(void *decoder, const uint8_t *code, size_t size, uint64_t address,
		   struct pu_instruction *instruction)
{
	if (size < SIZE || address % SIZE)
		return false;

	/* Code is little-endian even where data is not. */
	uint32_t word = pu_load_u32(code, PU_HOST_IS_BIG_ENDIAN);

	pu_instruction_init(instruction, SIZE);
	if (decode_later(word, instruction))
		return true;

	const cs_insn *insn = pu_capstone_decode(decoder, code, SIZE, address);

	if (insn)
		decode_known(insn, instruction);
	else
		clobber_field(instruction, word);
	return insn || goes_straight_on(word);
}

static void *open_decoder()
{
	return pu_capstone_open(CS_ARCH_ARM64, CS_MODE_ARM);
}

const struct pu_decoder_ops pu_decoder_aarch64 = {
	.open = open_decoder,
	.close = pu_capstone_close,
	.decode = decode,
	.call_sizes = PU_BIT(SIZE),
	.alignment = SIZE,
	/* glibc's: nop or bti c; mov x0, x19 */
	.context_exits = PU_CODE_PATTERNS(PU_CODE_PATTERN("\x1f\x20\x03\xd5\xe0\x03\x13\xaa"),
					  PU_CODE_PATTERN("\x5f\x24\x03\xd5\xe0\x03\x13\xaa")),
	/* musl's: mov x8, #__NR_exit; svc #0 */
	.thread_exits = PU_CODE_PATTERNS(PU_CODE_PATTERN("\xa8\x0b\x80\xd2\x01\x00\x00\xd4")),
};
