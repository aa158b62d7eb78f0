/*
 * RV64 instructions, with the compressed ones. Capstone 4 does not have RISC-V. Little is needed:
 * an instruction's major opcode tells whether it writes a register, whatever its extension.
 */
#include "arch/decoding.h"
#include "arch/riscv64.h"
#include "base/cursor.h"

enum { COMPRESSED_SIZE = 2, FULL_SIZE = 4 };

enum opcode {
	LOAD = 0x03,
	LOAD_FP = 0x07,
	MISC_MEM = 0x0f,
	OP_IMM = 0x13,
	AUIPC = 0x17,
	OP_IMM_32 = 0x1b,
	STORE = 0x23,
	STORE_FP = 0x27,
	AMO = 0x2f,
	OP = 0x33,
	LUI = 0x37,
	OP_32 = 0x3b,
	MADD = 0x43,
	MSUB = 0x47,
	NMSUB = 0x4b,
	NMADD = 0x4f,
	OP_FP = 0x53,
	OP_V = 0x57,
	BRANCH = 0x63,
	JALR = 0x67,
	JAL = 0x6f,
	SYSTEM = 0x73,
};

enum { FUNCT3_ADD = 0, FUNCT3_DOUBLEWORD = 3, FUNCT3_AND = 7, FUNCT7_SUB = 0x20 };
enum { NOP = 0x00000013, ECALL = 0x00000073, EBREAK = 0x00100073, UNIMP = 0xc0001073 };

/* Bits `high` down to `low`, moved so that the lowest is at `to`. */
static uint32_t bits(uint32_t word, unsigned high, unsigned low, unsigned to)
{
	return (word >> low & (PU_BIT(high - low + 1) - 1)) << to;
}

/* x0 is no column: it reads as zero, and what is written to it is lost. */
static unsigned register_at(uint32_t word, unsigned low)
{
	unsigned number = bits(word, low + 4, low, 0);

	return number ? number : PU_NO_COLUMN;
}

/* A field of three bits names one of x8 to x15. */
static unsigned short_register_at(uint32_t word, unsigned low)
{
	return S0 + bits(word, low + 2, low, 0);
}

static void jump_by(struct pu_instruction *instruction, unsigned link, unsigned base)
{
	if (link == RA) {
		instruction->flow = PU_FLOW_CALL;
	} else if (link == PU_NO_COLUMN && base == RA) {
		instruction->flow = PU_FLOW_RETURN;
		pu_instruction_set(instruction, PC, RA, 0);
	} else {
		/* `tail` goes by t1. A PLT stub goes by t3, and links t1. */
		instruction->flow = PU_FLOW_JUMP;
		instruction->is_tail_call = base == T1 || link == T1;
		pu_instruction_clobber(instruction, link);
	}
}

static void jump_to(struct pu_instruction *instruction, unsigned link, uint64_t target)
{
	if (link == RA || link == PU_NO_COLUMN)
		pu_instruction_go_to(instruction, link == RA ? PU_FLOW_CALL : PU_FLOW_JUMP, target);
	else /* Millicode, such as __riscv_save_0, comes back with the stack moved. */
		instruction->clobbered |= PU_BIT(link) | PU_BIT(SP) | PU_BIT(T1);
}

static void branch_to(struct pu_instruction *instruction, uint64_t target)
{
	pu_instruction_go_to(instruction, PU_FLOW_JUMP, target);
	instruction->is_conditional = true;
}

/* A far call or jump is an auipc and a jalr, which are given as one so that it has a target. */
static void decode_auipc(uint32_t word, uint32_t next, uint64_t address,
			 struct pu_instruction *instruction)
{
	unsigned rd = register_at(word, 7);

	pu_instruction_clobber(instruction, rd);
	if (bits(next, 6, 0, 0) != JALR || register_at(next, 15) != rd)
		return;
	instruction->size += FULL_SIZE;
	instruction->is_pair = true;
	jump_to(instruction, register_at(next, 7),
		address + (int32_t)bits(word, 31, 12, 12) + pu_sign_extend(next >> 20, 12));
}

