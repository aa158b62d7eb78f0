#include "unwind/trace_cache.h"

static struct pu_site *find_site(struct pu_trace_cache *cache, const struct pu_view *view,
				 uint64_t address, bool is_call, bool *is_timeless)
{
	const struct pu_region *region = pu_layout_find(view->layout, address);
	struct pu_site_key key = { .arch = view->arch, .is_call = is_call };

	if (!region)
		return nullptr;
	key.binary = region->binary;
	key.region_start = region->start;
	key.file_offset = pu_region_offset(region, address);
	if (key.binary->module.kind == PU_MODULE_JIT)
		key.jit_code = pu_jit_find(key.binary, address, view->time, is_timeless);
	return pu_site_get(&cache->surveyor, &key);
}

const struct pu_trace *pu_trace_miss(struct pu_trace_cache *cache, const struct pu_view *view,
				     uint64_t pc, bool is_call, struct pu_trace *entry)
{
	struct pu_context *context = cache->surveyor.context;
	bool is_timeless = true;
	struct pu_site *site = find_site(cache, view, pc - is_call, is_call, &is_timeless);

	cache->misses++;
	/* Something may be mapped at an unmapped address later, within the same epoch. */
	if (!site || !is_timeless || context->options.flags & PU_FULL_CFI_ONLY)
		entry = &cache->uncached;
	if (!site)
		site = pu_sites_nowhere(cache->surveyor.sites);
	if (cache->collects_unnamed && !pu_site_is_named(site) &&
	    !pu_array_push(&cache->unnamed, site))
		pu_out_of_memory(context);
	*entry = (struct pu_trace){ pc, site, view->tag | is_call, site->step };
	return entry;
}
