/* The code around a place, from an ELF file or a jitdump: its bytes, functions and instructions. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "guess/guess.h"
#include "guess/state.h"

/* An instruction that has been decoded, with room for the explorer's notes. */
struct pu_decoded {
	uint64_t exploration; /* The last one that came here, with these two values. */
	struct pu_value sp, fp;
	struct pu_instruction instruction; /* Cut short after its effects. */
};

/* Neighbouring places lead through the same instructions, so each is decoded once. */
struct pu_disassembler {
	struct pu_context *context;
	const struct pu_decoder_ops *ops; /* Those of `decoder`, which is opened on demand. */
	void *decoder;
	struct pu_map decoded; /* From the code's owner and an address. */
	struct pu_arena arena;
};

void pu_disassembler_destroy(struct pu_disassembler *disassembler);

/* Bounds its memory. Instructions last until this is called. */
void pu_disassembler_trim(struct pu_disassembler *disassembler);

/* Addresses are those of the ELF file, or for JIT code those at run time. */
struct pu_code {
	struct pu_disassembler *disassembler; /* NULL will do if only bytes are read. */
	const struct pu_arch *arch;
	struct pu_binary *binary;
	struct pu_elf *elf;	       /* NULL unless the code is a file's. */
	const struct pu_jit_code *jit; /* NULL unless a runtime has described it. */
	const uint8_t *jit_bytes;      /* NULL unless they are known. */
	uint64_t resume;	       /* Where the thread goes on. Bit 0 may mean Thumb. */
	bool is_call;
};

struct pu_routine {
	uint64_t start, end;
	const char *name;
	bool is_thumb;
};

/* Returns whether the code's bytes are at hand. */
bool pu_code_init(struct pu_code *code, struct pu_disassembler *disassembler,
		  const struct pu_stance *stance);

/* An address without its Thumb bit. */
static inline uint64_t pu_code_plain(const struct pu_code *code, uint64_t address)
{
	return address & ~(uint64_t)code->arch->decoder->has_thumb;
}

/* An address within the instruction at which the thread stands. */
static inline uint64_t pu_code_place(const struct pu_code *code)
{
	return pu_code_plain(code, code->resume) - code->is_call;
}

/* Returns how many bytes there were. */
size_t pu_code_read(const struct pu_code *code, uint64_t address, void *buffer, size_t size);

/* Reads what precedes an address into what precedes `end`. */
size_t pu_code_read_before(const struct pu_code *code, uint64_t address, uint8_t *end, size_t size);

bool pu_code_function(const struct pu_code *code, uint64_t address, struct pu_routine *function);

/*
 * Where nothing says which instruction set is in use, try one and then the other:
 *
 *	for (unsigned sets = pu_code_instruction_sets(code); pu_code_next_set(code, &sets);)
 */
unsigned pu_code_instruction_sets(const struct pu_code *code);
bool pu_code_next_set(struct pu_code *code, unsigned *sets);

/* Each returns NULL if there is no such instruction. */
struct pu_decoded *pu_code_decode(const struct pu_code *code, uint64_t address);
const struct pu_instruction *pu_code_instruction(const struct pu_code *code, uint64_t address);

/* The call that ends where the thread resumes. Bytes that read as a direct one are taken as one. */
const struct pu_instruction *pu_code_call_before(const struct pu_code *code);

/* Whether the next instruction can run after this one. */
static inline bool pu_falls_through(const struct pu_instruction *instruction)
{
	return instruction->flow <= PU_FLOW_CALL || instruction->is_conditional;
}

static inline bool pu_is_computed_jump(const struct pu_instruction *instruction)
{
	return instruction->flow == PU_FLOW_JUMP && !instruction->has_target;
}

/* Whether some bytes begin with one of a list of patterns, which may be NULL. */
bool pu_patterns_match(const struct pu_code_pattern *patterns, const uint8_t *bytes, size_t size);
