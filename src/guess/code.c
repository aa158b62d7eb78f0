#include "guess/code.h"

#include "binary/symtab.h"

#include <string.h>

enum { MAX_DECODED = 1 << 17 };
enum { PLAIN_SET = 1, THUMB_SET = 2, UNLIKELY_PLAIN_SET = 4 }; /* In the order of trying. */

static void forget_instructions(struct pu_disassembler *disassembler)
{
	pu_map_free(&disassembler->decoded);
	pu_arena_free(&disassembler->arena);
}

static void close_decoder(struct pu_disassembler *disassembler)
{
	if (disassembler->decoder)
		disassembler->ops->close(disassembler->decoder);
	disassembler->decoder = nullptr;
}

void pu_disassembler_destroy(struct pu_disassembler *disassembler)
{
	close_decoder(disassembler);
	forget_instructions(disassembler);
}

void pu_disassembler_trim(struct pu_disassembler *disassembler)
{
	if (disassembler->decoded.count > MAX_DECODED)
		forget_instructions(disassembler);
}

static void *decoder_for(struct pu_disassembler *disassembler, const struct pu_decoder_ops *ops)
{
	if (disassembler->ops != ops)
		close_decoder(disassembler);
	disassembler->ops = ops;
	if (!disassembler->decoder)
		disassembler->decoder = ops->open();
	return disassembler->decoder;
}

/* A perf map has no bytes, but CPython gives every function a copy of one trampoline. */
static const uint8_t *bytes_of_jit(const struct pu_jit_code *jit, const struct pu_decoder_ops *ops)
{
	if (jit->code || strncmp(jit->name, "py::", 4) != 0)
		return jit->code;
	for (const struct pu_code_pattern *known = ops->python_trampolines; known && known->size;
	     known++)
		if (known->size == jit->size)
			return known->bytes;
	return nullptr;
}

bool pu_code_init(struct pu_code *code, struct pu_disassembler *disassembler,
		  const struct pu_stance *stance)
{
	const struct pu_place *place = stance->place;

	*code = (struct pu_code){
		.disassembler = disassembler,
		.arch = stance->arch,
		.binary = place->binary,
		.elf = place->has_elf_vaddr ? pu_binary_elf(place->binary) : nullptr,
		.jit = place->jit_code,
		.resume = place->location.elf_vaddr + stance->is_call,
		.is_call = stance->is_call,
	};
	if (!code->arch->decoder)
		return false;
	if (code->jit)
		code->jit_bytes = bytes_of_jit(code->jit, code->arch->decoder);
	return code->elf || code->jit_bytes;
}

size_t pu_code_read(const struct pu_code *code, uint64_t address, void *buffer, size_t size)
{
	const struct pu_jit_code *jit = code->jit;

	if (code->elf)
		return pu_elf_read(code->elf, address, buffer, size);
	if (!code->jit_bytes || address - jit->start >= jit->size)
		return 0;
	size = PU_MIN(size, jit->size - (address - jit->start));
	memcpy(buffer, code->jit_bytes + (address - jit->start), size);
	return size;
}

size_t pu_code_read_before(const struct pu_code *code, uint64_t address, uint8_t *end, size_t size)
{
	size_t done = 0;

	/* In halving pieces, as the code may start anywhere within that reach. */
	for (size_t piece = size; piece && done < size;) {
		if (pu_code_read(code, address - done - piece, end - done - piece, piece) == piece)
			done += piece;
		piece = PU_MIN(piece / 2, size - done);
	}
	return done;
}

bool pu_code_function(const struct pu_code *code, uint64_t address, struct pu_routine *function)
{
	const struct pu_jit_code *jit = code->jit;
	struct pu_symbol symbol;

	if (jit && address - jit->start < jit->size)
		symbol = (struct pu_symbol){ .vaddr = jit->start,
					     .size = jit->size,
					     .name = jit->name };
	else if (!code->elf || !pu_symtab_find(pu_binary_symtab(code->binary), address, &symbol))
		return false;
	*function = (struct pu_routine){ .start = symbol.vaddr,
					 .end = symbol.vaddr + symbol.size,
					 .name = symbol.name,
					 .is_thumb = symbol.is_thumb };
	return true;
}

