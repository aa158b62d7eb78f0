#include "table/program.h"

#include <dwarf.h>

enum {
	/* Three opcodes keep an operand in their low six bits. */
	OPERAND_MASK = 0x3f,
	/* Return addresses are stripped of signatures whatever these say. */
	AARCH64_SET_RA_STATE = 0x2b,
	AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c,
	AARCH64_NEGATE_RA_STATE = 0x2d,
};

static void copy_row(struct pu_row *to, const struct pu_row *from)
{
	memcpy(to, from, pu_row_size(from));
}

/* Columns that we do not track all become one, which has no rule and never has a value. */
static uint8_t read_column(struct pu_program *program)
{
	uint64_t column = pu_cursor_uleb(&program->instructions);

	return column < PU_MAX_COLUMNS ? column : PU_NO_COLUMN;
}

static int32_t scale(struct pu_program *program, int64_t number, int64_t factor)
{
	int32_t offset;

	if (ckd_mul(&offset, number, factor))
		pu_cursor_fail(&program->instructions);
	return offset;
}

static int32_t read_unsigned(struct pu_program *program, int64_t factor)
{
	return scale(program, pu_cursor_uleb(&program->instructions), factor);
}

static int32_t read_signed(struct pu_program *program, int64_t factor)
{
	return scale(program, pu_cursor_sleb(&program->instructions), factor);
}

static struct pu_rule read_expression(struct pu_program *program, enum pu_rule_kind kind)
{
	struct pu_cursor *instructions = &program->instructions;
	struct pu_cursor block = pu_cursor_split(instructions, pu_cursor_uleb(instructions));

	return (struct pu_rule){ .kind = kind,
				 .expression = block.next,
				 .expression_size = block.left };
}

static struct pu_rule saved_at(const struct pu_program *program, int32_t offset)
{
	const struct pu_rule *cfa = &program->row.cfa;

	return (struct pu_rule){
		.kind = PU_RULE_AT_CFA,
		.offset = offset,
		.in_red_zone = cfa->kind == PU_RULE_REGISTER &&
			       cfa->base == program->arch->sp_column &&
			       (int64_t)cfa->offset + offset < 0,
	};
}

static void restore(struct pu_program *program, uint8_t column)
{
	const struct pu_rule *initial = pu_row_find(&program->initial, column);

	if (initial)
		pu_row_set(&program->row, *initial);
	else
		pu_row_unset(&program->row, column);
}

/* Reads what follows the column in an instruction that gives a column a rule. */
static struct pu_rule read_rule(struct pu_program *program, uint8_t opcode)
{
	int64_t alignment = program->fde->data_alignment;

	switch (opcode) {
	case DW_CFA_offset:
	case DW_CFA_offset_extended:
		return saved_at(program, read_unsigned(program, alignment));
	case DW_CFA_offset_extended_sf:
		return saved_at(program, read_signed(program, alignment));
	case DW_CFA_GNU_negative_offset_extended:
		return saved_at(program, scale(program, read_unsigned(program, alignment), -1));
	case DW_CFA_val_offset:
		return (struct pu_rule){ PU_RULE_CFA, .offset = read_unsigned(program, alignment) };
	case DW_CFA_val_offset_sf:
		return (struct pu_rule){ PU_RULE_CFA, .offset = read_signed(program, alignment) };
	case DW_CFA_register:
		return (struct pu_rule){ PU_RULE_REGISTER, .base = read_column(program) };
	case DW_CFA_expression:
		return read_expression(program, PU_RULE_AT_EXPRESSION);
	case DW_CFA_val_expression:
		return read_expression(program, PU_RULE_EXPRESSION);
	case DW_CFA_same_value:
		return (struct pu_rule){ .kind = PU_RULE_SAME };
	case DW_CFA_undefined:
		return (struct pu_rule){ .kind = PU_RULE_UNDEFINED };
	default:
		pu_cursor_fail(&program->instructions);
		return (struct pu_rule){ .kind = PU_RULE_UNDEFINED };
	}
}

static void set_rule(struct pu_program *program, uint8_t opcode, uint8_t column)
{
	struct pu_rule rule = read_rule(program, opcode);

	rule.column = column;
	pu_row_set(&program->row, rule);
}

/*
 * DWARF forbids changing only half of the CFA while it is an expression, but assembly does so. As
 * in libgcc, the register and the offset live on behind the expression.
 */
static void update_cfa(struct pu_program *program)
{
	program->row.cfa = program->cfa_register;
}

static void remember(struct pu_program *program)
{
	if (program->remembered_count == PU_MAX_REMEMBERED_ROWS)
		pu_cursor_fail(&program->instructions);
	else
		copy_row(&program->remembered[program->remembered_count++], &program->row);
}

static void recall(struct pu_program *program)
{
	if (!program->remembered_count) {
		pu_cursor_fail(&program->instructions);
		return;
	}
	copy_row(&program->row, &program->remembered[--program->remembered_count]);
	if (program->row.cfa.kind == PU_RULE_REGISTER)
		program->cfa_register = program->row.cfa;
}

