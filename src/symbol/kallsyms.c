/*
 * A line is "ADDRESS TYPE NAME", and for code outside the kernel's image "\t[MODULE]" after it.
 * There are no sizes: a function ends at the next symbol of any type.
 */
#include "symbol/kallsyms.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum {
	CHUNK_SIZE = 64 << 10,
	MAX_TEXT_SIZE = 256 << 20,
	/* How far a function may reach when nothing follows it closely. */
	MAX_FUNCTION_SIZE = 1 << 20,
	MIN_PAGE_SIZE = 4096,
};

/* Where a line's parts are. The name runs to the end of the line, with its module. */
struct line {
	uint64_t address;
	char type;
	const char *name, *end;
};

static bool parse_line(const char *text, const char *end, struct line *line)
{
	/* One more than each digit's value. strtoull() would triple the time of parsing. */
	static const uint8_t digits[UCHAR_MAX + 1] = {
		['0'] = 1, 2,  3,  4,  5,  6,	       7,  8,  9,  10, ['A'] = 11,
		12,	   13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
	};
	uint64_t address = 0;

	for (unsigned digit; (digit = digits[(uint8_t)*text]); text++)
		address = address * 16 + digit - 1;
	while (end > text && (end[-1] == '\r' || end[-1] == ' '))
		end--;
	if (end - text < 4 || text[0] != ' ' || text[2] != ' ')
		return false;
	*line = (struct line){ address, text[1], text + 3, end };
	return true;
}

static bool is_code(char type)
{
	return type == 't' || type == 'T' || type == 'w' || type == 'W';
}

/* Half of all lines can be such: the padding before each function, where nothing runs. */
static bool is_padding(const struct line *line)
{
	static const char prefix[] = "__pfx_";

	return (size_t)(line->end - line->name) >= sizeof(prefix) &&
	       memcmp(line->name, prefix, sizeof(prefix) - 1) == 0;
}

static void end_last_symbol(struct pu_symbol_list *list, uint64_t end)
{
	struct pu_listed_symbol *last;

	if (!list->symbols.count)
		return;
	last = &list->symbols.items[list->symbols.count - 1];
	if (end > last->vaddr)
		last->size = PU_MIN(last->size, end - last->vaddr);
}

/* A module's name is kept behind the NUL of its symbol's. */
static bool add_line(struct pu_kallsyms *kallsyms, const struct line *line)
{
	size_t length = line->end - line->name;
	const char *tab = line->end[-1] == ']' ? memchr(line->name, '\t', length) : NULL;
	struct pu_symbol_list *list = tab ? &kallsyms->modules : &kallsyms->core;
	uint32_t size = is_code(line->type) ? MAX_FUNCTION_SIZE : 0;
	char *name;

	/* Hidden addresses are 0, and Arm's mapping symbols and local labels end no function. */
	if (!line->address || line->name[0] == '$' || line->name[0] == '.')
		return true;
	if (is_padding(line)) {
		end_last_symbol(list, line->address);
		return true;
	}
	name = pu_arena_copy(&kallsyms->names, line->name, length);
	if (!name)
		return false;
	if (tab)
		name[tab - line->name] = '\0';
	return pu_array_push(&list->symbols, (struct pu_listed_symbol){ .vaddr = line->address, .name = name, .size = size });
}

/* Takes the whole lines, and moves what is left of the chunk to its start. */
static bool add_lines(struct pu_kallsyms *kallsyms, char *chunk, size_t *size)
{
	const char *next = chunk, *end = chunk + *size, *newline;

	for (; (newline = memchr(next, '\n', end - next)); next = newline + 1) {
		struct line line;

		if (parse_line(next, newline, &line) && !add_line(kallsyms, &line))
			return false;
	}
	*size = end - next;
	memmove(chunk, next, *size);
	return true;
}

static enum pu_status read_lines(struct pu_kallsyms *kallsyms, int fd, char *chunk)
{
	size_t size = 0, total = 0;

	for (;;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, chunk + size, CHUNK_SIZE - size));

		if (got < 0)
			return PU_ERR_IO;
		size += got;
		total += got;
		if (!got)
			chunk[size++] = '\n';
		if (!add_lines(kallsyms, chunk, &size))
			return PU_ERR_NOMEM;
		if (size == CHUNK_SIZE || total > MAX_TEXT_SIZE)
			return PU_ERR_MALFORMED;
		if (!got)
			return PU_OK;
	}
}

static const char *module_of(const struct pu_listed_symbol *symbol)
{
	return symbol->name + strlen(symbol->name) + 1;
}

