#include "unwind/site.h"

#include "base/map.h"
#include "unwind/survey.h"

enum { BUCKET_BITS = 17 };

struct arena_list {
	struct arena_list *next;
	struct pu_arena arena;
};

struct pu_sites {
	struct pu_context *context;
	struct pu_site nowhere;
	atomic_uint_least32_t last_id;

	pthread_mutex_t lock; /* For these two. */
	struct pu_map tables;
	struct arena_list *arenas;

	_Atomic(struct pu_site *) buckets[1 << BUCKET_BITS];
};

static const struct pu_scope no_scope;
/* They differ only in their addresses. */
static const struct pu_name not_yet_named = { .scopes = &no_scope, .scope_count = 1 };
static const struct pu_name nameless = { .scopes = &no_scope, .scope_count = 1 };

struct pu_sites *pu_sites_new(struct pu_context *context)
{
	static const struct pu_module no_module = { "[unknown]", "", PU_MODULE_NONE };
	struct pu_sites *sites = calloc(1, sizeof(*sites));

	if (!sites)
		return nullptr;
	sites->context = context;
	sites->nowhere.place.location =
		(struct pu_location){ .module = &no_module, .name = &nameless };
	sites->nowhere.step = pu_step_stop(PU_STOP_UNMAPPED);
	pthread_mutex_init(&sites->lock, nullptr);
	return sites;
}

void pu_sites_free(struct pu_sites *sites)
{
	struct pu_table *table;

	if (!sites)
		return;
	for (size_t at = 0; (table = pu_map_next_pointer(&sites->tables, &at));)
		pu_table_free(table);
	pu_map_free(&sites->tables);
	while (sites->arenas) {
		struct arena_list *first = sites->arenas;

		sites->arenas = first->next;
		pu_arena_free(&first->arena);
		free(first);
	}
	free(sites);
}

struct pu_site *pu_sites_nowhere(struct pu_sites *sites)
{
	return &sites->nowhere;
}

bool pu_surveyor_init(struct pu_surveyor *surveyor, struct pu_sites *sites)
{
	struct arena_list *own = calloc(1, sizeof(*own));

	if (!own)
		return false;
	pthread_mutex_lock(&sites->lock);
	own->next = sites->arenas;
	sites->arenas = own;
	pthread_mutex_unlock(&sites->lock);
	*surveyor =
		(struct pu_surveyor){ sites, sites->context,
				      pu_guesser_new(sites->context, &own->arena), &own->arena };
	return surveyor->guesser != nullptr;
}

void pu_surveyor_destroy(struct pu_surveyor *surveyor)
{
	pu_guesser_free(surveyor->guesser);
}

static const struct pu_arch *table_arch(const struct pu_site *site)
{
	const struct pu_place *place = &site->place;
	const struct pu_elf *elf;

	if (place->jit_code)
		return place->jit_code->eh_frame.size ? site->arch : nullptr;
	if (!place->has_elf_vaddr)
		return nullptr;
	elf = pu_binary_elf(place->binary);
	return pu_arch_by_elf(elf->machine, elf->word_size);
}

/* NULL if the site's code can have none. */
static struct pu_table *get_table(struct pu_sites *sites, const struct pu_site *site)
{
	const struct pu_place *place = &site->place;
	uintptr_t owner = place->jit_code ? (uintptr_t)place->jit_code : (uintptr_t)place->binary;
	const struct pu_arch *arch = table_arch(site);
	struct pu_table *table;

	if (!arch || (site->arch && site->arch != arch))
		return nullptr;
	pthread_mutex_lock(&sites->lock);
	table = pu_map_get_pointer(&sites->tables, owner, (uintptr_t)arch);
	if (!table) {
		table = pu_table_new(place->binary, place->jit_code, arch);
		if (!table || !pu_map_put_pointer(&sites->tables, owner, (uintptr_t)arch, table)) {
			pu_table_free(table);
			table = pu_out_of_memory(sites->context);
		}
	}
	pthread_mutex_unlock(&sites->lock);
	return table;
}

