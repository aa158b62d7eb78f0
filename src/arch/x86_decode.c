/* x86-64 and i386, by Capstone. What that does not know moves no stack, and is only measured. */
#include "arch/x86_decode.h"

#include "arch/decoding.h"
#include "base/compiler.h"

#include <string.h>

/* Registers in the order in which instructions number them. */
enum { AX, CX, DX, BX, SP, BP, SI, DI, REGISTER_COUNT = 16 };

struct mode {
	uint8_t word_size;
	uint8_t pc_column; /* Our temporary. */
	uint8_t columns[REGISTER_COUNT];
};

static const struct mode mode_64 = { 8,
				     16,
				     { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 } };
static const struct mode mode_32 = { 4, 8, { 0, 1, 2, 3, 4, 5, 6, 7 } };

/* Each register's number plus one, under all of its names. */
#define NAME(name, number) [X86_REG_##name] = ((number) + 1)
#define OLD(n, low) NAME(R##n, n), NAME(E##n, n), [X86_REG_##n] = ((n) + 1), NAME(low, n)
#define NEW(n) NAME(R##n, n), NAME(R##n##D, n), NAME(R##n##W, n), NAME(R##n##B, n)
static const uint8_t register_numbers[X86_REG_ENDING] = {
	OLD(AX, AL),  OLD(CX, CL),  OLD(DX, DL),  OLD(BX, BL),	OLD(SP, SPL),
	OLD(BP, BPL), OLD(SI, SIL), OLD(DI, DIL), NEW(8),	NEW(9),
	NEW(10),      NEW(11),	    NEW(12),	  NEW(13),	NEW(14),
	NEW(15),      NAME(AH, AX), NAME(CH, CX), NAME(DH, DX), NAME(BH, BX),
};

struct decoding {
	const struct mode *mode;
	const cs_insn *in;
	struct pu_instruction *out;
};

static unsigned column_of(const struct decoding *d, unsigned name)
{
	return name < X86_REG_ENDING && register_numbers[name] ?
		       d->mode->columns[register_numbers[name] - 1] :
		       PU_NO_COLUMN;
}

/* The register, if the operand is the whole of one. */
static unsigned whole_register(const struct decoding *d, const cs_x86_op *operand)
{
	return operand->type == X86_OP_REG && operand->size == d->mode->word_size ?
		       column_of(d, operand->reg) :
		       PU_NO_COLUMN;
}

/* The register, if the operand is memory at a constant distance from one. */
static unsigned base_register(const struct decoding *d, const cs_x86_op *operand)
{
	if (operand->type != X86_OP_MEM || operand->mem.index != X86_REG_INVALID ||
	    operand->mem.segment != X86_REG_INVALID)
		return PU_NO_COLUMN;
	return column_of(d, operand->mem.base);
}

/* In 32-bit code a negative constant comes as a large positive one. */
static int64_t constant_of(const struct decoding *d, const cs_x86_op *operand)
{
	return d->mode->word_size == 4 ? (int32_t)operand->imm : operand->imm;
}

/* These and the next return whether they have described their instruction. */
static bool assign(const struct decoding *d, unsigned column, const cs_x86_op *source)
{
	if (column == PU_NO_COLUMN)
		return false;
	if (whole_register(d, source) != PU_NO_COLUMN)
		pu_instruction_set(d->out, column, whole_register(d, source), 0);
	else if (base_register(d, source) != PU_NO_COLUMN)
		pu_instruction_load(d->out, column, base_register(d, source), source->mem.disp);
	else
		return false;
	return true;
}

static bool move(const struct decoding *d, const cs_x86_op *to, const cs_x86_op *from)
{
	if (to->type == X86_OP_MEM) {
		if (to->size == d->mode->word_size)
			pu_instruction_store(d->out, whole_register(d, from), base_register(d, to),
					     to->mem.disp);
		return true;
	}
	/* A write to the lower half clears the upper one. */
	if (from->type == X86_OP_IMM && to->size >= 4) {
		pu_instruction_set(d->out, column_of(d, to->reg), PU_NO_COLUMN,
				   constant_of(d, from));
		return true;
	}
	return assign(d, whole_register(d, to), from);
}

