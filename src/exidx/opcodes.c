/*
 * The opcodes move a virtual stack pointer, vsp, and pop registers from it. We run them on symbols:
 * vsp and each popped register are rules in terms of the callee's registers, so the result is a row
 * that holds for every sample.
 */
#include "exidx/opcodes.h"

#include "base/cursor.h"

enum { SP = 13, LR = 14, PC = 15, WORD = 4, DOUBLE = 8, FINISH = 0xb0 };

struct machine {
	struct pu_cursor opcodes; /* Its failure stands for any other, too. */
	struct pu_rule vsp;	  /* PU_RULE_REGISTER, or PU_RULE_AT_REGISTER once it was loaded. */
	struct pu_row *row;
};

static void move_vsp(struct machine *machine, int64_t bytes)
{
	struct pu_rule *vsp = &machine->vsp;

	if (vsp->kind != PU_RULE_REGISTER || ckd_add(&vsp->offset, vsp->offset, bytes))
		pu_cursor_fail(&machine->opcodes);
}

static void set_vsp(struct machine *machine, unsigned column)
{
	const struct pu_rule *popped = pu_row_find(machine->row, column);

	machine->vsp =
		popped ? *popped : (struct pu_rule){ .kind = PU_RULE_REGISTER, .base = column };
}

static void pop(struct machine *machine, unsigned columns)
{
	if (!columns)
		pu_cursor_fail(&machine->opcodes);
	for (unsigned left = columns; left; left &= left - 1) {
		struct pu_rule rule = machine->vsp;

		rule.kind = PU_RULE_AT_REGISTER;
		rule.column = pu_lowest_bit(left);
		pu_row_set(machine->row, rule);
		move_vsp(machine, WORD);
	}
}

/* An operand that picks some of four registers. */
static unsigned read_mask(struct machine *machine)
{
	unsigned mask = pu_cursor_u8(&machine->opcodes);

	if (mask == 0 || mask > 0xf)
		pu_cursor_fail(&machine->opcodes);
	return mask & 0xf;
}

/* An operand that gives the first of some registers, and how many more there are. */
static unsigned read_count(struct machine *machine)
{
	return (pu_cursor_u8(&machine->opcodes) & 0xf) + 1;
}

/* The bytes that an opcode from 0xb2 up takes off the stack, none of them a core register. */
static int64_t bytes_skipped(struct machine *machine, uint8_t opcode)
{
	unsigned short_count = (opcode & 7) + 1;

	switch (opcode) {
	case 0xb2: {
		uint64_t words = pu_cursor_uleb(&machine->opcodes);

		return 0x204 + WORD * (int64_t)PU_MIN(words, UINT32_MAX);
	}
	case 0xb3: /* FSTMFDX leaves a word of padding. */
		return DOUBLE * read_count(machine) + WORD;
	case 0xb4: /* A return address's authentication code. */
		return WORD;
	case 0xb8 ... 0xbf:
		return DOUBLE * short_count + WORD;
	case 0xc0 ... 0xc5:
	case 0xd0 ... 0xd7:
		return DOUBLE * short_count;
	case 0xc6:
	case 0xc8:
	case 0xc9:
		return DOUBLE * read_count(machine);
	case 0xc7:
		return WORD * pu_popcount(read_mask(machine));
	default:
		pu_cursor_fail(&machine->opcodes);
		return 0;
	}
}

static void run_opcode(struct machine *machine, uint8_t opcode)
{
	switch (opcode) {
	case 0x00 ... 0x3f:
		move_vsp(machine, WORD * (opcode + 1));
		break;
	case 0x40 ... 0x7f:
		move_vsp(machine, -WORD * (opcode - 0x40 + 1));
		break;
	case 0x80 ... 0x8f: {
		unsigned columns = (opcode & 0xf) << 12 | pu_cursor_u8(&machine->opcodes) << 4;

		pop(machine, columns);
		if (columns & PU_BIT(SP))
			set_vsp(machine, SP);
		break;
	}
	case 0x90 ... 0x9c:
	case 0x9e:
		set_vsp(machine, opcode & 0xf);
		break;
	case 0xa0 ... 0xaf:
		pop(machine, (PU_BIT((opcode & 7) + 1) - 1) << 4 | (opcode & 8 ? PU_BIT(LR) : 0));
		break;
	case 0xb1:
		pop(machine, read_mask(machine));
		break;
	default:
		move_vsp(machine, bytes_skipped(machine, opcode));
	}
}

/* Saved registers are stated from the CFA where they can be, as in the rows of a compiler. */
static void state_from_cfa(struct pu_row *row)
{
	if (row->cfa.kind != PU_RULE_REGISTER)
		return;
	for (size_t i = 0; i < row->rule_count; i++) {
		struct pu_rule *rule = &row->rules[i];
		int32_t offset;

		if (rule->base == row->cfa.base &&
		    !ckd_add(&offset, rule->offset, -(int64_t)row->cfa.offset))
			*rule = (struct pu_rule){ .kind = PU_RULE_AT_CFA,
						  .column = rule->column,
						  .offset = offset };
	}
}

bool pu_exidx_run(const uint8_t *opcodes, size_t count, struct pu_row *row)
{
	struct machine machine = { .opcodes = pu_cursor_over(opcodes, count, false),
				   .vsp = { .kind = PU_RULE_REGISTER, .base = SP },
				   .row = row };

	row->rule_count = 0;
	while (machine.opcodes.left && *machine.opcodes.next != FINISH)
		run_opcode(&machine, pu_cursor_u8(&machine.opcodes));

	row->cfa = machine.vsp;
	row->cfa.column = 0;
	row->return_column = pu_row_find(row, PC) ? PC : LR;
	/* Only a signal frame has to restore all three. */
	row->is_signal = pu_row_find(row, PC) && pu_row_find(row, LR) && pu_row_find(row, SP);
	pu_row_unset(row, SP);
	state_from_cfa(row);
	return !machine.opcodes.failed;
}
