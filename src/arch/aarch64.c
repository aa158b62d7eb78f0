/* aarch64. Columns are from "DWARF for the Arm 64-bit Architecture". */
#include "arch/aarch64.h"

#include "base/compiler.h"

#include <dwarf.h>
#include <elf.h>

static const char *const column_names[] = {
	"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",	 "x7",	"x8",  "x9",	    "x10", "x11",
	"x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",	    "x22", "x23",
	"x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",	"pc",  [VG] = "vg",
};

static const struct pu_perf_register perf_registers[] = {
	{ 0, 0 },   { 1, 1 },	{ 2, 2 },   { 3, 3 },	{ 4, 4 },   { 5, 5 },	{ 6, 6 },
	{ 7, 7 },   { 8, 8 },	{ 9, 9 },   { 10, 10 }, { 11, 11 }, { 12, 12 }, { 13, 13 },
	{ 14, 14 }, { 15, 15 }, { 16, 16 }, { 17, 17 }, { 18, 18 }, { 19, 19 }, { 20, 20 },
	{ 21, 21 }, { 22, 22 }, { 23, 23 }, { 24, 24 }, { 25, 25 }, { 26, 26 }, { 27, 27 },
	{ 28, 28 }, { 29, FP }, { 30, LR }, { 31, SP }, { 32, PC }, { 46, VG },
};

/* struct sigcontext, after its fault address. */
static const uint8_t signal_columns[] = {
	0,  1,	2,  3,	4,  5,	6,  7,	8,  9,	10, 11, 12, 13, 14, 15, 16,
	17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, FP, LR, SP, PC,
};

/* A siginfo_t, the head of a struct ucontext, and the fault address. */
enum { SIGNAL_REGISTERS_OFFSET = 128 + 176 + 8 };

static const struct pu_signal_frame signal_frames[] = {
	/* mov x8, #__NR_rt_sigreturn; svc #0 */
	PU_SIGNAL_FRAME("\x68\x11\x80\xd2\x01\x00\x00\xd4", SIGNAL_REGISTERS_OFFSET,
			signal_columns),
};

static const uint8_t find_signal_registers[] = { DW_OP_breg0 + SP,
						 PU_LEB128(SIGNAL_REGISTERS_OFFSET) };

const struct pu_arch pu_arch_aarch64 = {
	.name = "aarch64",
	.aliases = (const char *const[]){ "aarch64", "arm64", "aarch64_be", nullptr },
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.narrow = &pu_arch_arm,
	.pc_column = PC,
	.sp_column = SP,
	.fp_column = FP,
	.link_column = LR,
	.callee_saved = PU_COLUMNS(19, FP) | PU_BIT(VG),
	.column_names = column_names,
	.column_count = PU_COUNT(column_names),
	.perf_registers = perf_registers,
	.perf_register_count = PU_COUNT(perf_registers),
	.record_mask = 0x1ffffffff,
	.optional_record_mask = PU_BIT(46),
	.code_address_mask = PU_BIT(52) - 1,
	.min_address_bits = 36,
	/* The frame record may lie anywhere in the frame, so the CFA is at least this far. */
	.fp_to_cfa = 16,
	.fp_to_saved_fp = 0,
	.fp_to_return_address = 8,
	.cfi_trust = PU_CFI_HOLDS_IF_IT_HAS_EPILOGUES,
	.signal_frames = signal_frames,
	.signal_frame_count = PU_COUNT(signal_frames),
	.signal_module = { "[vdso]", false, find_signal_registers, sizeof(find_signal_registers) },
	.decoder = &pu_decoder_aarch64,
};