static struct pu_place place_of_key(const struct pu_site_key *key)
{
	enum pu_module_kind kind = key->binary->module.kind;
	struct pu_place place = {
		.location = { .module = &key->binary->module,
			      .name = &not_yet_named,
			      .file_offset = key->file_offset,
			      .elf_vaddr = key->file_offset },
		.binary = key->binary,
		.jit_code = key->jit_code,
	};
	const struct pu_elf *elf = kind == PU_MODULE_FILE || kind == PU_MODULE_VDSO ?
					   pu_binary_elf(key->binary) :
					   nullptr;
	uint64_t vaddr;

	place.has_elf_vaddr = elf && pu_elf_code_vaddr(elf, key->file_offset, &vaddr);
	if (place.has_elf_vaddr)
		place.location.elf_vaddr = vaddr;
	place.location.function_vaddr = place.location.elf_vaddr;
	if (key->jit_code)
		place.location.function_vaddr = key->jit_code->start;
	else if (key->binary->is_kernel_function)
		place.location.function_vaddr = key->region_start;
	return place;
}

static struct pu_site *new_site(struct pu_surveyor *surveyor, const struct pu_site_key *key)
{
	struct pu_site *site = pu_arena_alloc(surveyor->arena, sizeof(*site));

	if (!site)
		return pu_out_of_memory(surveyor->context);
	site->place = place_of_key(key);
	site->place.location.id = ++surveyor->sites->last_id;
	site->arch = key->arch;
	site->is_call = key->is_call;
	pu_survey_site(surveyor, site, get_table(surveyor->sites, site));
	return site;
}

static struct pu_site *search(struct pu_site *site, const struct pu_site_key *key)
{
	for (; site; site = site->next)
		if (site->place.location.file_offset - pu_site_shift(site) == key->file_offset &&
		    site->place.binary == key->binary && site->place.jit_code == key->jit_code &&
		    site->arch == key->arch && site->is_call == key->is_call)
			break;
	return site;
}

struct pu_site *pu_site_get(struct pu_surveyor *surveyor, const struct pu_site_key *key)
{
	uint64_t owner = (uintptr_t)key->binary + (uintptr_t)key->jit_code;
	uint64_t hash = (owner * 0xd6e8feb86659fd93 + key->file_offset) * 0x9e3779b97f4a7c15;
	_Atomic(struct pu_site *) *bucket = &surveyor->sites->buckets[hash >> (64 - BUCKET_BITS)];
	struct pu_site *first = *bucket;
	struct pu_site *made = nullptr;
	struct pu_site *found;

	/* If another thread makes the same site meanwhile, its one counts. */
	while (!(found = search(first, key))) {
		made = made ? made : new_site(surveyor, key);
		if (!made)
			return nullptr;
		made->next = first;
		if (atomic_compare_exchange_strong(bucket, &first, made))
			return made;
	}
	return found;
}

const struct pu_row *pu_site_row(struct pu_surveyor *surveyor, struct pu_site *site)
{
	const struct pu_row *stored = site->row;
	struct pu_row row;

	if (stored)
		return stored;
	if (pu_survey_row(surveyor, site, get_table(surveyor->sites, site), &row))
		stored = pu_arena_copy(surveyor->arena, &row, pu_row_size(&row));
	if (!stored)
		return pu_out_of_memory(surveyor->context);
	site->row = stored;
	return stored;
}

const struct pu_row *pu_site_second_row(struct pu_surveyor *surveyor, struct pu_site *site)
{
	static const struct pu_row none;
	struct pu_stance stance = { &site->place, site->arch, site->is_call };
	const struct pu_row *stored = site->second_row;
	struct pu_row row;

	if (!stored) {
		stored = &none;
		if (pu_guess_second_row(surveyor->guesser, &stance,
					site->step.method == PU_METHOD_CFI, &row))
			stored = pu_arena_copy(surveyor->arena, &row, pu_row_size(&row));
		if (!stored)
			return pu_out_of_memory(surveyor->context);
		site->second_row = stored;
	}
	return stored == &none ? nullptr : stored;
}

bool pu_site_is_named(const struct pu_site *site)
{
	return pu_atomic_load(&site->place.location.name) != &not_yet_named;
}

void pu_site_set_name(struct pu_site *site, const struct pu_name *name)
{
	const struct pu_name *expected = &not_yet_named;

	pu_atomic_replace(&site->place.location.name, &expected, name ? name : &nameless);
}