static void decode_system(uint32_t word, struct pu_instruction *instruction)
{
	if (word == EBREAK || word == UNIMP)
		instruction->flow = PU_FLOW_TRAP;
	else
		pu_instruction_clobber(instruction, word == ECALL ? A0 : register_at(word, 7));
}

static void decode_computation(uint32_t word, struct pu_instruction *instruction)
{
	unsigned opcode = bits(word, 6, 0, 0), funct3 = bits(word, 14, 12, 0), funct7 = word >> 25;
	unsigned rd = register_at(word, 7), rs1 = register_at(word, 15);
	int64_t immediate = pu_sign_extend(word >> 20, 12);

	if (word == NOP)
		instruction->is_padding = true;
	else if ((opcode == OP_IMM || opcode == OP_IMM_32) && funct3 == FUNCT3_ADD)
		pu_instruction_set(instruction, rd, rs1, immediate); /* addiw builds constants. */
	else if (opcode == OP_IMM && funct3 == FUNCT3_AND)
		pu_instruction_mask(instruction, rd, rs1, immediate);
	else if (opcode == OP && funct3 == FUNCT3_ADD && (funct7 == 0 || funct7 == FUNCT7_SUB))
		pu_instruction_combine(instruction, funct7 ? PU_EFFECT_SUBTRACT : PU_EFFECT_ADD, rd,
				       rs1, register_at(word, 20));
	else
		pu_instruction_clobber(instruction, rd);
}

/* Comparisons, conversions to integers, classifications and moves to an integer register. */
static bool float_writes_integer(uint32_t word)
{
	unsigned funct5 = word >> 27;

	return funct5 == 0x14 || funct5 == 0x18 || funct5 == 0x1c;
}

/* vsetvl and its kin, and the group of vmv.x.s, vcpop.m and vfirst.m. */
static bool vector_writes_integer(uint32_t word)
{
	unsigned funct3 = bits(word, 14, 12, 0);

	return funct3 == 7 || (funct3 == 2 && word >> 26 == 0x10);
}

static int64_t branch_offset(uint32_t word)
{
	return pu_sign_extend(bits(word, 31, 31, 12) | bits(word, 30, 25, 5) |
				      bits(word, 11, 8, 1) | bits(word, 7, 7, 11),
			      13);
}

static int64_t jump_offset(uint32_t word)
{
	return pu_sign_extend(bits(word, 31, 31, 20) | bits(word, 30, 21, 1) |
				      bits(word, 20, 20, 11) | bits(word, 19, 12, 12),
			      21);
}

static bool decode_full(uint32_t word, uint32_t next, uint64_t address,
			struct pu_instruction *instruction)
{
	unsigned rd = register_at(word, 7), rs1 = register_at(word, 15);
	bool is_whole = bits(word, 14, 12, 0) == FUNCT3_DOUBLEWORD;

	switch (bits(word, 6, 0, 0)) {
	case LOAD:
		pu_instruction_load(instruction, rd, is_whole ? rs1 : PU_NO_COLUMN,
				    pu_sign_extend(word >> 20, 12));
		return true;
	case STORE:
		if (is_whole)
			pu_instruction_store(
				instruction, register_at(word, 20), rs1,
				pu_sign_extend(bits(word, 31, 25, 5) | bits(word, 11, 7, 0), 12));
		return true;
	case LUI:
		pu_instruction_set(instruction, rd, PU_NO_COLUMN, (int32_t)bits(word, 31, 12, 12));
		return true;
	case AUIPC:
		decode_auipc(word, next, address, instruction);
		return true;
	case OP_IMM:
	case OP_IMM_32:
	case OP:
	case OP_32:
	case AMO:
		decode_computation(word, instruction);
		return true;
	case BRANCH:
		branch_to(instruction, address + branch_offset(word));
		return true;
	case JAL:
		jump_to(instruction, rd, address + jump_offset(word));
		return true;
	case JALR:
		jump_by(instruction, rd, rs1);
		return true;
	case SYSTEM:
		decode_system(word, instruction);
		return true;
	case OP_FP:
		pu_instruction_clobber(instruction, float_writes_integer(word) ? rd : PU_NO_COLUMN);
		return true;
	case OP_V:
		pu_instruction_clobber(instruction,
				       vector_writes_integer(word) ? rd : PU_NO_COLUMN);
		return true;
	case LOAD_FP:
	case STORE_FP:
	case MISC_MEM:
	case MADD:
	case MSUB:
	case NMSUB:
	case NMADD:
		return true;
	default:
		return false;
	}
}

