/*
 * The first tier: from a run-time address straight to its site and step, with no search of the
 * address space. It is direct-mapped, and belongs to one thread.
 */
#pragma once

#include "process/layout.h"
#include "unwind/site.h"

enum { PU_TRACE_CACHE_BITS = 14 };

struct pu_trace {
	alignas(32) uint64_t pc;
	struct pu_site *site;
	uint32_t tag; /* The rest of the key: the view's tag, plus 1 if `pc` is a return address. */
	struct pu_step step;
};
static_assert(sizeof(struct pu_trace) == 32, "two entries fill a cache line");

struct pu_trace_cache {
	struct pu_trace entries[1 << PU_TRACE_CACHE_BITS];
	struct pu_trace uncached; /* The latest answer that may not be kept. */
	struct pu_surveyor surveyor;
	uint64_t misses;
	/* With `collects_unnamed`, each miss that finds a site with no name yet lists it here. */
	bool collects_unnamed;
	PU_ARRAY(struct pu_site *) unnamed;
};

/* What gives addresses their meaning during one walk. */
struct pu_view {
	const struct pu_layout *layout;
	const struct pu_arch *arch; /* NULL for a recorded call chain. */
	uint64_t time;
	uint32_t tag;
};

static inline struct pu_view pu_view_of(const struct pu_layout *layout, const struct pu_arch *arch,
					uint64_t time)
{
	unsigned use = arch ? arch->word_size / 4 : 3; /* Never 0, which marks an empty entry. */

	return (struct pu_view){ layout, arch, time, layout->epoch << 3 | use << 1 };
}

/* The one entry that can hold a key. */
static inline struct pu_trace *pu_trace_entry(struct pu_trace_cache *cache, uint64_t pc,
					      uint32_t tag)
{
	return &cache->entries[(pc + tag) * 0x9e3779b97f4a7c15 >> (64 - PU_TRACE_CACHE_BITS)];
}

const struct pu_trace *pu_trace_miss(struct pu_trace_cache *cache, const struct pu_view *view,
				     uint64_t pc, bool is_call, struct pu_trace *entry);

/* The answer lasts until the next call. An address in no known code gets pu_sites_nowhere(). */
static PU_ALWAYS_INLINE const struct pu_trace *
pu_trace_find(struct pu_trace_cache *cache, const struct pu_view *view, uint64_t pc, bool is_call)
{
	uint32_t tag = view->tag | is_call;
	struct pu_trace *entry = pu_trace_entry(cache, pc, tag);

	if (pu_likely(entry->pc == pc && entry->tag == tag))
		return entry;
	return pu_trace_miss(cache, view, pc, is_call, entry);
}
