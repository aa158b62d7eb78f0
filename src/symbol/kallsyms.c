/*
 * A line is "ADDRESS TYPE NAME", and for code outside the kernel's image "\t[MODULE]" after it.
 * There are no sizes: a function ends at the next symbol of any type.
 *
 * Few of its hundred thousand lines are ever wanted, so the text is kept as it is, with a NUL for
 * each newline and tab, and a line's address is parsed only when a search comes by.
 */
#include "symbol/kallsyms.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	MIN_CAPACITY = 8 << 20,
	MAX_CAPACITY = 256 << 20,
	/* How far a function may reach when another follows it, and when it is a module's last. */
	MAX_FUNCTION_SIZE = 1 << 20,
	MAX_LAST_FUNCTION_SIZE = 16 << 10,
};

struct line {
	uint64_t address;
	char type;
	const char *name;
};

/* In huge pages where the kernel has them, as page faults would be most of the cost. */
static bool grow_text(struct pu_kallsyms *kallsyms)
{
	size_t capacity = PU_MAX(kallsyms->capacity * 2, MIN_CAPACITY);
	void *text = kallsyms->text ?
			     mremap(kallsyms->text, kallsyms->capacity, capacity, MREMAP_MAYMOVE) :
			     mmap(nullptr, capacity, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (text == MAP_FAILED)
		return false;
	madvise(text, capacity, MADV_HUGEPAGE);
	kallsyms->text = text;
	kallsyms->capacity = capacity;
	return true;
}

/* Leaves at least one NUL after the text. */
static enum pu_status read_text(struct pu_kallsyms *kallsyms, int fd)
{
	for (;;) {
		ssize_t got;

		if (kallsyms->size == MAX_CAPACITY)
			return PU_ERR_UNSUPPORTED;
		if (kallsyms->size == kallsyms->capacity && !grow_text(kallsyms))
			return PU_ERR_NOMEM;
		got = TEMP_FAILURE_RETRY(read(fd, kallsyms->text + kallsyms->size,
					      kallsyms->capacity - kallsyms->size));
		if (got <= 0)
			return got ? PU_ERR_IO : PU_OK;
		kallsyms->size += got;
	}
}

/* A line whose address is not a number gets 0. strtoull() would be most of a search's time. */
static struct line line_at(const char *text, uint32_t offset)
{
	uint64_t address = 0;
	bool is_number = true;

	for (text += offset; *text != ' '; text++) {
		unsigned digit = *text - '0', letter = (*text | 0x20) - 'a';

		is_number &= digit < 10 || letter < 6;
		address = address << 4 | (digit < 10 ? digit : letter + 10);
	}
	return (struct line){ is_number ? address : 0, text[1], text + 3 };
}

/* Numbers of one width and one case compare as their text does. */
static bool follows_in_text(const char *earlier, const char *line, size_t width)
{
	return earlier[width] == ' ' && memcmp(earlier, line, width) <= 0;
}

static bool add_line(struct pu_kallsyms *kallsyms, char *line, char *end)
{
	const char *space = memchr(line, ' ', end - line);
	struct pu_kallsyms_lines *lines = &kallsyms->core;
	char *tab;

	while (end > line && (end[-1] == '\r' || end[-1] == ' '))
		end--;
	*end = '\0';
	/* Arm's mapping symbols and local labels neither are functions nor end one. */
	if (!space || end - space < 4 || space[2] != ' ' || space[3] == '$' || space[3] == '.')
		return true;
	if (end[-1] == ']' && (tab = strchr(space + 3, '\t'))) {
		*tab = '\0';
		lines = &kallsyms->modules;
	}
	if (lines->offsets.count)
		lines->needs_sorting |= !follows_in_text(
			kallsyms->text + lines->offsets.items[lines->offsets.count - 1], line,
			space - line);
	return pu_array_push(&lines->offsets, line - kallsyms->text);
}

static int compare_lines(const void *left, const void *right, void *text)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	uint64_t a_address = line_at(text, a).address, b_address = line_at(text, b).address;

	return a_address != b_address ? PU_COMPARE(a_address, b_address) : PU_COMPARE(a, b);
}

static void sort_lines(char *text, struct pu_kallsyms_lines *lines)
{
	if (lines->needs_sorting)
		qsort_r(lines->offsets.items, lines->offsets.count, sizeof(uint32_t), compare_lines,
			text);
}

static enum pu_status index_lines(struct pu_kallsyms *kallsyms)
{
	for (char *line = kallsyms->text, *end; line < kallsyms->text + kallsyms->size;
	     line = end + 1) {
		end = strchrnul(line, '\n');
		if (!add_line(kallsyms, line, end))
			return PU_ERR_NOMEM;
	}
	sort_lines(kallsyms->text, &kallsyms->core);
	sort_lines(kallsyms->text, &kallsyms->modules);
	return PU_OK;
}