static bool clear(const struct decoding *d, const cs_x86_op *a, const cs_x86_op *b)
{
	if (a->type != X86_OP_REG || b->type != X86_OP_REG || a->reg != b->reg || a->size < 4)
		return false;
	pu_instruction_set(d->out, column_of(d, a->reg), PU_NO_COLUMN, 0);
	return true;
}

static bool exchange(const struct decoding *d, const cs_x86_op *a, const cs_x86_op *b)
{
	const cs_x86_op *reg = a->type == X86_OP_REG ? a : b, *other = reg == a ? b : a;

	if (whole_register(d, reg) == PU_NO_COLUMN || !assign(d, d->mode->pc_column, other))
		return false;
	move(d, other, reg);
	pu_instruction_set(d->out, whole_register(d, reg), d->mode->pc_column, 0);
	return true;
}

static bool push(const struct decoding *d, unsigned column)
{
	unsigned sp = d->mode->columns[SP];

	pu_instruction_store(d->out, column, sp, -d->mode->word_size);
	pu_instruction_set(d->out, sp, sp, -d->mode->word_size);
	return true;
}

static bool pop(const struct decoding *d, unsigned column)
{
	unsigned sp = d->mode->columns[SP];

	pu_instruction_set(d->out, sp, sp, d->mode->word_size);
	pu_instruction_load(d->out, column, sp, -d->mode->word_size);
	return true;
}

static bool pop_to(const struct decoding *d, const cs_x86_op *to)
{
	if (to->type == X86_OP_REG)
		return pop(d, whole_register(d, to));
	pop(d, d->mode->pc_column);
	pu_instruction_store(d->out, d->mode->pc_column, base_register(d, to), to->mem.disp);
	return true;
}

static bool calculate(const struct decoding *d, unsigned column, const cs_x86_op *operand)
{
	bool is_constant = operand->type == X86_OP_IMM, adds = d->in->id == X86_INS_ADD;

	if (column == PU_NO_COLUMN)
		return false;
	if (d->in->id == X86_INS_LEA && base_register(d, operand) != PU_NO_COLUMN)
		pu_instruction_set(d->out, column, base_register(d, operand), operand->mem.disp);
	else if (d->in->id == X86_INS_LEA || d->in->id == X86_INS_AND)
		pu_instruction_mask(d->out, column, column,
				    is_constant ? constant_of(d, operand) : 0);
	else if (is_constant)
		pu_instruction_set(d->out, column, column,
				   adds ? constant_of(d, operand) : -constant_of(d, operand));
	else
		pu_instruction_combine(d->out, adds ? PU_EFFECT_ADD : PU_EFFECT_SUBTRACT, column,
				       column, whole_register(d, operand));
	return true;
}

static bool describe_data(const struct decoding *d, const cs_x86_op *first, const cs_x86_op *second)
{
	bool is_narrow = d->in->detail->x86.prefix[2] != 0;
	unsigned temporary = d->mode->pc_column;

	switch (d->in->id) {
	case X86_INS_MOV:
		return move(d, first, second);
	case X86_INS_XOR:
		return clear(d, first, second);
	case X86_INS_XCHG:
		return exchange(d, first, second);
	case X86_INS_LEA:
	case X86_INS_ADD:
	case X86_INS_SUB:
	case X86_INS_AND:
		return calculate(d, whole_register(d, first), second);
	case X86_INS_PUSH:
		return !is_narrow &&
		       push(d, assign(d, temporary, first) ? temporary : PU_NO_COLUMN);
	case X86_INS_POP:
		return !is_narrow && pop_to(d, first);
	case X86_INS_PUSHFD:
	case X86_INS_PUSHFQ:
		return push(d, PU_NO_COLUMN);
	case X86_INS_POPFD:
	case X86_INS_POPFQ:
		return pop(d, PU_NO_COLUMN);
	case X86_INS_LEAVE:
		pu_instruction_set(d->out, d->mode->columns[SP], d->mode->columns[BP], 0);
		return pop(d, d->mode->columns[BP]);
	default:
		return false;
	}
}

