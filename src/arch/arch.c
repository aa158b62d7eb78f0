#include "arch/arch.h"

#include "base/compiler.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/utsname.h>

static const struct pu_arch *const architectures[] = {
	&pu_arch_x86_64, &pu_arch_i386, &pu_arch_aarch64, &pu_arch_arm, &pu_arch_riscv64,
};

const struct pu_arch *pu_arch_by_name(const char *name)
{
	for (size_t i = 0; i < PU_COUNT(architectures); i++)
		for (const char *const *alias = architectures[i]->aliases; *alias; alias++)
			if (strcmp(*alias, name) == 0)
				return architectures[i];
	return nullptr;
}

const struct pu_arch *pu_arch_by_elf(unsigned elf_machine, unsigned word_size)
{
	for (size_t i = 0; i < PU_COUNT(architectures); i++)
		if (architectures[i]->elf_machine == elf_machine &&
		    architectures[i]->word_size == word_size)
			return architectures[i];
	return nullptr;
}

const struct pu_arch *pu_arch_host()
{
	struct utsname host;

	return uname(&host) == 0 ? pu_arch_by_name(host.machine) : nullptr;
}

const struct pu_arch *pu_arch_of_task(const struct pu_arch *recorded, uint64_t abi)
{
	if (!recorded)
		return nullptr;
	if (abi & PERF_SAMPLE_REGS_ABI_32)
		return recorded->word_size == 4 ? recorded : recorded->narrow;
	return recorded->word_size == 8 ? recorded : recorded->wide;
}

uint64_t pu_arch_return_address_mask(const struct pu_arch *arch, uint64_t last_code_address)
{
	if (!arch->min_address_bits)
		return arch->code_address_mask;

	uint64_t mask = PU_BIT(arch->min_address_bits) - 1;

	while (mask < last_code_address)
		mask = mask << 1 | 1;
	return mask & arch->code_address_mask;
}

void pu_register_map_init(struct pu_register_map *map, const struct pu_arch *arch,
			  uint64_t perf_mask)
{
	*map = (struct pu_register_map){ .arch = arch, .perf_mask = perf_mask };
	for (size_t i = 0; i < arch->perf_register_count; i++) {
		const struct pu_perf_register *reg = &arch->perf_registers[i];

		if (!(perf_mask & PU_BIT(reg->bit)))
			continue;
		map->known |= PU_BIT(reg->column);
		map->index[reg->column] = pu_popcount(perf_mask & (PU_BIT(reg->bit) - 1));
	}
}
