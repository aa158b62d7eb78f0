#include "binary/symbol_list.h"

#include <string.h>

enum { DIGIT_BITS = 11, DIGIT_COUNT = 1 << DIGIT_BITS };

static size_t digit_of(const struct pu_listed_symbol *symbol, unsigned shift)
{
	return symbol->vaddr >> shift & (DIGIT_COUNT - 1);
}

static void sort_by_digit(const struct pu_listed_symbol *from, struct pu_listed_symbol *to,
			  size_t count, unsigned shift)
{
	size_t starts[DIGIT_COUNT + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		starts[digit_of(&from[i], shift) + 1]++;
	for (size_t digit = 1; digit < DIGIT_COUNT; digit++)
		starts[digit] += starts[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[starts[digit_of(&from[i], shift)]++] = from[i];
}

/* A radix sort of the bits that vary, since qsort would be most of the cost of reading a table. */
static bool sort_by_address(struct pu_symbol_list *list)
{
	struct pu_listed_symbol *items = list->symbols.items, *spare;
	size_t count = list->symbols.count;
	uint64_t varying = 0;
	bool is_sorted = true;

	for (size_t i = 1; i < count; i++) {
		varying |= items[i - 1].vaddr ^ items[i].vaddr;
		is_sorted &= items[i - 1].vaddr <= items[i].vaddr;
	}
	if (is_sorted)
		return true;
	spare = malloc(count * sizeof(*spare));
	if (!spare)
		return false;
	while (varying) {
		struct pu_listed_symbol *sorted = spare;
		unsigned shift = pu_lowest_bit(varying);

		sort_by_digit(items, sorted, count, shift);
		varying &= ~((uint64_t)(DIGIT_COUNT - 1) << shift);
		spare = items;
		items = sorted;
	}
	free(spare);
	list->symbols.items = items;
	list->symbols.capacity = count;
	return true;
}

/* In .symtab the name tells: "name@VERSION" is an old one, and "name@@VERSION" the current. */
static bool is_obsolete(const struct pu_listed_symbol *symbol)
{
	const char *version = strchr(symbol->name, '@');

	return symbol->traits & PU_SYMBOL_OBSOLETE || (version && version[1] != '@');
}

/* Whether `name` is `base` with a suffix, as "open64" or "parse.localalias" is. */
static bool is_variant_of(const char *name, const char *base)
{
	size_t length = strcspn(base, "@");

	return !strncmp(name, base, length) && name[length] && name[length] != '@';
}

/* Positive if `a` is the name that a programmer would know. The last resort is perf's. */
static int compare_aliases(const struct pu_listed_symbol *a, const struct pu_listed_symbol *b)
{
	const unsigned foremost = PU_SYMBOL_SIZED | PU_SYMBOL_EXPORTED | PU_SYMBOL_IFUNC;
	int order = PU_COMPARE(a->traits & foremost, b->traits & foremost);

	if (!order)
		order = PU_COMPARE(is_obsolete(b), is_obsolete(a));
	if (!order)
		order = PU_COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
	if (!order)
		order = PU_COMPARE(is_variant_of(b->name, a->name),
				   is_variant_of(a->name, b->name));
	if (!order)
		order = PU_COMPARE(a->traits & PU_SYMBOL_GLOBAL, b->traits & PU_SYMBOL_GLOBAL);
	return order ? order : PU_COMPARE(strlen(a->name), strlen(b->name));
}

static void merge_alias(struct pu_listed_symbol *kept, const struct pu_listed_symbol *alias)
{
	bool both_sized = kept->traits & alias->traits & PU_SYMBOL_SIZED;
	uint32_t larger_size = PU_MAX(kept->size, alias->size);

	if (compare_aliases(alias, kept) > 0)
		*kept = *alias;
	if (both_sized)
		kept->size = larger_size;
}

/* Of a symbol that starts at or before the address, and those around it. */
static const struct pu_listed_symbol *innermost_covering(const struct pu_listed_symbol *symbol,
							 uint64_t vaddr)
{
	while (vaddr - symbol->vaddr >= symbol->size) {
		if (!symbol->to_outer)
			return NULL;
		symbol -= symbol->to_outer;
	}
	return symbol;
}

/* Puts a symbol after the last one kept, unless it is only a label within a function. */
static bool keep_after(struct pu_listed_symbol *last, struct pu_listed_symbol next)
{
	const struct pu_listed_symbol *outer;

	if (!(last->traits & PU_SYMBOL_SIZED))
		last->size = PU_MIN(last->size, next.vaddr - last->vaddr);
	outer = innermost_covering(last, next.vaddr);
	if (outer && !(next.traits & PU_SYMBOL_SIZED))
		return false;
	if (outer && last + 1 - outer <= UINT16_MAX)
		next.to_outer = last + 1 - outer;
	last[1] = next;
	return true;
}

bool pu_symbol_list_finish(struct pu_symbol_list *list)
{
	struct pu_listed_symbol *items;
	size_t kept = 0;

	if (!sort_by_address(list))
		return false;
	items = list->symbols.items;
	for (size_t i = 0; i < list->symbols.count;) {
		struct pu_listed_symbol best = items[i++];

		while (i < list->symbols.count && items[i].vaddr == best.vaddr)
			merge_alias(&best, &items[i++]);
		if (!kept)
			items[kept++] = best;
		else
			kept += keep_after(&items[kept - 1], best);
	}
	list->symbols.count = kept;
	return true;
}

const struct pu_listed_symbol *pu_symbol_list_find(const struct pu_symbol_list *list,
						   uint64_t vaddr)
{
	const struct pu_listed_symbol *items = list->symbols.items;
	size_t before = pu_count_at_most(items, list->symbols.count, sizeof(*items), vaddr);

	return before ? innermost_covering(&items[before - 1], vaddr) : NULL;
}
