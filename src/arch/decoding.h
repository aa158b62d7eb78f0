/* What the decoders share: ways to describe an instruction, and the use of Capstone. */
#pragma once

#include "arch/arch.h"

#include <capstone/capstone.h>

/* Starts an instruction that does nothing. */
void pu_instruction_init(struct pu_instruction *instruction, unsigned size);

/* These ignore a column of PU_NO_COLUMN, which is a register that we do not follow. */
void pu_instruction_clobber(struct pu_instruction *instruction, unsigned column);
void pu_instruction_set(struct pu_instruction *instruction, unsigned column, unsigned base,
			int64_t offset);
void pu_instruction_load(struct pu_instruction *instruction, unsigned column, unsigned base,
			 int32_t offset);

/* column = base & mask */
void pu_instruction_mask(struct pu_instruction *instruction, unsigned column, unsigned base,
			 int64_t mask);

/* column = left + right, or left - right. The kind is PU_EFFECT_ADD or PU_EFFECT_SUBTRACT. */
void pu_instruction_combine(struct pu_instruction *instruction, enum pu_effect_kind kind,
			    unsigned column, unsigned left, unsigned right);

void pu_instruction_store(struct pu_instruction *instruction, unsigned column, unsigned base,
			  int32_t offset);

/* A call or a jump to a known address. */
void pu_instruction_go_to(struct pu_instruction *instruction, enum pu_flow flow, uint64_t target);

/* A struct pu_decoder_ops's decoder, for one of Capstone's architectures. */
struct pu_capstone {
	csh handle;
	cs_insn *insn;
};

/* Returns NULL if memory has run out. */
struct pu_capstone *pu_capstone_open(cs_arch arch, cs_mode mode);
void pu_capstone_close(void *decoder);

/* NULL for bytes that Capstone does not know. The result lasts until the next call. */
const cs_insn *pu_capstone_decode(struct pu_capstone *capstone, const uint8_t *code, size_t size,
				  uint64_t address);
