/* riscv64. Columns are from the psABI's "DWARF Register Numbers". */
#include "arch/riscv64.h"

#include "base/compiler.h"

#include <dwarf.h>
#include <elf.h>

static const char *const column_names[] = {
	"pc", "ra", "sp", "gp", "tp",  "t0",  "t1", "t2", "s0", "s1", "a0",
	"a1", "a2", "a3", "a4", "a5",  "a6",  "a7", "s2", "s3", "s4", "s5",
	"s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
};

static const struct pu_perf_register perf_registers[] = {
	{ 0, PC },  { 1, 1 },	{ 2, 2 },   { 3, 3 },	{ 4, 4 },   { 5, 5 },	{ 6, 6 },
	{ 7, 7 },   { 8, 8 },	{ 9, 9 },   { 10, 10 }, { 11, 11 }, { 12, 12 }, { 13, 13 },
	{ 14, 14 }, { 15, 15 }, { 16, 16 }, { 17, 17 }, { 18, 18 }, { 19, 19 }, { 20, 20 },
	{ 21, 21 }, { 22, 22 }, { 23, 23 }, { 24, 24 }, { 25, 25 }, { 26, 26 }, { 27, 27 },
	{ 28, 28 }, { 29, 29 }, { 30, 30 }, { 31, 31 },
};

/* struct sigcontext. */
static const uint8_t signal_columns[] = {
	PC, 1,	2,  3,	4,  5,	6,  7,	8,  9,	10, 11, 12, 13, 14, 15,
	16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
};

/* A siginfo_t, and the head of a struct ucontext. */
enum { SIGNAL_REGISTERS_OFFSET = 128 + 176 };

/* The vdso's table calls this a signal frame, but does not say where the registers are. */
static const struct pu_signal_frame signal_frames[] = {
	/* li a7, __NR_rt_sigreturn; ecall */
	PU_SIGNAL_FRAME("\x93\x08\xb0\x08\x73\x00\x00\x00", SIGNAL_REGISTERS_OFFSET,
			signal_columns),
};

static const uint8_t find_signal_registers[] = { DW_OP_breg0 + SP,
						 PU_LEB128(SIGNAL_REGISTERS_OFFSET) };

const struct pu_arch pu_arch_riscv64 = {
	.name = "riscv64",
	.aliases = (const char *const[]){ "riscv64", "riscv", nullptr },
	.elf_machine = EM_RISCV,
	.word_size = 8,
	.pc_column = PC,
	.sp_column = SP,
	.fp_column = S0,
	.link_column = RA,
	.callee_saved = PU_COLUMNS(GP, TP) | PU_COLUMNS(S0, S1) | PU_COLUMNS(S2, S11),
	.column_names = column_names,
	.column_count = PU_COUNT(column_names),
	.perf_registers = perf_registers,
	.perf_register_count = PU_COUNT(perf_registers),
	.record_mask = 0xffffffff,
	.code_address_mask = UINT64_MAX,
	/* The frame pointer is the CFA, and points just past the two saved words. */
	.fp_to_cfa = 0,
	.fp_to_saved_fp = -16,
	.fp_to_return_address = -8,
	.cfi_trust = PU_CFI_HOLDS_IF_IT_HAS_EPILOGUES,
	.signal_frames = signal_frames,
	.signal_frame_count = PU_COUNT(signal_frames),
	.signal_module = { "[vdso]", false, find_signal_registers, sizeof(find_signal_registers) },
	.decoder = &pu_decoder_riscv64,
};
