/* Runs an FDE's call frame instructions (DWARF 5, section 6.4.2), one row at a time. */
#pragma once

#include "table/fde.h"
#include "table/row.h"

/* Compilers nest DW_CFA_remember_state one deep. */
enum { PU_MAX_REMEMBERED_ROWS = 8 };

struct pu_program {
	struct pu_row row;
	uint64_t start, end; /* Where the row holds. */

	const struct pu_fde *fde;
	const struct pu_arch *arch;
	struct pu_cursor instructions;
	struct pu_rule cfa_register; /* The last CFA that was a register plus an offset. */
	struct pu_row initial, remembered[PU_MAX_REMEMBERED_ROWS];
	unsigned remembered_count;
};

/* The FDE must outlive the program. */
void pu_program_start(struct pu_program *program, const struct pu_fde *fde,
		      const struct pu_arch *arch);

/* Moves to the first row, then to each next one. False after the last, or at damage. */
bool pu_program_next(struct pu_program *program);

static inline bool pu_program_is_damaged(const struct pu_program *program)
{
	return program->instructions.failed;
}

/* The row at an address that the FDE covers. False if the program is damaged before it. */
bool pu_fde_row(const struct pu_fde *fde, const struct pu_arch *arch, uint64_t vaddr,
		struct pu_row *row);
