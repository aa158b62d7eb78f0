/*
 * An architecture is one constant table with a few hooks. Every build has them all, and the rest
 * of the library has no CPU conditionals. A "column" is a DWARF register number.
 */
#pragma once

#include "arch/instruction.h"

#include <stddef.h>
#include <stdint.h>

enum {
	PU_MAX_COLUMNS = 48, /* Higher ones are vector registers, on which no stack depends. */
	PU_NO_COLUMN = 0xff,
};

/* One bit for each column from `first` to `last`. */
#define PU_COLUMNS(first, last) ((2ULL << (last)) - (1ULL << (first)))

/* A bit of perf's register mask and the column that it fills. */
struct pu_perf_register {
	uint8_t bit, column;
};

/* Where a signal trampoline finds the interrupted registers. */
struct pu_signal_frame {
	uint8_t code[16]; /* The trampoline's first instructions. */
	uint8_t code_size;
	uint16_t registers_offset; /* From the stack pointer to an array of words. */
	const uint8_t *columns;	   /* The column of each word, or PU_NO_COLUMN. */
	uint8_t column_count;
};

/* From a string of code and an array of columns. */
#define PU_SIGNAL_FRAME(code_string, offset, column_array) \
	{ .code = { code_string }, \
	  .code_size = sizeof(code_string) - 1, \
	  .registers_offset = (offset), \
	  .columns = (column_array), \
	  .column_count = sizeof(column_array) }

/*
 * The kernel's own trampolines, for when their bytes are not at hand. Its code calls no program, so
 * a return address in this module that did not come from the module is that of a signal handler.
 */
struct pu_signal_module {
	const char *path;      /* NULL if the kernel has no trampolines. */
	bool has_nothing_else; /* So an interrupted thread there is in one, too. */
	/* DWARF for the address of the saved registers, whose columns are any signal frame's. */
	const uint8_t *expression;
	uint8_t expression_size;
};

/* The two bytes of LEB128 for a number below 8192. */
#define PU_LEB128(number) 0x80 | (number) % 128, (number) / 128

/* How far CFI holds between calls, as an architecture's usual compilers and libraries write it. */
enum pu_cfi_trust {
	PU_CFI_HOLDS,
	PU_CFI_HOLDS_IF_IT_HAS_EPILOGUES,
	PU_CFI_MAY_NOT_HOLD, /* glibc's string functions have faults in otherwise whole CFI. */
};

struct pu_arch {
	const char *name;
	const char *const *aliases; /* What `uname -m` and perf call it, ended by NULL. */
	uint16_t elf_machine;
	uint8_t word_size;
	const struct pu_arch *narrow; /* What runs a 32-bit task on this kernel, or NULL. */
	const struct pu_arch *wide;   /* The kernel that can run this as a 32-bit task, or NULL. */

	uint8_t pc_column; /* One that DWARF leaves unused, if it has none for the PC. */
	uint8_t sp_column, fp_column;
	uint8_t link_column;		 /* PU_NO_COLUMN if a call pushes its return address. */
	uint64_t callee_saved;		 /* One bit per column that a call leaves alone. */
	const char *const *column_names; /* NULL for a column that we never know. */
	uint8_t column_count;

	/* Of two entries for one column, the later one wins if the mask has its bit. */
	const struct pu_perf_register *perf_registers;
	uint8_t perf_register_count;
	uint64_t record_mask; /* The sample_regs_user to ask a kernel of this architecture for. */
	uint64_t optional_record_mask; /* More that is worth having, but that it may refuse. */
	uint64_t refused_mask; /* Bits that no recording with this name can have, but others' do. */

	/* The bits of a return address that can be address. See pu_arch_return_address_mask(). */
	uint64_t code_address_mask;
	uint8_t min_address_bits; /* 0 unless a signature fills what a kernel leaves free. */

	/* In frame-pointer code, from the frame pointer to the CFA and to the two saved words. */
	int8_t fp_to_cfa, fp_to_saved_fp, fp_to_return_address;

	enum pu_cfi_trust cfi_trust;

	/* Trampolines that may have no unwind table, or one that does not tell the truth. */
	const struct pu_signal_frame *signal_frames;
	uint8_t signal_frame_count;
	struct pu_signal_module signal_module;

	const struct pu_decoder_ops *decoder;
};

extern const struct pu_arch pu_arch_x86_64, pu_arch_i386, pu_arch_aarch64, pu_arch_arm,
	pu_arch_riscv64;

/* These return NULL for an architecture that we cannot unwind. */
const struct pu_arch *pu_arch_by_name(const char *name);
const struct pu_arch *pu_arch_by_elf(unsigned elf_machine, unsigned word_size);
const struct pu_arch *pu_arch_host();

/* What a task runs as, given its sample's PERF_SAMPLE_REGS_ABI. `recorded` may be NULL. */
const struct pu_arch *pu_arch_of_task(const struct pu_arch *recorded, uint64_t abi);

/*
 * What clears a return address of its signature and of the Thumb bit, in a process that has no code
 * above `last_code_address`. No recording tells how wide its kernel's addresses were, but a bit
 * that no code has is never part of a return address.
 */
uint64_t pu_arch_return_address_mask(const struct pu_arch *arch, uint64_t last_code_address);

/* Where each column is among the registers of a sample with a given mask. */
struct pu_register_map {
	const struct pu_arch *arch;
	uint64_t perf_mask;
	uint64_t known;		       /* One bit per column that the mask has. */
	uint8_t index[PU_MAX_COLUMNS]; /* Meaningful where `known`. */
};

void pu_register_map_init(struct pu_register_map *map, const struct pu_arch *arch,
			  uint64_t perf_mask);