/* To those who may not see them, every address is 0. */
static bool shows_addresses(const struct pu_kallsyms *kallsyms)
{
	size_t count = kallsyms->core.offsets.count;

	return count && line_at(kallsyms->text, kallsyms->core.offsets.items[count - 1]).address;
}

static void report(struct pu_context *context, enum pu_status status)
{
#define NO_NAMES "kernel frames have no names: "
	if (status == PU_ERR_NOMEM)
		pu_out_of_memory(context);
	else if (status == PU_ERR_IO)
		pu_log(context, PU_LOG_WARNING, NO_NAMES "cannot read kallsyms: %m");
	else if (status == PU_ERR_UNSUPPORTED)
		pu_log(context, PU_LOG_WARNING, NO_NAMES "kallsyms is past the limit of %d MiB",
		       MAX_CAPACITY >> 20);
	else
		pu_log(context, PU_LOG_WARNING,
		       NO_NAMES
		       "kallsyms shows no addresses; run as root, or see kernel.kptr_restrict");
}

void pu_kallsyms_read(struct pu_kallsyms *kallsyms, struct pu_context *context,
		      struct pu_binary *binary)
{
	int fd = pu_binary_open_kallsyms(binary, &kallsyms->is_same_boot);
	enum pu_status status;

	if (fd < 0)
		return;
	status = read_text(kallsyms, fd);
	if (status == PU_OK)
		status = index_lines(kallsyms);
	if (status != PU_OK || !shows_addresses(kallsyms)) {
		report(context, status);
		pu_kallsyms_free(kallsyms);
	}
	close(fd);
}

void pu_kallsyms_free(struct pu_kallsyms *kallsyms)
{
	if (kallsyms->text)
		munmap(kallsyms->text, kallsyms->capacity);
	pu_array_free(&kallsyms->core.offsets);
	pu_array_free(&kallsyms->modules.offsets);
	*kallsyms = (struct pu_kallsyms){};
}

bool pu_kallsyms_slide(const struct pu_kallsyms *kallsyms, const struct pu_binary *binary,
		       uint64_t *slide)
{
	*slide = 0;
	if (!binary->reference_symbol || !binary->reference_address)
		return kallsyms->is_same_boot;
	for (size_t i = 0; i < kallsyms->core.offsets.count; i++) {
		struct line line = line_at(kallsyms->text, kallsyms->core.offsets.items[i]);

		if (!strcmp(line.name, binary->reference_symbol)) {
			*slide = binary->reference_address - line.address;
			return true;
		}
	}
	return kallsyms->is_same_boot;
}

static size_t count_up_to(const char *text, const struct pu_kallsyms_lines *lines, uint64_t address)
{
	size_t low = 0, high = lines->offsets.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (line_at(text, lines->offsets.items[middle]).address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Whether a line's "[snd_hda]" is the module that a recording calls so, or "/lib/snd-hda.ko.xz". */
static bool is_in_module(struct line line, const char *path)
{
	const char *module = line.name + strlen(line.name) + 1;
	const char *name = path[0] == '[' ? path + 1 : basename(path);
	size_t length = strcspn(name, ".]");

	if (*module++ != '[')
		return false;
	for (size_t i = 0; i < length; i++)
		if (module[i] != (name[i] == '-' ? '_' : name[i]))
			return false;
	return module[length] == ']';
}

static bool belongs_to(struct line line, const struct pu_binary *binary)
{
	return binary->reference_symbol || is_in_module(line, binary->module.path);
}

static bool is_function(struct line line)
{
	return strchr("tTwW", line.type) && strcmp(line.name, "_etext") != 0 &&
	       strcmp(line.name, "_einittext") != 0;
}

/* The last alias, as in perf, unless another has fewer underscores: memcpy, not __pi_memcpy. */
static const char *best_alias(const char *text, const uint32_t *offsets, size_t count,
			      uint64_t address)
{
	const char *best = nullptr;
	struct line alias;

	while (count && (alias = line_at(text, offsets[--count])).address == address)
		if (is_function(alias) && (!best || strspn(alias.name, "_") < strspn(best, "_")))
			best = alias.name;
	return best;
}

const char *pu_kallsyms_find(const struct pu_kallsyms *kallsyms, const struct pu_binary *binary,
			     uint64_t address, uint64_t *offset)
{
	const struct pu_kallsyms_lines *lines =
		binary->reference_symbol ? &kallsyms->core : &kallsyms->modules;
	const uint32_t *offsets = lines->offsets.items;
	size_t count = count_up_to(kallsyms->text, lines, address);
	struct line line;
	bool is_last;

	if (!count)
		return nullptr;
	line = line_at(kallsyms->text, offsets[count - 1]);
	is_last = count == lines->offsets.count ||
		  !belongs_to(line_at(kallsyms->text, offsets[count]), binary);
	*offset = address - line.address;
	if (!line.address || !belongs_to(line, binary) ||
	    *offset >= (is_last ? MAX_LAST_FUNCTION_SIZE : MAX_FUNCTION_SIZE))
		return nullptr;
	return best_alias(kallsyms->text, offsets, count, line.address);
}
