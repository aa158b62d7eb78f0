#include "output/profile.h"

#include <inttypes.h>
#include <xxhash.h>

enum { SHORT_RUN = 3 };

/* What a location adds to a stack. A short run is copied whole, whatever its length. */
struct run {
	uint32_t frames[SHORT_RUN]; /* If the run is longer, the first is its place in long_runs. */
	uint32_t length;	    /* 0 until it is known. */
};

/*
 * 128 bits stand for the bytes themselves. A collision is far less likely than a fault of the
 * memory, and to rule it out would cost two more cache misses for each sample.
 */
static struct digest digest_of(const void *bytes, size_t size)
{
	XXH128_hash_t hash = XXH3_128bits(bytes, size);

	return (struct digest){ hash.high64, hash.low64 };
}

/* PROFILE_FAILED if it is not there. */
static uint32_t find_index(const struct pu_map *map, struct digest digest)
{
	return pu_map_get(map, digest.high, digest.low) - 1;
}

/* Returns the index, or PROFILE_FAILED if that is what it is or memory has run out. */
static uint32_t keep_index(struct pu_map *map, struct digest digest, uint32_t index)
{
	return index != PROFILE_FAILED && pu_map_put(map, digest.high, digest.low, index + 1) ?
		       index :
		       PROFILE_FAILED;
}

static uint32_t add_scratch(struct profile *profile)
{
	const char *string = text_string(&profile->scratch);

	if (!string || (!profile->strings.entries.count && pu_pool_add(&profile->strings, "", 0)))
		return PROFILE_FAILED;
	return pu_pool_add(&profile->strings, string, profile->scratch.bytes.count);
}

uint32_t profile_add_string(struct profile *profile, const char *string)
{
	struct digest address = { (uintptr_t)string, 0 };
	uint32_t index = find_index(&profile->strings_by_address, address);

	if (index != PROFILE_FAILED)
		return index;
	text_clear(&profile->scratch);
	text_add_escaped(&profile->scratch, string);
	return keep_index(&profile->strings_by_address, address, add_scratch(profile));
}

static uint32_t add_function(struct profile *profile, const struct pu_location *location,
			     size_t scope)
{
	/* With lines, many labels have the same function. */
	if (profile->flags & PROFILE_LINES && scope_has_name(&location->name->scopes[scope]))
		return profile_add_string(profile, location->name->scopes[scope].function);
	text_clear(&profile->scratch);
	text_add_function(&profile->scratch, location, scope);
	return add_scratch(profile);
}

static uint32_t add_label(struct profile *profile, const struct label *label)
{
	if (label->name == PROFILE_FAILED || label->host == PROFILE_FAILED ||
	    label->module == PROFILE_FAILED || label->build_id == PROFILE_FAILED ||
	    label->file == PROFILE_FAILED)
		return PROFILE_FAILED;
	return pu_pool_add(&profile->labels, label, sizeof(*label));
}

/* All that a label is made from, as it is at hand: a known one costs no work on its strings. */
struct label_key {
	uint64_t function_vaddr, host_vaddr;
	const struct pu_module *module;
	const char *function, *host, *file;
	uint32_t line, inline_depth;
};

static struct label_key make_label_key(unsigned flags, const struct pu_location *location,
				       size_t index)
{
	const struct pu_name *name = location->name;
	const struct pu_scope *scope = &name->scopes[index];
	uint32_t depth = name->scope_count - 1 - index;
	struct label_key key = { .module = location->module, .function = scope->function };

	if (!scope_has_name(scope))
		key.function_vaddr = location->function_vaddr;
	if (flags & PROFILE_INLINING)
		key.inline_depth = depth > 0;
	if (flags & PROFILE_HOSTS && depth) {
		key.host = name->symbol;
		key.host_vaddr = name->symbol ? location->elf_vaddr - name->symbol_offset : 0;
		key.inline_depth = depth;
	}
	if (flags & PROFILE_LINES && scope->file) {
		key.file = scope->file;
		key.line = scope->line;
	}
	return key;
}

