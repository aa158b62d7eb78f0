#include "contender.h"

#include <string.h>

bool sample_register(const struct sample *sample, unsigned column, uint64_t *value)
{
	if (column >= PU_MAX_COLUMNS || !(sample->map.known & PU_BIT(column)))
		return false;
	*value = sample->snapshot.registers[sample->map.index[column]];
	return true;
}

static bool read_file(const struct mapping *mapping, uint64_t address, uint64_t *word)
{
	*word = 0; /* A table may end within the word. */
	return mapping->elf &&
	       pu_elf_read(mapping->elf, address - mapping->bias, word, sizeof(*word));
}

bool sample_word(const struct sample *sample, uint64_t address, uint64_t *word)
{
	const struct pu_snapshot *snapshot = &sample->snapshot;
	const struct process *process = sample->process;
	uint64_t offset =
		address - snapshot->registers[sample->map.index[sample->map.arch->sp_column]];

	if (offset < snapshot->stack_size && snapshot->stack_size - offset >= sizeof(*word)) {
		memcpy(word, (const char *)snapshot->stack + offset, sizeof(*word));
		return true;
	}
	/* Tables lie beside the code, in segments that a recording does not list. */
	for (size_t i = process->mappings.count; i--;)
		if (read_file(&process->mappings.items[i], address, word))
			return true;
	return false;
}
