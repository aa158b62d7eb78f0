/*
 * .ARM.exidx is a sorted array of pairs of words: where some code starts, and how to unwind it. An
 * entry reaches to the next one. Its opcodes are in its second word if they fit, or in .ARM.extab.
 */
#include "exidx/exidx.h"

#include "base/cursor.h"
#include "exidx/opcodes.h"

#include <elf.h>

enum { WORD = 4, ENTRY_SIZE = 2 * WORD, CANNOT_UNWIND = 1 };

/* A word with this bit holds opcodes. One without it is an offset. */
static constexpr uint32_t COMPACT = 0x80000000;

struct opcodes {
	uint8_t bytes[3 + UINT8_MAX * WORD];
	size_t count;
};

/* "prel31" is a signed offset of 31 bits from the word's own address. */
static uint32_t prel31_target(uint32_t word, uint64_t word_vaddr)
{
	return word_vaddr + pu_sign_extend(word, 31);
}

/* The number of entries that start at or before an address. */
static size_t count_entries_up_to(const struct pu_section *index, bool swap, uint64_t vaddr)
{
	size_t low = 0, high = index->size / ENTRY_SIZE;

	while (low < high) {
		size_t middle = low + (high - low) / 2, offset = middle * ENTRY_SIZE;
		uint32_t word = pu_load_u32(index->bytes + offset, swap);

		if (prel31_target(word, index->vaddr + offset) <= vaddr)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Takes a word's last `count` bytes, the most significant first. */
static void append(struct opcodes *opcodes, uint32_t word, unsigned count)
{
	while (count--)
		opcodes->bytes[opcodes->count++] = word >> 8 * count;
}

static bool read_opcodes(struct pu_cursor *entry, struct opcodes *opcodes)
{
	uint32_t word = pu_cursor_u32(entry);
	uint8_t more_words = 0;

	opcodes->count = 0;
	if (!(word & COMPACT)) {
		/* It names a personality routine. Assemblers lay out the data of any like this. */
		word = pu_cursor_u32(entry);
		more_words = word >> 24;
		append(opcodes, word, 3);
	} else if (word >> 24 == 0x80) {
		append(opcodes, word, 3);
	} else if (word >> 24 <= 0x82) {
		more_words = word >> 16;
		append(opcodes, word, 2);
	} else {
		return false;
	}
	while (more_words--)
		append(opcodes, pu_cursor_u32(entry), WORD);
	return !entry->failed;
}

/* The bytes that say how to unwind an address: a word of the index, or the rest of .ARM.extab. */
static bool find_entry(struct pu_elf *elf, uint64_t vaddr, struct pu_section *entry)
{
	struct pu_section index;

	if (elf->machine != EM_ARM || !pu_elf_segment(elf, PT_ARM_EXIDX, &index))
		return false;

	size_t count = count_entries_up_to(&index, elf->swap, vaddr);

	if (!count)
		return false;

	size_t offset = count * ENTRY_SIZE - WORD;
	uint32_t word = pu_load_u32(index.bytes + offset, elf->swap);

	*entry = (struct pu_section){ index.bytes + offset, WORD, index.vaddr + offset };
	if (word & COMPACT)
		return true;
	return word != CANNOT_UNWIND &&
	       pu_elf_rest_of_segment(elf, prel31_target(word, entry->vaddr), entry);
}

bool pu_exidx_row(struct pu_elf *elf, uint64_t vaddr, struct pu_row *row)
{
	struct pu_section entry;
	struct opcodes opcodes;

	if (!find_entry(elf, vaddr, &entry))
		return false;

	struct pu_cursor cursor = pu_cursor_over(entry.bytes, entry.size, elf->swap);

	return read_opcodes(&cursor, &opcodes) && pu_exidx_run(opcodes.bytes, opcodes.count, row);
}