static uint32_t make_label(struct profile *profile, const struct label_key *key, uint32_t name)
{
	const struct pu_module *module = key->module;
	struct label label = {
		.host_vaddr = key->host_vaddr,
		.host = key->host ? profile_add_string(profile, key->host) : 0,
		.inline_depth = key->inline_depth,
		.name = name,
		.line = key->line,
	};

	if (key->file)
		label.file = profile_add_string(profile, key->file);
	if (profile->flags & PROFILE_MODULES && module->kind != PU_MODULE_NONE) {
		label.module = profile_add_string(profile, module->path);
		label.build_id = profile_add_string(profile, module->build_id);
		label.kind = module->kind == PU_MODULE_KERNEL ? LABEL_KERNEL :
			     module->kind == PU_MODULE_JIT    ? LABEL_JIT :
								LABEL_USER;
	}
	return add_label(profile, &label);
}

uint32_t profile_add_label(struct profile *profile, const struct pu_location *location,
			   size_t scope)
{
	struct label_key key = make_label_key(profile->flags, location, scope);
	struct digest digest = digest_of(&key, sizeof(key));
	uint32_t index = find_index(&profile->labels_by_digest, digest);

	if (index != PROFILE_FAILED)
		return index;
	return keep_index(&profile->labels_by_digest, digest,
			  make_label(profile, &key, add_function(profile, location, scope)));
}

static PU_NOINLINE bool fill_run(struct profile *profile, const struct pu_frame *frame,
				 struct run *run)
{
	size_t length = frame->location->name->scope_count;
	uint32_t *frames = run->frames;

	if (profile->flags & PROFILE_LOCATIONS) {
		*run = (struct run){ { profile->sites.count }, 1 };
		return pu_array_push(&profile->sites,
				     (struct site){ frame->location, frame->address });
	}
	if (length > SHORT_RUN) {
		if (!pu_array_reserve(&profile->long_runs, length))
			return false;
		run->frames[0] = profile->long_runs.count;
		frames = profile->long_runs.items + profile->long_runs.count;
		profile->long_runs.count += length;
	}
	for (size_t i = 0; i < length; i++)
		if ((frames[i] = profile_add_label(profile, frame->location, i)) == PROFILE_FAILED)
			return false;
	run->length = length;
	return true;
}

/* It is made of what a sample has at hand, so that a known root costs one lookup. */
struct root_key {
	uint64_t comm;
	uint32_t event, stop;
	int32_t pid, tid;
};

static PU_NOINLINE uint32_t make_root(struct profile *profile, const struct root_key *key,
				      const char *comm)
{
	struct label label = { .name = profile_add_string(profile, *comm ? comm : "[unnamed]"),
			       .kind = LABEL_THREAD };
	struct root *root = pu_arena_alloc(&profile->arena, sizeof(*root));

	if (!root)
		return PROFILE_FAILED;
	*root = (struct root){ profile->roots.count,	   key->event, key->pid, key->tid,
			       add_label(profile, &label), NO_LABEL };
	if (pu_stop_is_broken(key->stop)) {
		text_clear(&profile->scratch);
		text_add_format(&profile->scratch, "[%s]", pu_stop_name(key->stop));
		label = (struct label){ .name = add_scratch(profile), .kind = LABEL_BROKEN };
		root->reason = add_label(profile, &label);
	}
	if (root->thread == PROFILE_FAILED || root->reason == PROFILE_FAILED ||
	    !pu_array_push(&profile->roots, root))
		return PROFILE_FAILED;
	return root->index;
}

static uint32_t add_root(struct profile *profile, const struct pu_sample *sample)
{
	struct root_key key = {
		.comm = (uintptr_t)sample->comm,
		.event = sample->event->index,
		.stop = pu_stop_is_broken(sample->stop) ? sample->stop : PU_STOP_WHOLE,
		.pid = profile->flags & PROFILE_THREADS ? sample->pid : 0,
		.tid = profile->flags & PROFILE_THREADS ? sample->tid : 0,
	};
	struct digest digest = digest_of(&key, sizeof(key));
	uint32_t index = find_index(&profile->roots_by_digest, digest);

	if (index != PROFILE_FAILED)
		return index;
	return keep_index(&profile->roots_by_digest, digest,
			  make_root(profile, &key, sample->comm));
}

static bool make_key(struct profile *profile, const struct pu_sample *sample,
		     struct arrival *arrival)
{
	/* Enough for short runs, and for the length that is copied along with the last. */
	size_t room = 2 + SHORT_RUN * (size_t)sample->frame_count;
	size_t used = 1;

