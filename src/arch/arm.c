/* 32-bit arm, both A32 and Thumb. Columns are from "DWARF for the Arm Architecture". */
#include "arch/arm.h"

#include "base/compiler.h"

#include <dwarf.h>
#include <elf.h>

static const char *const column_names[] = {
	"r0", "r1", "r2",  "r3",  "r4",	 "r5", "r6", "r7",
	"r8", "r9", "r10", "r11", "r12", "sp", "lr", "pc",
};

/* An arm64 kernel always has the PC at bit 32, but only a newer one copies it to bit 15. */
static const struct pu_perf_register perf_registers[] = {
	{ 0, 0 },   { 1, 1 },	{ 2, 2 },   { 3, 3 },	{ 4, 4 },   { 5, 5 },
	{ 6, 6 },   { 7, 7 },	{ 8, 8 },   { 9, 9 },	{ 10, 10 }, { 11, 11 },
	{ 12, 12 }, { 13, SP }, { 14, LR }, { 15, PC }, { 32, PC },
};

/* struct sigcontext, after its first three words. */
static const uint8_t signal_columns[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, SP, LR, PC };

enum {
	PLAIN = 20 + 12,  /* The head of a struct ucontext, and those three words. */
	RT = 128 + PLAIN, /* With SA_SIGINFO, a siginfo_t comes first. */
	LAST_SIGNAL = 64,
};

/* Each puts the number of sigreturn or rt_sigreturn in r7 and makes the system call. */
static const struct pu_signal_frame signal_frames[] = {
	/* A32: mov r7, #number; svc #0 */
	PU_SIGNAL_FRAME("\x77\x70\xa0\xe3\x00\x00\x00\xef", PLAIN, signal_columns),
	PU_SIGNAL_FRAME("\xad\x70\xa0\xe3\x00\x00\x00\xef", RT, signal_columns),
	/* Thumb: movs r7, #number; svc #0 */
	PU_SIGNAL_FRAME("\x77\x27\x00\xdf", PLAIN, signal_columns),
	PU_SIGNAL_FRAME("\xad\x27\x00\xdf", RT, signal_columns),
	/* Thumb-2: mov.w r7, #number; svc #0 */
	PU_SIGNAL_FRAME("\x4f\xf0\x77\x07\x00\xdf", PLAIN, signal_columns),
	PU_SIGNAL_FRAME("\x4f\xf0\xad\x07\x00\xdf", RT, signal_columns),
};

/* A siginfo_t starts with the signal's number, and a plain frame with the mark 0x5ac3c35a. */
static const uint8_t find_signal_registers[] = {
	DW_OP_breg0 + SP, 0,	       DW_OP_deref,
	DW_OP_const1u,	  LAST_SIGNAL, DW_OP_le, /* Is it RT? */
	DW_OP_const1u,	  RT - PLAIN,  DW_OP_mul,
	DW_OP_breg0 + SP, PLAIN,       DW_OP_plus,
};

const struct pu_arch pu_arch_arm = {
	.name = "arm",
	.aliases = (const char *const[]){ "arm", "armhf", "armel", "armv4l", "armv4tl", "armv5tel",
					  "armv5tejl", "armv6l", "armv7l", "armv8l", "armv7b",
					  "armv8b", nullptr },
	.elf_machine = EM_ARM,
	.word_size = 4,
	.wide = &pu_arch_aarch64,
	.pc_column = PC,
	.sp_column = SP,
	.fp_column = THUMB_FP,
	.link_column = LR,
	.callee_saved = PU_COLUMNS(4, 11),
	.column_names = column_names,
	.column_count = PU_COUNT(column_names),
	.perf_registers = perf_registers,
	.perf_register_count = PU_COUNT(perf_registers),
	.record_mask = 0xffff,
	.code_address_mask = UINT32_MAX - 1,
	/* This is clang's layout. GCC's Thumb code has no fixed one. */
	.fp_to_cfa = 8,
	.fp_to_saved_fp = 0,
	.fp_to_return_address = 4,
	.cfi_trust = PU_CFI_MAY_NOT_HOLD,
	.signal_frames = signal_frames,
	.signal_frame_count = PU_COUNT(signal_frames),
	.signal_module = { "[sigpage]", true, find_signal_registers,
			   sizeof(find_signal_registers) },
	.decoder = &pu_decoder_arm,
};
