/*
 * Linkers agree neither on the size of a stub nor on their order. So each stub is decoded to learn
 * its GOT slot, and takes the name from the relocation that fills that slot.
 */
#include "binary/plt.h"

#include "base/once.h"
#include "binary/elf_symbols.h"
#include "binary/plt_decode.h"

enum section { PLT, PLT_SEC, PLT_GOT, IPLT, SECTION_COUNT };

static const char *const section_names[SECTION_COUNT] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

struct relocations {
	struct pu_cursor entries;
	size_t entry_size;
	bool has_addends;
};

struct relocation {
	uint64_t slot, addend;
	uint32_t symbol, type;
};

struct pu_plt {
	struct pu_elf *elf;
	const struct pu_plt_format *format;
	const struct pu_symbol_list *functions;
	struct pu_section sections[SECTION_COUNT];
	struct pu_once read;
	struct pu_symbol_list stubs; /* One whose target is unknown is named "". */
};

/* What is needed only while the stubs are read. */
struct reading {
	struct pu_plt *plt;
	struct pu_elf_symbols imports;
	struct relocations jumps; /* .rela.plt */
	PU_ARRAY(uint64_t) slots; /* Of each stub. */
	uint64_t lowest_slot, highest_slot;
	struct pu_symbol_list targets; /* Each at the address of its slot. */
};

static struct relocations find_relocations(struct pu_elf *elf, const char *rela_name,
					   const char *rel_name)
{
	bool has_addends = pu_elf_has_section(elf, rela_name);

	return (struct relocations){ pu_elf_section_cursor(elf, has_addends ? rela_name : rel_name),
				     elf->word_size * (has_addends ? 3 : 2), has_addends };
}

static bool next_relocation(const struct pu_elf *elf, struct relocations *table,
			    struct relocation *relocation)
{
	uint64_t info;

	relocation->slot = pu_cursor_uint(&table->entries, elf->word_size);
	info = pu_cursor_uint(&table->entries, elf->word_size);
	relocation->addend =
		table->has_addends ? pu_cursor_uint(&table->entries, elf->word_size) : 0;
	relocation->symbol = elf->word_size == 8 ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
	relocation->type = elf->word_size == 8 ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info);
	return !table->entries.failed;
}

static uint64_t slot_of(const struct reading *reading, const struct pu_plt_target *target)
{
	struct relocations jumps = reading->jumps;

	if (target->kind == PU_PLT_SLOT)
		return target->value;
	pu_cursor_take_array(&jumps.entries, target->value,
			     target->kind == PU_PLT_RELOCATION_INDEX ? jumps.entry_size : 1);
	return pu_cursor_uint(&jumps.entries, reading->plt->elf->word_size);
}

static bool add_stub(struct reading *reading, const struct pu_plt_site *site, uint64_t slot)
{
	struct pu_plt *plt = reading->plt;
	struct pu_listed_symbol stub = { .vaddr = site->vaddr,
					 .name = "",
					 .size = PU_MIN(site->code.left, plt->format->max_size) };

	reading->lowest_slot = PU_MIN(reading->lowest_slot, slot);
	reading->highest_slot = PU_MAX(reading->highest_slot, slot);
	return pu_array_push(&plt->stubs.symbols, stub) && pu_array_push(&reading->slots, slot);
}

static bool find_stubs_in(struct reading *reading, enum section index)
{
	const struct pu_section *section = &reading->plt->sections[index];
	uint64_t got_vaddr = pu_elf_dynamic_value(reading->plt->elf, DT_PLTGOT);
	struct pu_section got;
	const struct pu_plt_format *format = reading->plt->format;
	/* Instructions are little-endian on all of these machines, whatever the data is. */
	struct pu_plt_site site = {
		.code = pu_cursor_over(section->bytes, section->size, PU_HOST_IS_BIG_ENDIAN),
		.vaddr = section->vaddr,
		.base_of_earlier_slots = got_vaddr,
		.base_of_later_slots = got_vaddr,
	};

	/* Other linkers count back to .got from .got.plt, but mold counts from its start. */
	if (index == PLT_GOT && pu_elf_section(reading->plt->elf, ".got", &got))
		site.base_of_later_slots = got.vaddr;
	while (site.code.left) {
		struct pu_plt_target target = { .kind = PU_PLT_SLOT };
		size_t step = format->alignment;

		if (format->decode(site, &target)) {
			if (!add_stub(reading, &site, slot_of(reading, &target)))
				return false;
			step *= (target.length + step - 1) / step;
		}
		pu_cursor_take(&site.code, step);
		site.vaddr += step;
	}
	return true;
}