/* Quadrant 0: memory by x8 to x15. */
static void decode_short_transfer(uint32_t half, struct pu_instruction *instruction)
{
	unsigned data = short_register_at(half, 2), base = short_register_at(half, 7);
	int32_t offset = bits(half, 12, 10, 3) | bits(half, 6, 5, 6);

	switch (half >> 13) {
	case 0: /* c.addi4spn, or with no bit set c.unimp */
		if (!half)
			instruction->flow = PU_FLOW_TRAP;
		else
			pu_instruction_set(instruction, data, SP,
					   bits(half, 12, 11, 4) | bits(half, 10, 7, 6) |
						   bits(half, 6, 6, 2) | bits(half, 5, 5, 3));
		break;
	case 2: /* c.lw */
		pu_instruction_clobber(instruction, data);
		break;
	case 3: /* c.ld */
		pu_instruction_load(instruction, data, base, offset);
		break;
	case 4: /* Zcb's narrow loads, and with bit 11 its stores */
		pu_instruction_clobber(instruction, bits(half, 11, 11, 0) ? PU_NO_COLUMN : data);
		break;
	case 7: /* c.sd */
		pu_instruction_store(instruction, data, base, offset);
		break;
	default:
		break;
	}
}

static int64_t short_jump_offset(uint32_t half)
{
	return pu_sign_extend(bits(half, 12, 12, 11) | bits(half, 11, 11, 4) |
				      bits(half, 10, 9, 8) | bits(half, 8, 8, 10) |
				      bits(half, 7, 7, 6) | bits(half, 6, 6, 7) |
				      bits(half, 5, 3, 1) | bits(half, 2, 2, 5),
			      12);
}

static int64_t short_branch_offset(uint32_t half)
{
	return pu_sign_extend(bits(half, 12, 12, 8) | bits(half, 11, 10, 3) | bits(half, 6, 5, 6) |
				      bits(half, 4, 3, 1) | bits(half, 2, 2, 5),
			      9);
}

static int64_t short_stack_step(uint32_t half)
{
	return pu_sign_extend(bits(half, 12, 12, 9) | bits(half, 6, 6, 4) | bits(half, 5, 5, 6) |
				      bits(half, 4, 3, 7) | bits(half, 2, 2, 5),
			      10);
}

/* Quadrant 1: constants, arithmetic and direct jumps. */
static void decode_short_immediate(uint32_t half, uint64_t address,
				   struct pu_instruction *instruction)
{
	unsigned rd = register_at(half, 7), short_rd = short_register_at(half, 7);
	int64_t immediate = pu_sign_extend(bits(half, 12, 12, 5) | bits(half, 6, 2, 0), 6);

	switch (half >> 13) {
	case 0: /* c.addi, c.nop */
	case 1: /* c.addiw */
		instruction->is_padding = rd == PU_NO_COLUMN;
		pu_instruction_set(instruction, rd, rd, immediate);
		break;
	case 2: /* c.li */
		pu_instruction_set(instruction, rd, PU_NO_COLUMN, immediate);
		break;
	case 3: /* c.addi16sp, c.lui */
		if (rd == SP)
			pu_instruction_set(instruction, SP, SP, short_stack_step(half));
		else
			pu_instruction_set(instruction, rd, PU_NO_COLUMN, immediate * 4096);
		break;
	case 4: /* c.andi, and other arithmetic */
		if (bits(half, 11, 10, 0) == 2)
			pu_instruction_mask(instruction, short_rd, short_rd, immediate);
		else
			pu_instruction_clobber(instruction, short_rd);
		break;
	case 5: /* c.j */
		pu_instruction_go_to(instruction, PU_FLOW_JUMP, address + short_jump_offset(half));
		break;
	default: /* c.beqz, c.bnez */
		branch_to(instruction, address + short_branch_offset(half));
	}
}

