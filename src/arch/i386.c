/* i386. Columns are from the psABI's "DWARF Register Number Mapping". */
#include "arch/arch.h"
#include "arch/x86_decode.h"
#include "base/compiler.h"

#include <dwarf.h>
#include <elf.h>

enum { EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI, EIP, OTHER = PU_NO_COLUMN };

static const char *const column_names[] = {
	"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "eip",
};

/* A 64-bit kernel uses the same bits. */
static const struct pu_perf_register perf_registers[] = {
	{ 0, EAX }, { 1, EBX }, { 2, ECX }, { 3, EDX }, { 4, ESI },
	{ 5, EDI }, { 6, EBP }, { 7, ESP }, { 8, EIP },
};

/* struct sigcontext, after its four segment registers. */
static const uint8_t signal_columns[] = {
	EDI, ESI, EBP, ESP, EBX, EDX, ECX, EAX, OTHER, OTHER, EIP,
};

enum {
	POPPED = 16,	    /* The segment registers. */
	PLAIN = 4 + POPPED, /* The handler's argument comes first. */
	/* With SA_SIGINFO: three arguments, a siginfo_t, and the head of a struct ucontext. */
	RT = 12 + 128 + 20 + POPPED,
};

static const struct pu_signal_frame signal_frames[] = {
	/* pop %eax; mov $__NR_sigreturn, %eax; int $0x80 */
	PU_SIGNAL_FRAME("\x58\xb8\x77\x00\x00\x00\xcd\x80", PLAIN, signal_columns),
	/* The same, once it has popped the signal's number. */
	PU_SIGNAL_FRAME("\xb8\x77\x00\x00\x00\xcd\x80", POPPED, signal_columns),
	/* mov $__NR_rt_sigreturn, %eax; int $0x80 */
	PU_SIGNAL_FRAME("\xb8\xad\x00\x00\x00\xcd\x80", RT, signal_columns),
};

/* With SA_SIGINFO, the second argument points to the siginfo_t that follows the third. */
static const uint8_t find_signal_registers[] = {
	DW_OP_breg0 + ESP, 4,	       DW_OP_deref,
	DW_OP_breg0 + ESP, 12,	       DW_OP_eq, /* Is it RT? */
	DW_OP_const1u,	   RT - PLAIN, DW_OP_mul,
	DW_OP_breg0 + ESP, PLAIN,      DW_OP_plus,
};

const struct pu_arch pu_arch_i386 = {
	.name = "i386",
	.aliases = (const char *const[]){ "i386", "i486", "i586", "i686", nullptr },
	.elf_machine = EM_386,
	.word_size = 4,
	.wide = &pu_arch_x86_64,
	.pc_column = EIP,
	.sp_column = ESP,
	.fp_column = EBP,
	.link_column = PU_NO_COLUMN,
	.callee_saved = PU_BIT(EBX) | PU_BIT(EBP) | PU_BIT(ESI) | PU_BIT(EDI),
	.column_names = column_names,
	.column_count = PU_COUNT(column_names),
	.perf_registers = perf_registers,
	.perf_register_count = PU_COUNT(perf_registers),
	.record_mask = 0x1ff,
	.code_address_mask = UINT32_MAX,
	.fp_to_cfa = 8,
	.fp_to_saved_fp = 0,
	.fp_to_return_address = 4,
	.cfi_trust = PU_CFI_MAY_NOT_HOLD,
	.signal_frames = signal_frames,
	.signal_frame_count = PU_COUNT(signal_frames),
	.signal_module = { "[vdso]", false, find_signal_registers, sizeof(find_signal_registers) },
	.decoder = &pu_decoder_i386,
};