static bool read_table(struct pu_kallsyms *kallsyms, int fd, struct pu_context *context)
{
	char *chunk = malloc(CHUNK_SIZE);
	enum pu_status status = chunk ? read_lines(kallsyms, fd, chunk) : PU_ERR_NOMEM;

	if (status == PU_OK &&
	    !(pu_symbol_list_sort(&kallsyms->core) && pu_symbol_list_sort(&kallsyms->modules)))
		status = PU_ERR_NOMEM;
	if (status == PU_ERR_NOMEM)
		pu_out_of_memory(context);
	else if (status == PU_ERR_IO)
		pu_log(context, PU_LOG_WARNING,
		       "kernel frames have no names: reading kallsyms: %m");
	else if (status == PU_ERR_MALFORMED)
		pu_log(context, PU_LOG_WARNING,
		       "kernel frames have no names: kallsyms has a line of over %d KiB, or over %d MiB in all",
		       CHUNK_SIZE >> 10, MAX_TEXT_SIZE >> 20);
	else if (!kallsyms->core.symbols.count)
		pu_log(context, PU_LOG_WARNING,
		       "kernel frames have no names: kallsyms shows no addresses; run as root, or see kernel.kptr_restrict");
	free(chunk);
	return status == PU_OK;
}

void pu_kallsyms_read(struct pu_kallsyms *kallsyms, struct pu_context *context,
		      struct pu_binary *binary)
{
	int fd = pu_binary_open_kallsyms(binary, &kallsyms->is_same_boot);

	if (fd < 0)
		return;
	if (!read_table(kallsyms, fd, context))
		pu_kallsyms_free(kallsyms);
	close(fd);
}

void pu_kallsyms_free(struct pu_kallsyms *kallsyms)
{
	pu_array_free(&kallsyms->core.symbols);
	pu_array_free(&kallsyms->modules.symbols);
	pu_arena_free(&kallsyms->names);
}

bool pu_kallsyms_slide(const struct pu_kallsyms *kallsyms, const struct pu_binary *binary,
		       uint64_t *slide)
{
	*slide = 0;
	if (!binary->reference_symbol || !binary->reference_address)
		return kallsyms->is_same_boot;
	for (size_t i = 0; i < kallsyms->core.symbols.count; i++) {
		const struct pu_listed_symbol *symbol = &kallsyms->core.symbols.items[i];

		if (!strcmp(symbol->name, binary->reference_symbol)) {
			*slide = binary->reference_address - symbol->vaddr;
			return true;
		}
	}
	return kallsyms->is_same_boot;
}

/* Whether "[snd_hda]" is the module that a recording calls so, or "/lib/snd-hda.ko.xz". */
static bool is_module(const char *module, const char *path)
{
	const char *name = path[0] == '[' ? path + 1 : basename(path);
	size_t length = strcspn(name, ".]");

	if (*module++ != '[')
		return false;
	for (size_t i = 0; i < length; i++)
		if (module[i] != (name[i] == '-' ? '_' : name[i]))
			return false;
	return module[length] == ']';
}

static bool ends_text(const char *name)
{
	return !strcmp(name, "_etext") || !strcmp(name, "_einittext");
}

/* The last alias, as in perf, unless another has fewer underscores: memcpy, not __pi_memcpy. */
static const struct pu_listed_symbol *best_alias(const struct pu_listed_symbol *first,
						 const struct pu_listed_symbol *last)
{
	const struct pu_listed_symbol *best = NULL;

	for (size_t left = last - first + 1; left && first[left - 1].vaddr == last->vaddr; left--) {
		const struct pu_listed_symbol *alias = &first[left - 1];

		if (alias->size && !ends_text(alias->name) &&
		    (!best || strspn(alias->name, "_") < strspn(best->name, "_")))
			best = alias;
	}
	return best;
}

static const struct pu_listed_symbol *find_in(const struct pu_symbol_list *list, uint64_t address,
					      bool has_modules)
{
	const struct pu_listed_symbol *items = list->symbols.items, *before;
	size_t count = pu_count_at_most(items, list->symbols.count, sizeof(*items), address);
	uint32_t reach;
	bool is_last;

	if (!count)
		return NULL;
	before = &items[count - 1];
	is_last = count == list->symbols.count ||
		  (has_modules && strcmp(module_of(before), module_of(before + 1)));
	reach = before->size ? before->size : MAX_FUNCTION_SIZE;
	if (address - before->vaddr >= (is_last ? MIN_PAGE_SIZE : reach))
		return NULL;
	return best_alias(items, before);
}

const struct pu_listed_symbol *pu_kallsyms_find(const struct pu_kallsyms *kallsyms,
						const struct pu_binary *binary, uint64_t address)
{
	const struct pu_listed_symbol *symbol;

	if (binary->reference_symbol)
		return find_in(&kallsyms->core, address, false);
	symbol = find_in(&kallsyms->modules, address, true);
	return symbol && is_module(module_of(symbol), binary->module.path) ? symbol : NULL;
}
