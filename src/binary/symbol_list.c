/*
 * The addresses are cut into equal buckets, about as many as there are symbols. One pass sorts the
 * symbols into buckets, and a search looks only in one.
 *
 * Choosing among aliases means reading names from all over the string table, and most are never
 * wanted. So aliases stay side by side until their address is asked for, unless they are very many.
 */
#include "binary/symbol_list.h"

#include "binary/image.h"

#include <string.h>
#include <sys/mman.h>

enum { MAX_INSERTION_SORT = 64, MAX_KEPT_ALIASES = 256 };

static size_t bucket_of(const struct pu_symbol_list *list, uint64_t vaddr)
{
	return PU_MIN((vaddr - list->base_vaddr) >> list->bucket_bits, list->bucket_count - 1);
}

static bool make_buckets(struct pu_symbol_list *list)
{
	uint64_t lowest = UINT64_MAX, highest = 0;

	for (size_t i = 0; i < list->symbols.count; i++) {
		lowest = PU_MIN(lowest, list->symbols.items[i].vaddr);
		highest = PU_MAX(highest, list->symbols.items[i].vaddr);
	}
	while ((highest - lowest) >> list->bucket_bits >= list->symbols.count)
		list->bucket_bits++;
	list->base_vaddr = lowest;
	list->bucket_count = ((highest - lowest) >> list->bucket_bits) + 1;
	list->bucket_starts = calloc(list->bucket_count + 1, sizeof(*list->bucket_starts));
	return list->bucket_starts;
}

static void count_buckets(struct pu_symbol_list *list)
{
	uint32_t *starts = list->bucket_starts;

	memset(starts, 0, (list->bucket_count + 1) * sizeof(*starts));
	for (size_t i = 0; i < list->symbols.count; i++)
		starts[bucket_of(list, list->symbols.items[i].vaddr) + 1]++;
	for (size_t bucket = 0; bucket < list->bucket_count; bucket++)
		starts[bucket + 1] += starts[bucket];
}

static int compare_addresses(const void *left, const void *right)
{
	const struct pu_listed_symbol *a = left, *b = right;

	return PU_COMPARE(a->vaddr, b->vaddr);
}

static void sort_bucket(struct pu_listed_symbol *items, size_t count)
{
	if (count > MAX_INSERTION_SORT) {
		qsort(items, count, sizeof(*items), compare_addresses);
		return;
	}
	for (size_t i = 1; i < count; i++) {
		struct pu_listed_symbol symbol = items[i];
		size_t place = i;

		for (; place && items[place - 1].vaddr > symbol.vaddr; place--)
			items[place] = items[place - 1];
		items[place] = symbol;
	}
}

static bool sort_by_address(struct pu_symbol_list *list)
{
	struct pu_listed_symbol *items = list->symbols.items;
	struct pu_listed_symbol *sorted = calloc(list->symbols.count, sizeof(*sorted));
	uint32_t *ends = list->bucket_starts;

	if (!sorted)
		return false;
	pu_advise_pages(sorted, list->symbols.count * sizeof(*sorted), MADV_HUGEPAGE);
	count_buckets(list);
	for (size_t i = 0; i < list->symbols.count; i++)
		sorted[ends[bucket_of(list, items[i].vaddr)]++] = items[i];
	for (size_t bucket = 0, start = 0; bucket < list->bucket_count; start = ends[bucket++])
		sort_bucket(sorted + start, ends[bucket] - start);
	free(items);
	list->symbols.items = sorted;
	list->symbols.capacity = list->symbols.count;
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

/* The best name of those at the address of `last`, with the size that `last` has. */
static struct pu_listed_symbol best_alias(const struct pu_listed_symbol *items,
					  const struct pu_listed_symbol *last)
{
	struct pu_listed_symbol best = *last;

	while (last != items && (--last)->vaddr == best.vaddr)
		if (compare_aliases(last, &best) >= 0) {
			best.name = last->name;
			best.traits = last->traits;
		}
	return best;
}

/* Of a symbol that starts at or before the address, and those around it. */
static const struct pu_listed_symbol *innermost_covering(const struct pu_listed_symbol *symbol,
							 uint64_t vaddr)
{
	while (vaddr - symbol->vaddr >= symbol->size) {
		if (!symbol->to_outer)
			return nullptr;
		symbol -= symbol->to_outer;
	}
	return symbol;
}

/*
 * Moves the aliases of one address to the end of the `kept` symbols, and returns the new number of
 * those. Only the last alias says how far they reach.
 */
static size_t keep_aliases(struct pu_listed_symbol *items, size_t kept,
			   const struct pu_listed_symbol *aliases, size_t count)
{
	struct pu_listed_symbol *before = kept ? &items[kept - 1] : nullptr, *last;
	const struct pu_listed_symbol *outer;
	uint32_t size = 0;

	for (size_t i = 0; i < count; i++)
		if (aliases[i].traits & PU_SYMBOL_SIZED)
			size = PU_MAX(size, aliases[i].size);
	if (before && !(before->traits & PU_SYMBOL_SIZED))
		before->size = PU_MIN(before->size, aliases->vaddr - before->vaddr);
	outer = before ? innermost_covering(before, aliases->vaddr) : nullptr;
	if (outer && !size) /* Only a label within a function. */
		return kept;
	if (count > MAX_KEPT_ALIASES)
		items[kept++] = best_alias(aliases, &aliases[count - 1]);
	for (size_t i = 0; i < count && count <= MAX_KEPT_ALIASES; i++)
		if (!size || aliases[i].traits & PU_SYMBOL_SIZED)
			items[kept++] = aliases[i];
	last = &items[kept - 1];
	last->size = size ? size : last->size;
	last->to_outer = outer && last - outer <= UINT16_MAX ? last - outer : 0;
	return kept;
}

bool pu_symbol_list_finish(struct pu_symbol_list *list)
{
	size_t count = PU_MIN(list->symbols.count, UINT32_MAX), kept = 0;
	struct pu_listed_symbol *items;

	list->symbols.count = count;
	if (!count)
		return true;
	if (!make_buckets(list) || !sort_by_address(list)) {
		pu_symbol_list_free(list);
		return false;
	}
	items = list->symbols.items;
	for (size_t first = 0, end = 1; first < count; first = end++) {
		while (end < count && items[end].vaddr == items[first].vaddr)
			end++;
		kept = keep_aliases(items, kept, &items[first], end - first);
	}
	list->symbols.count = kept;
	count_buckets(list);
	return true;
}

bool pu_symbol_list_find(const struct pu_symbol_list *list, uint64_t vaddr,
			 struct pu_listed_symbol *symbol)
{
	const struct pu_listed_symbol *items = list->symbols.items, *found;
	const uint32_t *start;
	size_t before;

	if (!list->bucket_count || vaddr < list->base_vaddr)
		return false;
	start = &list->bucket_starts[bucket_of(list, vaddr)];
	before = start[0] +
		 pu_count_at_most(items + start[0], start[1] - start[0], sizeof(*items), vaddr);
	found = innermost_covering(&items[before - 1], vaddr);
	if (found)
		*symbol = best_alias(items, found);
	return found;
}

void pu_symbol_list_free(struct pu_symbol_list *list)
{
	pu_array_free(&list->symbols);
	free(list->bucket_starts);
	*list = (struct pu_symbol_list){};
}