static void set_cfa_offset(struct pu_program *program, int32_t offset)
{
	program->cfa_register.offset = offset;
	if (program->row.cfa.kind == PU_RULE_REGISTER)
		update_cfa(program);
}

static void set_cfa_register(struct pu_program *program)
{
	program->cfa_register.base = read_column(program);
	update_cfa(program);
}

static void advance(struct pu_program *program, uint64_t delta)
{
	uint64_t distance;

	if (ckd_mul(&distance, delta, program->fde->code_alignment) ||
	    ckd_add(&program->end, program->end, distance))
		pu_cursor_fail(&program->instructions);
}

static void execute(struct pu_program *program)
{
	struct pu_cursor *instructions = &program->instructions;
	const struct pu_fde *fde = program->fde;
	uint8_t byte = pu_cursor_u8(instructions);
	uint8_t opcode = byte > OPERAND_MASK ? byte & ~OPERAND_MASK : byte;

	switch (opcode) {
	case DW_CFA_advance_loc:
		advance(program, byte & OPERAND_MASK);
		break;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		advance(program,
			pu_cursor_uint(instructions, 1U << (opcode - DW_CFA_advance_loc1)));
		break;
	case DW_CFA_set_loc:
		program->end = pu_cfi_read_pointer(fde->cfi, instructions, fde->pointer_encoding);
		if (program->end < program->start)
			pu_cursor_fail(instructions);
		break;
	case DW_CFA_def_cfa:
		set_cfa_register(program);
		set_cfa_offset(program, read_unsigned(program, 1));
		break;
	case DW_CFA_def_cfa_sf:
		set_cfa_register(program);
		set_cfa_offset(program, read_signed(program, fde->data_alignment));
		break;
	case DW_CFA_def_cfa_register:
		set_cfa_register(program);
		break;
	case DW_CFA_def_cfa_offset:
		set_cfa_offset(program, read_unsigned(program, 1));
		break;
	case DW_CFA_def_cfa_offset_sf:
		set_cfa_offset(program, read_signed(program, fde->data_alignment));
		break;
	case DW_CFA_def_cfa_expression:
		program->row.cfa = read_expression(program, PU_RULE_EXPRESSION);
		break;
	case DW_CFA_offset:
		set_rule(program, opcode, byte & OPERAND_MASK);
		break;
	case DW_CFA_restore:
		restore(program, byte & OPERAND_MASK);
		break;
	case DW_CFA_restore_extended:
		restore(program, read_column(program));
		break;
	case DW_CFA_remember_state:
		remember(program);
		break;
	case DW_CFA_restore_state:
		recall(program);
		break;
	case AARCH64_SET_RA_STATE:
		pu_cursor_uleb(instructions);
		pu_cursor_sleb(instructions);
		break;
	case DW_CFA_GNU_args_size:
		pu_cursor_uleb(instructions);
		break;
	case AARCH64_NEGATE_RA_STATE:
	case AARCH64_NEGATE_RA_STATE_WITH_PC:
	case DW_CFA_nop:
		break;
	default:
		set_rule(program, opcode, read_column(program));
	}
}

void pu_program_start(struct pu_program *program, const struct pu_fde *fde,
		      const struct pu_arch *arch)
{
	/* Field by field, since clearing all of the rows would cost more than running most FDEs. */
	program->fde = fde;
	program->arch = arch;
	program->start = program->end = fde->start;
	program->remembered_count = 0;
	program->cfa_register = (struct pu_rule){ PU_RULE_REGISTER, .base = PU_NO_COLUMN };
	program->row.cfa = (struct pu_rule){ .kind = PU_RULE_UNDEFINED };
	program->row.return_column = fde->return_column;
	program->row.is_signal = fde->is_signal;
	program->row.rule_count = program->initial.rule_count = 0;

	program->instructions = fde->cie_program;
	while (program->instructions.left)
		execute(program);
	copy_row(&program->initial, &program->row);
	program->end = fde->start;
	if (fde->return_column >= PU_MAX_COLUMNS)
		pu_cursor_fail(&program->instructions);
	if (!program->instructions.failed)
		program->instructions = fde->program;
}

bool pu_program_next(struct pu_program *program)
{
	program->start = program->end;
	if (program->start == program->fde->end)
		return false;
	while (program->end == program->start && program->instructions.left)
		execute(program);
	if (program->end == program->start || program->end > program->fde->end)
		program->end = program->fde->end;
	return !program->instructions.failed;
}

bool pu_fde_row(const struct pu_fde *fde, const struct pu_arch *arch, uint64_t vaddr,
		struct pu_row *row)
{
	struct pu_program program;

	pu_program_start(&program, fde, arch);
	while (pu_program_next(&program)) {
		if (vaddr < program.end) {
			copy_row(row, &program.row);
			return true;
		}
	}
	return false;
}
