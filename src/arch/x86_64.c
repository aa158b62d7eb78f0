/* x86-64. Columns are from the psABI's "DWARF Register Number Mapping". */
#include "arch/arch.h"
#include "arch/x86_decode.h"
#include "base/compiler.h"

#include <elf.h>

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };

static const char *const column_names[] = {
	"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
	"r9",  "r10", "r11", "r12", "r13", "r14", "r15", "rip",
};

/* Bits 9 to 15 are the flags and the segment registers. */
static const struct pu_perf_register perf_registers[] = {
	{ 0, RAX },  { 1, RBX },  { 2, RCX },  { 3, RDX },  { 4, RSI },	 { 5, RDI },
	{ 6, RBP },  { 7, RSP },  { 8, RIP },  { 16, R8 },  { 17, R9 },	 { 18, R10 },
	{ 19, R11 }, { 20, R12 }, { 21, R13 }, { 22, R14 }, { 23, R15 },
};

/* struct sigcontext. */
static const uint8_t signal_columns[] = {
	R8, R9, R10, R11, R12, R13, R14, R15, RDI, RSI, RBP, RBX, RDX, RAX, RCX, RSP, RIP,
};

enum { MCONTEXT_OFFSET = 40 }; /* In struct ucontext. */

static const struct pu_signal_frame signal_frames[] = {
	/* mov $__NR_rt_sigreturn, %rax; syscall */
	PU_SIGNAL_FRAME("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", MCONTEXT_OFFSET, signal_columns),
	/* The same with %eax. */
	PU_SIGNAL_FRAME("\xb8\x0f\x00\x00\x00\x0f\x05", MCONTEXT_OFFSET, signal_columns),
};

const struct pu_arch pu_arch_x86_64 = {
	.name = "x86_64",
	.aliases = (const char *const[]){ "x86_64", "x86-64", "amd64", "x86", nullptr },
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.narrow = &pu_arch_i386,
	.pc_column = RIP,
	.sp_column = RSP,
	.fp_column = RBP,
	.link_column = PU_NO_COLUMN,
	.callee_saved =
		PU_BIT(RBX) | PU_BIT(RBP) | PU_BIT(R12) | PU_BIT(R13) | PU_BIT(R14) | PU_BIT(R15),
	.column_names = column_names,
	.column_count = PU_COUNT(column_names),
	.perf_registers = perf_registers,
	.perf_register_count = PU_COUNT(perf_registers),
	.record_mask = 0xff01ff,
	.refused_mask = 0xf000, /* ds, es, fs and gs */
	.code_address_mask = UINT64_MAX,
	.fp_to_cfa = 16,
	.fp_to_saved_fp = 0,
	.fp_to_return_address = 8,
	.signal_frames = signal_frames,
	.signal_frame_count = PU_COUNT(signal_frames),
	.decoder = &pu_decoder_x86_64,
};