static bool transfer(const struct decoding *d, enum pu_flow flow, const cs_x86_op *to)
{
	d->out->flow = flow;
	if (to->type == X86_OP_IMM) {
		pu_instruction_go_to(d->out, flow,
				     d->mode->word_size == 4 ? (uint32_t)to->imm :
							       (uint64_t)to->imm);
	} else if (flow == PU_FLOW_JUMP) {
		assign(d, d->mode->pc_column, to);
		d->out->is_tail_call = to->type == X86_OP_MEM && to->mem.base == X86_REG_RIP;
	}
	return true;
}

static bool is_branch(const cs_detail *detail)
{
	return memchr(detail->groups, CS_GRP_JUMP, detail->groups_count) ||
	       memchr(detail->groups, CS_GRP_BRANCH_RELATIVE, detail->groups_count);
}

static bool describe_flow(const struct decoding *d, const cs_x86_op *operand)
{
	switch (d->in->id) {
	case X86_INS_CALL:
		/* By calling the next instruction, i386 code gets its own address. */
		if (operand->type == X86_OP_IMM &&
		    (uint64_t)operand->imm == d->in->address + d->in->size)
			return push(d, PU_NO_COLUMN);
		return transfer(d, PU_FLOW_CALL, operand);
	case X86_INS_JMP:
		return transfer(d, PU_FLOW_JUMP, operand);
	case X86_INS_RET:
		d->out->flow = PU_FLOW_RETURN;
		d->out->drops_arguments = d->in->detail->x86.op_count;
		return pop(d, d->mode->pc_column);
	case X86_INS_HLT:
	case X86_INS_INT3:
	case X86_INS_UD0:
	case X86_INS_UD2:
	case X86_INS_UD2B:
	case X86_INS_LJMP:
	case X86_INS_RETF:
	case X86_INS_RETFQ:
	case X86_INS_IRETD:
	case X86_INS_IRETQ:
		d->out->flow = PU_FLOW_TRAP;
		return true;
	case X86_INS_NOP:
		d->out->is_padding = true;
		return true;
	default:
		d->out->is_conditional = is_branch(d->in->detail);
		return d->out->is_conditional && transfer(d, PU_FLOW_JUMP, operand);
	}
}

static void describe_clobbers(const struct decoding *d)
{
	const cs_detail *detail = d->in->detail;

	for (size_t i = 0; i < detail->regs_write_count; i++)
		pu_instruction_clobber(d->out, column_of(d, detail->regs_write[i]));
	for (size_t i = 0; i < detail->x86.op_count; i++) {
		const cs_x86_op *operand = &detail->x86.operands[i];

		if (operand->type == X86_OP_REG && operand->access & CS_AC_WRITE)
			pu_instruction_clobber(d->out, column_of(d, operand->reg));
	}
	if (d->in->id == X86_INS_ENTER)
		d->out->clobbered |= PU_BIT(d->mode->columns[SP]) | PU_BIT(d->mode->columns[BP]);
}

enum { EVEX = 0x62, VEX3 = 0xc4, VEX2 = 0xc5 };
enum { MAP_0F = 1, MAP_0F38 = 2, MAP_0F3A = 3 };

/* Of a ModRM byte, with the index and the displacement that it calls for. */
static size_t modrm_size(const uint8_t *code)
{
	unsigned mod = code[0] >> 6, base = code[0] & 7;
	bool has_index = mod != 3 && base == SP;

	if (has_index)
		base = code[1] & 7;
	if (mod == 2 || (mod == 0 && base == BP))
		return 1 + has_index + 4;
	return 1 + has_index + (mod == 1);
}

