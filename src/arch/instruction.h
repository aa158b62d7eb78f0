/*
 * A machine instruction, reduced to what moves the stack, saves a register or transfers control.
 * Each architecture decodes into this form, so one analysis serves all code that has no tables.
 *
 * Only whole words matter. A narrower load is a clobber, and a narrower store need not be listed.
 * Effects may use the architecture's pc_column as a temporary, as in a push from memory.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum pu_flow : uint8_t {
	PU_FLOW_NEXT,
	PU_FLOW_CALL,	/* Comes back to the next instruction. Its effects are not listed. */
	PU_FLOW_JUMP,	/* To `target`, or to a computed address. */
	PU_FLOW_RETURN, /* To the value that its effects leave in the architecture's pc_column. */
	PU_FLOW_TRAP,	/* Nothing follows. */
};

/* PU_NO_COLUMN is zero as the base of a SET, and an unknown value as the column of a STORE. */
enum pu_effect_kind : uint8_t {
	PU_EFFECT_SET,	    /* column = base + offset */
	PU_EFFECT_LOAD,	    /* column = the word at base + offset */
	PU_EFFECT_STORE,    /* the word at base + offset = column */
	PU_EFFECT_ADD,	    /* column += base */
	PU_EFFECT_SUBTRACT, /* column -= base */
	PU_EFFECT_ALIGN,    /* column = base & offset, which is minus a power of two */
};

struct pu_effect {
	enum pu_effect_kind kind;
	uint8_t column, base;
	int32_t offset;
};

enum { PU_MAX_EFFECTS = 18, PU_MAX_INSTRUCTION_SIZE = 16 };

struct pu_instruction {
	uint8_t size;
	enum pu_flow flow;
	bool is_conditional; /* It may also do nothing, and go on to the next one. */
	bool has_target;
	bool is_tail_call; /* A computed jump of a form that no `switch` takes, as in a PLT stub. */
	bool is_padding;   /* A no-op of a kind that fills the gaps between functions. */
	bool is_pair;	   /* Two of equal size, given as one. A thread can stand between them. */
	bool drops_arguments; /* A return that pops more than its effects say. */
	uint8_t effect_count;
	uint64_t target;
	uint64_t clobbered; /* Columns that then get a value which the effects do not describe. */
	struct pu_effect effects[PU_MAX_EFFECTS]; /* In order. Last, so that it can be cut short. */
};

/* Code that is known by its bytes. A list of them ends with one of size 0. */
struct pu_code_pattern {
	uint8_t size;
	uint8_t bytes[23];
};

#define PU_CODE_PATTERN(string) \
	{ \
		sizeof(string) - 1, \
		{ \
			string \
		} \
	}
#define PU_CODE_PATTERNS(...) \
	(const struct pu_code_pattern[]) \
	{ \
		__VA_ARGS__, \
		{ \
		} \
	}

/*
 * One thread at a time may use a decoder. On arm, bit 0 of an address or a target means Thumb.
 * What an instruction decodes to must not depend on what was decoded before it.
 */
struct pu_decoder_ops {
	void *(*open)(); /* NULL if memory has run out. */
	void (*close)(void *decoder);
	/* Fills in all of `instruction`. `code` goes on for PU_MAX_INSTRUCTION_SIZE if it can. */
	bool (*decode)(void *decoder, const uint8_t *code, size_t size, uint64_t address,
		       struct pu_instruction *instruction);
	uint16_t call_sizes; /* Bit n is set if a call can take n bytes. */
	uint8_t alignment;   /* Of instructions. Needed only where there is a link register. */
	bool has_thumb;
	bool has_literal_pools; /* Constants lie among the instructions. */

	/* Any of these may be left out. */
	struct pu_code_pattern system_call;
	const struct pu_code_pattern *context_exits; /* Where makecontext's function returns to. */
	const struct pu_code_pattern *python_trampolines; /* CPython's, for its perf map. */
	const struct pu_code_pattern *thread_exits; /* And a thread's, in a clone() with no CFI. */
	const struct pu_code_pattern *frame_prologues; /* How frame-pointer functions begin. */
};