/* Most A32 instructions have the condition "always" in their top four bits. NEON's have none. */
static bool looks_like_a32(const struct pu_code *code)
{
	enum { WORD = 4, WINDOW = 16 * WORD, ALWAYS = 0xe, NEON_TRANSFER = 0xf4, ENOUGH = 5 };
	uint8_t bytes[WINDOW] = {};
	uint64_t resume = pu_code_plain(code, code->resume);
	unsigned count = 0;

	pu_code_read_before(code, resume, bytes + WINDOW / 2, WINDOW / 2);
	pu_code_read(code, resume, bytes + WINDOW / 2, WINDOW / 2);
	for (size_t i = WORD - 1; i < WINDOW; i += WORD)
		count += bytes[i] >> 4 == ALWAYS || bytes[i] == NEON_TRANSFER;
	return count >= ENOUGH;
}

unsigned pu_code_instruction_sets(const struct pu_code *code)
{
	struct pu_routine function;

	if (!code->arch->decoder->has_thumb)
		return PLAIN_SET;
	if (pu_code_function(code, pu_code_place(code), &function))
		return function.is_thumb ? THUMB_SET : PLAIN_SET;
	if (code->resume & 2)
		return THUMB_SET;
	return THUMB_SET | (looks_like_a32(code) ? PLAIN_SET : UNLIKELY_PLAIN_SET);
}

bool pu_code_next_set(struct pu_code *code, unsigned *sets)
{
	if (!*sets)
		return false;
	code->resume = pu_code_plain(code, code->resume) | ((*sets & -*sets) == THUMB_SET);
	*sets &= *sets - 1;
	return true;
}

static struct pu_decoded *decode_anew(const struct pu_code *code, uint64_t owner, uint64_t address)
{
	struct pu_disassembler *disassembler = code->disassembler;
	const struct pu_decoder_ops *ops = code->arch->decoder;
	void *decoder = decoder_for(disassembler, ops);
	uint8_t bytes[PU_MAX_INSTRUCTION_SIZE];
	size_t size = pu_code_read(code, pu_code_plain(code, address), bytes, sizeof(bytes));
	struct pu_decoded decoded = {}, *kept;

	if (!decoder)
		return pu_out_of_memory(disassembler->context);
	if (!size || !ops->decode(decoder, bytes, size, address, &decoded.instruction))
		return nullptr;
	kept = pu_arena_copy(&disassembler->arena, &decoded,
			     offsetof(struct pu_decoded, instruction.effects) +
				     decoded.instruction.effect_count * sizeof(struct pu_effect));
	if (!kept || !pu_map_put_pointer(&disassembler->decoded, owner, address, kept))
		return pu_out_of_memory(disassembler->context);
	return kept;
}

struct pu_decoded *pu_code_decode(const struct pu_code *code, uint64_t address)
{
	uint64_t owner = code->elf ? (uintptr_t)code->binary : (uintptr_t)code->jit;
	struct pu_decoded *known = pu_map_get_pointer(&code->disassembler->decoded, owner, address);

	return known ? known : decode_anew(code, owner, address);
}

const struct pu_instruction *pu_code_instruction(const struct pu_code *code, uint64_t address)
{
	const struct pu_decoded *decoded = pu_code_decode(code, address);

	return decoded ? &decoded->instruction : nullptr;
}

const struct pu_instruction *pu_code_call_before(const struct pu_code *code)
{
	const struct pu_instruction *computed = nullptr;
	uint8_t byte;

	for (unsigned sizes = code->arch->decoder->call_sizes; sizes; sizes &= sizes - 1) {
		unsigned size = pu_lowest_bit(sizes);
		const struct pu_instruction *call = pu_code_instruction(code, code->resume - size);

		if (!call || call->flow != PU_FLOW_CALL || call->size != size)
			continue;
		if (!call->has_target)
			computed = call;
		else if (!code->elf || pu_code_read(code, call->target, &byte, 1))
			return call;
	}
	return computed;
}

bool pu_patterns_match(const struct pu_code_pattern *patterns, const uint8_t *bytes, size_t size)
{
	for (; patterns && patterns->size; patterns++)
		if (size >= patterns->size && bytes[0] == patterns->bytes[0] &&
		    memcmp(bytes, patterns->bytes, patterns->size) == 0)
			return true;
	return false;
}