	if (!pu_array_reserve(&arrival->key, room) ||
	    (arrival->key.items[0] = add_root(profile, sample)) == PROFILE_FAILED)
		return false;
	for (uint32_t i = 0; i < sample->frame_count; i++) {
		const struct pu_frame *frame = &sample->frames[i];
		struct run *run = by_location_entry(&profile->runs, frame->location, sizeof(*run));

		if (pu_unlikely(!run || (!run->length && !fill_run(profile, frame, run))))
			return false;
		if (pu_likely(run->length <= SHORT_RUN)) {
			memcpy(arrival->key.items + used, run, sizeof(*run));
		} else {
			room += run->length;
			if (!pu_array_reserve(&arrival->key, room))
				return false;
			memcpy(arrival->key.items + used, profile->long_runs.items + run->frames[0],
			       run->length * sizeof(uint32_t));
		}
		used += run->length;
	}
	arrival->key.count = used;
	return true;
}

static uint32_t make_stack(struct profile *profile, const struct arrival *arrival)
{
	const uint32_t *key = arrival->key.items;
	size_t depth = arrival->key.count - 1;
	struct stack stack = {
		.root = profile->roots.items[key[0]],
		.frames = pu_arena_copy(&profile->arena, key + 1, depth * sizeof(*key)),
		.depth = depth,
	};

	return stack.frames && pu_array_push(&profile->stacks, stack) ? profile->stacks.count - 1 :
									PROFILE_FAILED;
}

static bool count_arrival(struct profile *profile, struct arrival *arrival)
{
	struct pu_map *map = &profile->stacks_by_digest;
	uint32_t index;

	if (!arrival->key.count)
		return true;
	index = find_index(map, arrival->digest);
	if (index == PROFILE_FAILED)
		index = keep_index(map, arrival->digest, make_stack(profile, arrival));
	if (index == PROFILE_FAILED)
		return false;
	arrival->key.count = 0;
	profile->stacks.items[index].weight.samples++;
	profile->stacks.items[index].weight.period += arrival->period;
	return !(profile->flags & PROFILE_MOMENTS) ||
	       pu_array_push(&profile->moments,
			     (struct moment){ arrival->time, arrival->period, index });
}

/* A sample is counted after the next has come, by when its place in the map is in the cache. */
bool profile_add(struct profile *profile, const struct pu_sample *sample)
{
	const struct pu_map *map = &profile->stacks_by_digest;
	struct arrival *previous = &profile->arrivals[profile->latest];
	struct arrival *arrival = &profile->arrivals[profile->latest ^= 1];

	if (!make_key(profile, sample, arrival))
		return false;
	arrival->digest = digest_of(arrival->key.items, arrival->key.count * sizeof(uint32_t));
	arrival->time = sample->time;
	arrival->period = sample->period;
	if (map->count)
		pu_prefetch(
			&map->slots[pu_map_home(map, arrival->digest.high, arrival->digest.low)]);
	return count_arrival(profile, previous);
}

bool profile_finish(struct profile *profile)
{
	return count_arrival(profile, &profile->arrivals[profile->latest]);
}

struct weight profile_total(const struct profile *profile, uint32_t event)
{
	struct weight total = {};

	PROFILE_FOR_STACKS (profile, event, stack) {
		total.samples += stack->weight.samples;
		total.period += stack->weight.period;
	}
	return total;
}

void profile_describe_label(const struct profile *profile, uint32_t index, struct text *text)
{
	const struct label *label = profile_label(profile, index);

	text_add_string(text, profile_string(profile, label->name));
	if (label->file)
		text_add_format(text, " %s:%" PRIu32,
				basename(profile_string(profile, label->file)), label->line);
}

void profile_free(struct profile *profile)
{
	pu_pool_free(&profile->strings);
	pu_pool_free(&profile->labels);
	pu_array_free(&profile->roots);
	pu_array_free(&profile->stacks);
	pu_array_free(&profile->sites);
	pu_array_free(&profile->moments);
	pu_arena_free(&profile->arena);
	pu_map_free(&profile->strings_by_address);
	pu_map_free(&profile->labels_by_digest);
	pu_map_free(&profile->roots_by_digest);
	pu_map_free(&profile->stacks_by_digest);
	by_location_free(&profile->runs);
	pu_array_free(&profile->long_runs);
	pu_array_free(&profile->arrivals[0].key);
	pu_array_free(&profile->arrivals[1].key);
	text_free(&profile->scratch);
}