/* An ifunc's symbol is at its resolver, whose address is the addend or else the slot's content. */
static const char *ifunc_name(const struct pu_plt *plt, const struct relocation *relocation)
{
	uint64_t resolver = relocation->addend;
	struct pu_listed_symbol ifunc;

	if (!resolver) {
		uint8_t word[8];
		size_t size = pu_elf_read(plt->elf, relocation->slot, word, plt->elf->word_size);
		struct pu_cursor content = pu_cursor_over(word, size, plt->elf->swap);

		resolver = pu_cursor_uint(&content, plt->elf->word_size);
	}
	if (!pu_symbol_list_find(plt->functions, resolver, &ifunc))
		return nullptr;
	return ifunc.traits & PU_SYMBOL_IFUNC ? ifunc.name : nullptr;
}

static bool add_targets(struct reading *reading, struct relocations table)
{
	const struct pu_plt *plt = reading->plt;
	struct relocation relocation;

	while (next_relocation(plt->elf, &table, &relocation)) {
		struct pu_listed_symbol target = { .vaddr = relocation.slot, .size = 1 };

		if (target.vaddr < reading->lowest_slot || target.vaddr > reading->highest_slot)
			continue;
		target.name = relocation.type == plt->format->irelative ?
				      ifunc_name(plt, &relocation) :
				      pu_elf_symbol_name(&reading->imports, relocation.symbol);
		if (target.name && !pu_array_push(&reading->targets.symbols, target))
			return false;
	}
	return true;
}

/* Less the relative ones, which come first, name nothing and can number millions. */
static struct relocations other_relocations(struct pu_elf *elf)
{
	struct relocations table = find_relocations(elf, ".rela.dyn", ".rel.dyn");
	uint64_t relative =
		pu_elf_dynamic_value(elf, table.has_addends ? DT_RELACOUNT : DT_RELCOUNT);

	pu_cursor_take_array(&table.entries, relative, table.entry_size);
	return table;
}

static bool list_stubs(struct reading *reading)
{
	struct pu_plt *plt = reading->plt;
	struct pu_listed_symbol target;

	for (size_t i = 0; i < SECTION_COUNT; i++)
		if (!find_stubs_in(reading, i))
			return false;
	if (!add_targets(reading, reading->jumps) ||
	    !add_targets(reading, other_relocations(plt->elf)) ||
	    !add_targets(reading, find_relocations(plt->elf, ".rela.iplt", ".rel.iplt")) ||
	    !pu_symbol_list_finish(&reading->targets))
		return false;
	for (size_t i = 0; i < reading->slots.count; i++)
		if (pu_symbol_list_find(&reading->targets, reading->slots.items[i], &target))
			plt->stubs.symbols.items[i].name = target.name;
	return pu_symbol_list_finish(&plt->stubs);
}

static void read_stubs(struct pu_plt *plt)
{
	struct reading reading = {
		.plt = plt,
		.imports = pu_elf_dynamic_symbols(plt->elf),
		.jumps = find_relocations(plt->elf, ".rela.plt", ".rel.plt"),
		.lowest_slot = UINT64_MAX,
	};

	if (!list_stubs(&reading))
		pu_out_of_memory(plt->elf->context);
	pu_array_free(&reading.slots);
	pu_symbol_list_free(&reading.targets);
}

struct pu_plt *pu_plt_new(struct pu_elf *elf, const struct pu_symbol_list *functions)
{
	struct pu_plt *plt = calloc(1, sizeof(*plt));

	if (!plt)
		return nullptr;
	plt->elf = elf;
	plt->format = pu_plt_format_of(elf->machine);
	plt->functions = functions;
	for (size_t i = 0; plt->format && i < SECTION_COUNT; i++)
		pu_elf_section(elf, section_names[i], &plt->sections[i]);
	return plt;
}

void pu_plt_free(struct pu_plt *plt)
{
	if (plt)
		pu_symbol_list_free(&plt->stubs);
	free(plt);
}

static bool is_in_sections(const struct pu_plt *plt, uint64_t vaddr)
{
	for (size_t i = 0; i < SECTION_COUNT; i++)
		if (vaddr - plt->sections[i].vaddr < plt->sections[i].size)
			return true;
	return false;
}

bool pu_plt_find(struct pu_plt *plt, uint64_t vaddr, struct pu_listed_symbol *stub)
{
	if (!is_in_sections(plt, vaddr))
		return false;
	if (pu_once_begin(&plt->read)) {
		read_stubs(plt);
		pu_once_end(&plt->read);
	}
	return pu_symbol_list_find(&plt->stubs, vaddr, stub) && stub->name[0];
}
