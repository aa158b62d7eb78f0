/* Every row of the C library's unwind table, against libdw's reading of it. */
#include "libc.h"
#include "table/program.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <unistd.h>

static void check_cfa(Dwarf_Frame *frame, const struct pu_rule *cfa)
{
	Dwarf_Op *ops;
	size_t count;

	assert_int_equal(dwarf_frame_cfa(frame, &ops, &count), 0);
	if (cfa->kind == PU_RULE_EXPRESSION) {
		assert_int_equal(ops[0].atom, cfa->expression[0]);
		return;
	}
	assert_int_equal(ops[0].atom, DW_OP_bregx);
	assert_int_equal(ops[0].number, cfa->base);
	assert_int_equal(ops[0].number2, cfa->offset);
}

static void check_column(Dwarf_Frame *frame, unsigned column, const struct pu_rule *rule)
{
	Dwarf_Op storage[3], *ops;
	size_t count;

	assert_int_equal(dwarf_frame_register(frame, column, storage, &ops, &count), 0);
	if (!rule || rule->kind == PU_RULE_SAME || rule->kind == PU_RULE_UNDEFINED) {
		assert_int_equal(count, 0);
	} else if (rule->kind == PU_RULE_REGISTER) {
		assert_int_equal(ops[0].atom, DW_OP_regx);
		assert_int_equal(ops[0].number, rule->base);
	} else if (rule->kind == PU_RULE_AT_CFA || rule->kind == PU_RULE_CFA) {
		assert_int_equal(ops[0].atom, DW_OP_call_frame_cfa);
		assert_int_equal(count > 1 && ops[1].atom == DW_OP_plus_uconst ? ops[1].number : 0,
				 rule->offset);
		assert_int_equal(ops[count - 1].atom != DW_OP_stack_value, pu_rule_loads(rule));
	} else {
		assert_int_equal(ops[ops[0].atom == DW_OP_call_frame_cfa].atom,
				 rule->expression[0]);
	}
}

static void check_row(Dwarf_CFI *theirs, const struct pu_program *program)
{
	const struct pu_row *row = &program->row;
	Dwarf_Frame *frame;
	Dwarf_Addr end;
	bool is_signal;

	assert_int_equal(dwarf_cfi_addrframe(theirs, program->start, &frame), 0);
	assert_int_equal(dwarf_frame_info(frame, nullptr, &end, &is_signal), row->return_column);
	assert_int_equal(PU_MIN(end, program->fde->end), program->end);
	assert_int_equal(is_signal, row->is_signal);
	check_cfa(frame, &row->cfa);
	for (unsigned column = 0; column < program->arch->column_count; column++)
		if (program->arch->column_names[column] && column != program->arch->sp_column)
			check_column(frame, column, pu_row_find(row, column));
	free(frame);
}

static void check_compact_row(struct pu_table *table, const struct pu_program *program,
			      uint64_t vaddr)
{
	struct pu_step expected = pu_step_compile(&program->row, program->arch, PU_METHOD_CFI);
	struct pu_function function;
	struct pu_step step;

	assert_true(pu_table_find(table, vaddr, &function, &step));
	assert_int_equal(function.start, program->fde->start);
	assert_memory_equal(&step, &expected, sizeof(step));
}

static void check_end(const struct libc *libc, size_t index, const struct pu_fde *fde)
{
	bool next_follows = index + 1 < libc->cfi->fde_count &&
			    pu_cfi_position(libc->cfi, index + 1).start <= fde->end;
	struct pu_function function;
	struct pu_step step;

	assert_int_equal(pu_table_find(libc->table, fde->end, &function, &step), next_follows);
}

TEST(rows_agree_with_libdw)
{
	struct libc libc;
	Dwarf_CFI *theirs;
	Elf *elf;
	int fd;

	libc_open(&libc);
	fd = open(libc.elf->path, O_RDONLY);
	elf = elf_begin(fd, ELF_C_READ_MMAP, nullptr);
	theirs = dwarf_getcfi_elf(elf);
	for (size_t i = 0; i < libc.cfi->fde_count; i++) {
		struct pu_program program;
		struct pu_fde fde;

		assert_true(pu_cfi_fde(libc.cfi, i, &fde));
		pu_program_start(&program, &fde, pu_arch_host());
		while (pu_program_next(&program)) {
			check_row(theirs, &program);
			check_compact_row(libc.table, &program, program.start);
			check_compact_row(libc.table, &program, program.end - 1);
		}
		assert_false(pu_program_is_damaged(&program));
		check_end(&libc, i, &fde);
	}
	dwarf_cfi_end(theirs);
	elf_end(elf);
	close(fd);
	libc_close(&libc);
}

int main()
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(rows_agree_with_libdw) };

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