/* c.mv and c.add, or with no second register c.jr and c.jalr, or with none at all c.ebreak. */
static void decode_short_move(uint32_t half, struct pu_instruction *instruction)
{
	unsigned rd = register_at(half, 7), rs2 = register_at(half, 2);
	bool is_latter = bits(half, 12, 12, 0);

	if (rs2 != PU_NO_COLUMN && is_latter)
		pu_instruction_combine(instruction, PU_EFFECT_ADD, rd, rd, rs2);
	else if (rs2 != PU_NO_COLUMN)
		pu_instruction_set(instruction, rd, rs2, 0);
	else if (rd != PU_NO_COLUMN)
		jump_by(instruction, is_latter ? RA : PU_NO_COLUMN, rd);
	else
		instruction->flow = PU_FLOW_TRAP;
}

/* Quadrant 2: memory by the stack pointer, and any two registers. */
static void decode_short_stack(uint32_t half, struct pu_instruction *instruction)
{
	switch (half >> 13) {
	case 0: /* c.slli */
	case 2: /* c.lwsp */
		pu_instruction_clobber(instruction, register_at(half, 7));
		break;
	case 3: /* c.ldsp */
		pu_instruction_load(instruction, register_at(half, 7), SP,
				    bits(half, 12, 12, 5) | bits(half, 6, 5, 3) |
					    bits(half, 4, 2, 6));
		break;
	case 4:
		decode_short_move(half, instruction);
		break;
	case 7: /* c.sdsp */
		pu_instruction_store(instruction, register_at(half, 2), SP,
				     bits(half, 12, 10, 3) | bits(half, 9, 7, 6));
		break;
	default:
		break;
	}
}

static bool decode(void *, const uint8_t *code, size_t size, uint64_t address,
		   struct pu_instruction *instruction)
{
	struct pu_cursor cursor = pu_cursor_over(code, size, PU_HOST_IS_BIG_ENDIAN);
	uint32_t word = pu_cursor_u16(&cursor);
	unsigned quadrant = word & 3;

	if (quadrant == 3)
		word |= (uint32_t)pu_cursor_u16(&cursor) << 16;
	if (cursor.failed || address % COMPRESSED_SIZE)
		return false;
	pu_instruction_init(instruction, quadrant == 3 ? FULL_SIZE : COMPRESSED_SIZE);
	if (quadrant == 0)
		decode_short_transfer(word, instruction);
	else if (quadrant == 1)
		decode_short_immediate(word, address, instruction);
	else if (quadrant == 2)
		decode_short_stack(word, instruction);
	else
		return decode_full(word, pu_cursor_u32(&cursor), address, instruction);
	return true;
}

/* There is no state, but NULL would mean failure. */
static void *open_decoder()
{
	return (void *)&pu_decoder_riscv64;
}

static void close_decoder(void *)
{
}

const struct pu_decoder_ops pu_decoder_riscv64 = {
	.open = open_decoder,
	.close = close_decoder,
	.decode = decode,
	.call_sizes = PU_BIT(COMPRESSED_SIZE) | PU_BIT(FULL_SIZE) | PU_BIT(2 * FULL_SIZE),
	.alignment = COMPRESSED_SIZE,
	/* musl's: li a7, __NR_exit; ecall */
	.thread_exits = PU_CODE_PATTERNS(PU_CODE_PATTERN("\x93\x08\xd0\x05\x73\x00\x00\x00")),
};