static bool has_immediate(unsigned map, unsigned opcode)
{
	return map == MAP_0F3A ||
	       (map == MAP_0F && ((opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 ||
				  (opcode >= 0xc4 && opcode <= 0xc6)));
}

/*
 * The size of an instruction of the kinds that Capstone 4 lacks some of, or else 0: those with a
 * VEX or EVEX prefix, from a three-byte opcode map, or from the groups that hold CET's and the
 * like. See chapter 2 of volume 2 of Intel's manual.
 */
static size_t measure(const struct mode *mode, const uint8_t code[PU_MAX_INSTRUCTION_SIZE])
{
	bool can_be_vector = mode->word_size == 8 || code[1] >= 0xc0;
	unsigned map, at = 0;

	if (can_be_vector && (code[0] == EVEX || code[0] == VEX3 || code[0] == VEX2)) {
		map = code[0] == VEX2 ? MAP_0F : code[1] & 7;
		at = code[0] == EVEX ? 4 : code[0] == VEX3 ? 3 : 2;
	} else {
		at += code[at] == 0x66 || code[at] == 0xf2 || code[at] == 0xf3;
		at += mode->word_size == 8 && code[at] >> 4 == 4;
		if (code[at++] != 0x0f)
			return 0;
		map = code[at] == 0x38 ? MAP_0F38 : code[at] == 0x3a ? MAP_0F3A : MAP_0F;
		if (map != MAP_0F)
			at++;
		else if (code[at] != 0x01 && code[at] != 0x1e && code[at] != 0xae &&
			 code[at] != 0xc7)
			return 0;
	}
	return at + 1 + modrm_size(code + at + 1) + has_immediate(map, code[at]);
}

static bool decode(const struct mode *mode, struct pu_capstone *capstone, const uint8_t *code,
		   size_t size, uint64_t address, struct pu_instruction *instruction)
{
	/* Capstone 4 gets the size of some EVEX instructions wrong. */
	struct decoding d = { mode,
			      code[0] == EVEX ? nullptr :
						pu_capstone_decode(capstone, code, size, address),
			      instruction };
	const cs_x86_op *operands;

	if (!d.in) {
		uint8_t padded[PU_MAX_INSTRUCTION_SIZE] = {};

		memcpy(padded, code, PU_MIN(size, sizeof(padded)));
		pu_instruction_init(instruction, measure(mode, padded));
		return instruction->size && instruction->size <= size;
	}
	pu_instruction_init(instruction, d.in->size);
	operands = d.in->detail->x86.operands;
	if (!describe_flow(&d, operands) && !describe_data(&d, operands, operands + 1))
		describe_clobbers(&d);
	return true;
}

static void *open_64()
{
	return pu_capstone_open(CS_ARCH_X86, CS_MODE_64);
}

static void *open_32()
{
	return pu_capstone_open(CS_ARCH_X86, CS_MODE_32);
}

static bool decode_64(void *decoder, const uint8_t *code, size_t size, uint64_t address,
		      struct pu_instruction *instruction)
{
	return decode(&mode_64, decoder, code, size, address, instruction);
}

static bool decode_32(void *decoder, const uint8_t *code, size_t size, uint64_t address,
		      struct pu_instruction *instruction)
{
	return decode(&mode_32, decoder, code, size, address, instruction);
}

const struct pu_decoder_ops pu_decoder_x86_64 = {
	.open = open_64,
	.close = pu_capstone_close,
	.decode = decode_64,
	.call_sizes = PU_COLUMNS(2, 8),
	.system_call = PU_CODE_PATTERN("\x0f\x05"),
	.context_exits =
		(const struct pu_code_pattern[]){
			/* glibc's: mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi */
			PU_CODE_PATTERN("\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff"),
			/* The same after endbr64. */
			PU_CODE_PATTERN("\xf3\x0f\x1e\xfa\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff"),
			{},
		},
	.python_trampolines =
		(const struct pu_code_pattern[]){
			/* sub $8, %rsp; call *%rcx; add $8, %rsp; ret */
			PU_CODE_PATTERN("\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3"),
			/* The same after endbr64. */
			PU_CODE_PATTERN(
				"\xf3\x0f\x1e\xfa\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3"),
			{},
		},
	/* push %rbp; mov %rsp, %rbp */
	.frame_prologues =
		(const struct pu_code_pattern[]){ PU_CODE_PATTERN("\x55\x48\x89\xe5"), {} },
};

const struct pu_decoder_ops pu_decoder_i386 = {
	.open = open_32,
	.close = pu_capstone_close,
	.decode = decode_32,
	.call_sizes = PU_COLUMNS(2, 7),
	.system_call = PU_CODE_PATTERN("\xcd\x80"),
	.context_exits =
		(const struct pu_code_pattern[]){
			/* glibc's: lea (%esp,%ebx,4), %esp; cmpl $0, (%esp) */
			PU_CODE_PATTERN("\x8d\x24\x9c\x83\x3c\x24\x00"),
			{},
		},
	/* push %ebp; mov %esp, %ebp */
	.frame_prologues = (const struct pu_code_pattern[]){ PU_CODE_PATTERN("\x55\x89\xe5"), {} },
};
