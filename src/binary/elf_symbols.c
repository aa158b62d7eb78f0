#include "binary/elf_symbols.h"

#include <gelf.h>
#include <sys/mman.h>

/* Where the code of a section lies. Empty for a section of data. */
struct code_range {
	uint64_t vaddr, size;
};

struct code_sections {
	struct code_range *ranges; /* By section index. */
	size_t count;
};

uint64_t pu_elf_dynamic_value(struct pu_elf *elf, uint64_t tag)
{
	struct pu_section dynamic;
	struct pu_cursor cursor;

	if (!pu_elf_segment(elf, PT_DYNAMIC, &dynamic))
		return 0;
	cursor = pu_elf_cursor(elf, dynamic);
	for (;;) {
		uint64_t found = pu_cursor_uint(&cursor, elf->word_size);
		uint64_t value = pu_cursor_uint(&cursor, elf->word_size);

		if (found == DT_NULL)
			return 0;
		if (found == tag)
			return value;
	}
}

static size_t entry_size(const struct pu_elf *elf)
{
	return elf->word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static void fit_table(struct pu_elf_symbols *table, uint64_t count)
{
	while (table->names.size && table->names.bytes[table->names.size - 1])
		table->names.size--;
	table->count = PU_MIN(count, table->entries.size / entry_size(table->elf));
}

static struct pu_elf_symbols table_in_sections(struct pu_elf *elf, const char *entries,
					       const char *names)
{
	struct pu_elf_symbols table = { .elf = elf };

	if (pu_elf_section(elf, entries, &table.entries) &&
	    pu_elf_section(elf, names, &table.names))
		fit_table(&table, UINT64_MAX);
	return table;
}

struct pu_elf_symbols pu_elf_static_symbols(struct pu_elf *elf)
{
	return table_in_sections(elf, ".symtab", ".strtab");
}

static bool dynamic_table(struct pu_elf *elf, uint64_t tag, struct pu_section *section)
{
	uint64_t vaddr = pu_elf_dynamic_value(elf, tag);

	return vaddr && pu_elf_rest_of_segment(elf, vaddr, section);
}

/* The symbols end with the chain that starts last. The low bit marks a chain's last hash. */
static uint64_t count_in_gnu_hash(struct pu_cursor cursor, unsigned word_size)
{
	uint32_t bucket_count = pu_cursor_u32(&cursor);
	uint32_t first_hashed = pu_cursor_u32(&cursor);
	uint32_t bloom_words = pu_cursor_u32(&cursor);
	uint64_t last = 0;

	pu_cursor_u32(&cursor); /* The Bloom filter's shift. */
	pu_cursor_take_array(&cursor, bloom_words, word_size);
	for (uint32_t i = 0; i < bucket_count && !cursor.failed; i++) {
		uint32_t chain_start = pu_cursor_u32(&cursor);

		last = PU_MAX(last, chain_start);
	}
	if (last < first_hashed)
		return first_hashed;
	pu_cursor_take_array(&cursor, last - first_hashed, sizeof(uint32_t));
	while (!(pu_cursor_u32(&cursor) & 1) && !cursor.failed)
		last++;
	return cursor.failed ? 0 : last + 1;
}

/* No tag gives the number of dynamic symbols, but either hash table implies it. */
static uint64_t count_dynamic_symbols(struct pu_elf *elf)
{
	struct pu_section hash;
	struct pu_cursor cursor;

	if (dynamic_table(elf, DT_GNU_HASH, &hash))
		return count_in_gnu_hash(pu_elf_cursor(elf, hash), elf->word_size);
	if (!dynamic_table(elf, DT_HASH, &hash))
		return 0;
	cursor = pu_elf_cursor(elf, hash);
	pu_cursor_u32(&cursor); /* The number of buckets. */
	return pu_cursor_u32(&cursor);
}

struct pu_elf_symbols pu_elf_dynamic_symbols(struct pu_elf *elf)
{
	struct pu_elf_symbols table = table_in_sections(elf, ".dynsym", ".dynstr");

	if (!table.count && dynamic_table(elf, DT_SYMTAB, &table.entries) &&
	    dynamic_table(elf, DT_STRTAB, &table.names)) {
		uint64_t names_size = pu_elf_dynamic_value(elf, DT_STRSZ);

		table.names.size = PU_MIN(table.names.size, names_size);
		fit_table(&table, count_dynamic_symbols(elf));
	}
	if (!pu_elf_section(elf, ".gnu.version", &table.versions) &&
	    !dynamic_table(elf, DT_VERSYM, &table.versions))
		table.versions.size = 0;
	return table;
}

/* gelf_getsym() would need the file's lock and a section header, and is several times slower. */
static PU_ALWAYS_INLINE GElf_Sym read_symbol(const struct pu_elf_symbols *table, size_t index)
{
	size_t size = entry_size(table->elf);
	struct pu_cursor cursor =
		pu_cursor_over(table->entries.bytes + index * size, size, table->elf->swap);
	GElf_Sym symbol = {};

	if (!table->entries.bytes)
		unreachable(); /* An empty table has no index. */
	symbol.st_name = pu_cursor_u32(&cursor);
	if (size == sizeof(Elf32_Sym)) {
		symbol.st_value = pu_cursor_u32(&cursor);
		symbol.st_size = pu_cursor_u32(&cursor);
	}
	symbol.st_info = pu_cursor_u8(&cursor);
	symbol.st_other = pu_cursor_u8(&cursor);
	symbol.st_shndx = pu_cursor_u16(&cursor);
	if (size == sizeof(Elf64_Sym)) {
		symbol.st_value = pu_cursor_u64(&cursor);
		symbol.st_size = pu_cursor_u64(&cursor);
	}
	return symbol;
}

static const char *name_of(const struct pu_elf_symbols *table, const GElf_Sym *symbol)
{
	if (!symbol->st_name || symbol->st_name >= table->names.size)
		return nullptr;
	return (const char *)table->names.bytes + symbol->st_name;
}

const char *pu_elf_symbol_name(const struct pu_elf_symbols *table, uint64_t index)
{
	GElf_Sym symbol;

	if (index >= table->count)
		return nullptr;
	symbol = read_symbol(table, index);
	return name_of(table, &symbol);
}

static bool read_code_sections(struct pu_elf *elf, struct code_sections *sections)
{
	pthread_mutex_lock(&elf->lock);
	if (elf_getshdrnum(elf->handle, &sections->count))
		sections->count = 0;
	sections->count = PU_MIN(sections->count, SHN_LORESERVE);
	sections->ranges = calloc(sections->count + 1, sizeof(*sections->ranges));
	for (size_t i = 0; sections->ranges && i < sections->count; i++) {
		GElf_Shdr header;

		if (gelf_getshdr(elf_getscn(elf->handle, i), &header) &&
		    header.sh_flags & SHF_EXECINSTR)
			sections->ranges[i] = (struct code_range){ header.sh_addr, header.sh_size };
	}
	pthread_mutex_unlock(&elf->lock);
	return sections->ranges;
}

/* The bytes from a symbol to the end of its section, or 0 if that is not one of code. */
static uint64_t room_after(const struct code_sections *sections, unsigned index, uint64_t vaddr)
{
	const struct code_range *range;

	if (index >= sections->count)
		return 0;
	range = &sections->ranges[index];
	return vaddr - range->vaddr < range->size ? range->vaddr + range->size - vaddr : 0;
}

/*
 * Assembly often gives a function no type, but neither have these: the mapping symbols of Arm and
 * RISC-V, local labels, annobin's notes, and the marks that linkers put at a section's bounds.
 */
static bool is_label(const char *name)
{
	return !name[0] || name[0] == '$' || name[0] == '.' || !strncmp(name, "__start_", 8) ||
	       !strncmp(name, "__stop_", 7);
}

static bool has_hidden_version(const struct pu_elf_symbols *table, size_t index)
{
	struct pu_cursor versions = pu_elf_cursor(table->elf, table->versions);

	pu_cursor_take_array(&versions, index, sizeof(GElf_Versym));
	return pu_cursor_u16(&versions) & 0x8000;
}

static uint16_t traits_of(const GElf_Sym *symbol, unsigned machine)
{
	unsigned type = GELF_ST_TYPE(symbol->st_info), binding = GELF_ST_BIND(symbol->st_info);
	bool is_thumb = machine == EM_ARM && type != STT_NOTYPE && symbol->st_value & 1;

	return (is_thumb ? PU_SYMBOL_THUMB : 0) | (binding == STB_GLOBAL ? PU_SYMBOL_GLOBAL : 0) |
	       (type == STT_GNU_IFUNC ? PU_SYMBOL_IFUNC : 0) |
	       (binding != STB_LOCAL ? PU_SYMBOL_EXPORTED : 0) |
	       (symbol->st_size ? PU_SYMBOL_SIZED : 0);
}

static bool describe_function(const struct pu_elf_symbols *table,
			      const struct code_sections *sections, size_t index,
			      struct pu_listed_symbol *function)
{
	GElf_Sym symbol = read_symbol(table, index);
	unsigned type = GELF_ST_TYPE(symbol.st_info);
	uint64_t size = symbol.st_size;

	if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)
		return false;
	*function = (struct pu_listed_symbol){ .name = name_of(table, &symbol),
					       .traits = traits_of(&symbol, table->elf->machine) };
	if (!function->name || symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS)
		return false;
	if (has_hidden_version(table, index))
		function->traits |= PU_SYMBOL_OBSOLETE;
	function->vaddr = symbol.st_value - !!(function->traits & PU_SYMBOL_THUMB);
	if (!size || type == STT_NOTYPE) {
		uint64_t room = room_after(sections, symbol.st_shndx, function->vaddr);

		if (!room || (type == STT_NOTYPE && is_label(function->name)))
			return false;
		size = size ? size : room;
	}
	function->size = PU_MIN(size, UINT32_MAX);
	return true;
}

bool pu_elf_list_functions(const struct pu_elf_symbols *table, struct pu_symbol_list *list)
{
	struct code_sections sections;

	if (!table->count)
		return true;
	if (!pu_array_reserve(&list->symbols, table->count) ||
	    !read_code_sections(table->elf, &sections))
		return false;
	pu_advise_pages(list->symbols.items, list->symbols.capacity * sizeof(*list->symbols.items),
			MADV_HUGEPAGE);
	for (size_t i = 0; i < table->count; i++)
		list->symbols.count += describe_function(table, &sections, i,
							 &list->symbols.items[list->symbols.count]);
	free(sections.ranges);
	return true;
}
