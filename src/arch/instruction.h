/*
 * A machine instruction, reduced to what moves the stack, saves a register or transfers control.
 * Each architecture decodes into this form, so one analysis serves all code that has no tables.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum pu_flow {
	PU_FLOW_NEXT,
	PU_FLOW_CALL,	/* Comes back to the next instruction. Its effects are not listed. */
	PU_FLOW_JUMP,	/* To `target`, or to a computed address. */
	PU_FLOW_RETURN, /* To the value that its effects leave in the architecture's pc_column. */
	PU_FLOW_TRAP,	/* Nothing follows. */
};

enum pu_effect_kind {
	PU_EFFECT_SET,	 /* column = base + offset */
	PU_EFFECT_LOAD,	 /* column = the word at base + offset */
	PU_EFFECT_STORE, /* the word at base + offset = column */
};

struct pu_effect {
	uint8_t kind; /* An enum pu_effect_kind. */
	uint8_t column, base;
	int32_t offset;
};

enum { PU_MAX_EFFECTS = 18, PU_MAX_INSTRUCTION_SIZE = 16 };

struct pu_instruction {
	uint8_t size;
	uint8_t flow;	     /* An enum pu_flow. */
	bool is_conditional; /* It may also do nothing, and go on to the next one. */
	bool has_target;
	uint64_t target;
	struct pu_effect effects[PU_MAX_EFFECTS]; /* They happen in order. */
	uint8_t effect_count;
	uint64_t clobbered; /* Columns that then get a value which the effects do not describe. */
};

/* One thread at a time may use a decoder. On arm, bit 0 of an address or a target means Thumb. */
struct pu_decoder_ops {
	void *(*open)(void); /* NULL if memory has run out. */
	void (*close)(void *decoder);
	bool (*decode)(void *decoder, const uint8_t *code, size_t size, uint64_t address,
		       struct pu_instruction *instruction);
	uint16_t call_sizes; /* Bit n is set if a call can take n bytes. */
};
