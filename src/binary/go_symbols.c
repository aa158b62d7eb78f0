/* The layout is that of pcHeader, functab and _func in Go's runtime. */
#include "binary/go_symbols.h"

#include "base/cursor.h"

static constexpr uint32_t MAGIC_GO_1_18 = 0xfffffff0;
static constexpr uint32_t MAGIC_GO_1_20 = 0xfffffff1;

/* The header's words, after its first eight bytes. The last five are offsets of tables. */
enum { FUNCTION_COUNT, FILE_COUNT, TEXT, NAMES, UNITS, FILES, PC_DATA, FUNCTIONS, WORD_COUNT };

static struct pu_cursor skip(struct pu_cursor cursor, uint64_t offset)
{
	pu_cursor_take(&cursor, offset);
	return cursor;
}

static bool read_header(struct pu_cursor header, unsigned word_size, uint64_t words[WORD_COUNT])
{
	uint32_t magic = pu_cursor_u32(&header);

	pu_cursor_u32(&header);
	for (size_t i = 0; i < WORD_COUNT; i++)
		words[i] = pu_cursor_uint(&header, word_size);
	return !header.failed && (magic == MAGIC_GO_1_18 || magic == MAGIC_GO_1_20) && words[TEXT];
}

/* The index has each function's start and the offset of its record, and last the end of all. */
static bool list_functions(struct pu_cursor table, const uint64_t words[WORD_COUNT],
			   struct pu_symbol_list *list)
{
	const struct pu_cursor names = skip(table, words[NAMES]);
	const struct pu_cursor records = skip(table, words[FUNCTIONS]);
	struct pu_cursor index = records;
	uint32_t start = pu_cursor_u32(&index);

	for (uint64_t i = 0; i < words[FUNCTION_COUNT]; i++) {
		struct pu_cursor record = skip(records, pu_cursor_u32(&index));
		uint32_t end = pu_cursor_u32(&index), own_start = pu_cursor_u32(&record);
		struct pu_cursor name = skip(names, pu_cursor_u32(&record));
		struct pu_listed_symbol symbol = { .vaddr = words[TEXT] + start,
						   .name = pu_cursor_string(&name),
						   .size = end - start,
						   .traits = PU_SYMBOL_SIZED };

		if (index.failed || record.failed || name.failed || own_start != start ||
		    end < start)
			break;
		if (symbol.size && !pu_array_push(&list->symbols, symbol))
			return false;
		start = end;
	}
	return true;
}

bool pu_go_list_functions(struct pu_elf *elf, struct pu_symbol_list *list)
{
	uint64_t words[WORD_COUNT];
	struct pu_section section;
	struct pu_cursor table;

	if (!pu_elf_section(elf, ".gopclntab", &section) &&
	    !pu_elf_section(elf, ".data.rel.ro.gopclntab", &section))
		return true;
	table = pu_cursor_over(section.bytes, section.size, elf->swap);
	return !read_header(table, elf->word_size, words) || list_functions(table, words, list);
}
