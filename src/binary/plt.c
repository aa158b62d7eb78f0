/*
 * Linkers agree neither on the size of a stub nor on their order. So each stub is decoded to learn
 * its GOT slot, and takes the name from the relocation that fills that slot.
 */
#include "binary/plt.h"

#include "base/map.h"
#include "binary/elf_symbols.h"
#include "binary/plt_decode.h"

struct relocations {
	struct pu_cursor entries;
	size_t entry_size;
	bool has_addends;
};

struct relocation {
	uint64_t slot, addend;
	uint32_t symbol, type;
};

struct plt {
	struct pu_elf *elf;
	const struct pu_plt_format *format;
	const struct pu_symbol_list *functions;
	struct pu_elf_symbols imports;
	struct relocations jumps; /* .rela.plt */
	uint64_t got_vaddr;
	struct pu_symbol_list *stubs;
	PU_ARRAY(uint64_t) slots; /* Of each stub. */
	struct pu_map names;	  /* By slot. */
};

/* What a slot is called until its relocation is found. */
static const char unnamed[] = "";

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

static uint64_t slot_of(const struct plt *plt, const struct pu_plt_target *target)
{
	struct relocations jumps = plt->jumps;

	if (target->kind == PU_PLT_SLOT)
		return target->value;
	pu_cursor_take_array(&jumps.entries, target->value,
			     target->kind == PU_PLT_RELOCATION_INDEX ? jumps.entry_size : 1);
	return pu_cursor_uint(&jumps.entries, plt->elf->word_size);
}

static bool add_stub(struct plt *plt, const struct pu_plt_site *site, uint64_t slot)
{
	struct pu_listed_symbol stub = { .vaddr = site->vaddr,
					 .size = PU_MIN(site->code.left, plt->format->max_size) };

	return pu_array_push(&plt->stubs->symbols, stub) && pu_array_push(&plt->slots, slot) &&
	       pu_map_put_pointer(&plt->names, slot, 0, unnamed);
}

static bool find_stubs_in(struct plt *plt, const char *section_name)
{
	size_t alignment = plt->format->alignment;
	struct pu_section section;
	struct pu_plt_site site;

	if (!pu_elf_section(plt->elf, section_name, &section))
		return true;
	/* Instructions are little-endian on all of these machines, whatever the data is. */
	site = (struct pu_plt_site){
		.code = pu_cursor_over(section.bytes, section.size, PU_HOST_IS_BIG_ENDIAN),
		.vaddr = section.vaddr,
		.got_vaddr = plt->got_vaddr,
	};
	while (site.code.left) {
		struct pu_plt_target target = { .kind = PU_PLT_SLOT };
		size_t step = alignment;

		if (plt->format->decode(site, &target)) {
			if (!add_stub(plt, &site, slot_of(plt, &target)))
				return false;
			step = (target.length + alignment - 1) / alignment * alignment;
		}
		pu_cursor_take(&site.code, step);
		site.vaddr += step;
	}
	return true;
}

/* An ifunc's symbol is at its resolver, whose address is the addend or else the slot's content. */
static const char *ifunc_name(const struct plt *plt, const struct relocation *relocation)
{
	const struct pu_listed_symbol *ifunc;
	uint64_t resolver = relocation->addend;

	if (!resolver) {
		uint8_t word[8];
		size_t size = pu_elf_read(plt->elf, relocation->slot, word, plt->elf->word_size);
		struct pu_cursor content = pu_cursor_over(word, size, plt->elf->swap);

		resolver = pu_cursor_uint(&content, plt->elf->word_size);
	}
	ifunc = pu_symbol_list_find(plt->functions, resolver);
	return ifunc ? ifunc->name : NULL;
}

static bool name_slots(struct plt *plt, struct relocations table)
{
	struct relocation relocation;

	while (next_relocation(plt->elf, &table, &relocation)) {
		const char *name;

		if (!pu_map_get(&plt->names, relocation.slot, 0))
			continue;
		name = relocation.type == plt->format->irelative ?
			       ifunc_name(plt, &relocation) :
			       pu_elf_symbol_name(&plt->imports, relocation.symbol);
		if (name && !pu_map_put_pointer(&plt->names, relocation.slot, 0, name))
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

static bool find_stubs(struct plt *plt)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

	for (size_t i = 0; i < PU_COUNT(sections); i++)
		if (!find_stubs_in(plt, sections[i]))
			return false;
	return true;
}

static bool name_stubs(struct plt *plt)
{
	if (!name_slots(plt, plt->jumps) || !name_slots(plt, other_relocations(plt->elf)) ||
	    !name_slots(plt, find_relocations(plt->elf, ".rela.iplt", ".rel.iplt")))
		return false;
	for (size_t i = 0; i < plt->slots.count; i++)
		plt->stubs->symbols.items[i].name =
			pu_map_get_pointer(&plt->names, plt->slots.items[i], 0);
	return true;
}

bool pu_plt_list_stubs(struct pu_elf *elf, const struct pu_symbol_list *functions,
		       struct pu_symbol_list *stubs)
{
	struct plt plt = {
		.elf = elf,
		.format = pu_plt_format_of(elf->machine),
		.functions = functions,
		.imports = pu_elf_dynamic_symbols(elf),
		.jumps = find_relocations(elf, ".rela.plt", ".rel.plt"),
		.got_vaddr = pu_elf_dynamic_value(elf, DT_PLTGOT),
		.stubs = stubs,
	};
	bool done = !plt.format || (find_stubs(&plt) && (!plt.slots.count || name_stubs(&plt)));

	pu_array_free(&plt.slots);
	pu_map_free(&plt.names);
	return done;
}
