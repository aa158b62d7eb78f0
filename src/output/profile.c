#include "output/profile.h"

#include <inttypes.h>

enum { SHORT_RUN = 3 };

/* What a location adds to a stack. A short run is copied whole, whatever its length. */
struct run {
	uint32_t frames[SHORT_RUN]; /* If the run is longer, the first is its place in long_runs. */
	uint32_t length;	    /* 0 until it is known. */
};

static uint32_t add_scratch(struct profile *profile)
{
	const char *string = text_string(&profile->scratch);

	if (!string || (!profile->strings.entries.count && pu_pool_add(&profile->strings, "", 0)))
		return PROFILE_FAILED;
	return pu_pool_add(&profile->strings, string, profile->scratch.bytes.count);
}

uint32_t profile_add_string(struct profile *profile, const char *string)
{
	uint64_t known = pu_map_get(&profile->strings_by_address, (uintptr_t)string, 0);
	uint32_t index;

	if (known)
		return known - 1;
	text_clear(&profile->scratch);
	text_add_escaped(&profile->scratch, string);
	index = add_scratch(profile);
	if (index == PROFILE_FAILED ||
	    !pu_map_put(&profile->strings_by_address, (uintptr_t)string, 0, index + 1))
		return PROFILE_FAILED;
	return index;
}

static uint32_t add_function(struct profile *profile, const struct pu_location *location,
			     size_t scope)
{
	const char *function = location->name->scopes[scope].function;

	if (function && *function)
		return profile_add_string(profile, function);
	text_clear(&profile->scratch);
	text_add_function(&profile->scratch, location, scope);
	return add_scratch(profile);
}

static uint32_t add_label(struct profile *profile, const struct label *label)
{
	if (label->name == PROFILE_FAILED || label->module == PROFILE_FAILED ||
	    label->build_id == PROFILE_FAILED || label->file == PROFILE_FAILED)
		return PROFILE_FAILED;
	return pu_pool_add(&profile->labels, label, sizeof(*label));
}

uint32_t profile_add_label(struct profile *profile, const struct pu_location *location,
			   size_t scope)
{
	const struct pu_scope *source = &location->name->scopes[scope];
	const struct pu_module *module = location->module;
	struct label label = { .name = add_function(profile, location, scope) };

	if (profile->flags & PROFILE_MODULES && module->kind != PU_MODULE_NONE) {
		label.module = profile_add_string(profile, module->path);
		label.build_id = profile_add_string(profile, module->build_id);
		label.kind = module->kind == PU_MODULE_KERNEL ? LABEL_KERNEL :
			     module->kind == PU_MODULE_JIT    ? LABEL_JIT :
								LABEL_USER;
	}
	if (profile->flags & PROFILE_INLINING)
		label.is_inlined = scope + 1 < location->name->scope_count;
	if (profile->flags & PROFILE_LINES && source->file) {
		label.file = profile_add_string(profile, source->file);
		label.line = source->line;
	}
	return add_label(profile, &label);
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

static PU_NOINLINE bool fill_root(struct profile *profile, const struct root_key *key,
				  const char *comm)
{
	struct label label = { .name = profile_add_string(profile, *comm ? comm : "[unnamed]"),
			       .kind = LABEL_THREAD };
	struct root root = { key->event, key->pid, key->tid, add_label(profile, &label), NO_LABEL };

	if (pu_stop_is_broken(key->stop)) {
		text_clear(&profile->scratch);
		text_add_format(&profile->scratch, "[%s]", pu_stop_name(key->stop));
		label = (struct label){ .name = add_scratch(profile), .kind = LABEL_BROKEN };
		root.reason = add_label(profile, &label);
	}
	return root.thread != PROFILE_FAILED && root.reason != PROFILE_FAILED &&
	       pu_array_push(&profile->roots, root);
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
	uint32_t index = pu_pool_add(&profile->root_keys, &key, sizeof(key));

	if (index == profile->roots.count && !fill_root(profile, &key, sample->comm))
		return PROFILE_FAILED;
	return index;
}

/* Returns the number of words in the key, or 0 if memory has run out. */
static size_t make_key(struct profile *profile, const struct pu_sample *sample)
{
	/* Enough for short runs, and for the length that is copied along with the last. */
	size_t room = 2 + SHORT_RUN * (size_t)sample->frame_count;
	size_t used = 1;

	if (!pu_array_reserve(&profile->key, room) ||
	    (profile->key.items[0] = add_root(profile, sample)) == PROFILE_FAILED)
		return 0;
	for (uint32_t i = 0; i < sample->frame_count; i++) {
		const struct pu_frame *frame = &sample->frames[i];
		struct run *run = by_location_entry(&profile->runs, frame->location, sizeof(*run));

		if (pu_unlikely(!run || (!run->length && !fill_run(profile, frame, run))))
			return 0;
		if (pu_likely(run->length <= SHORT_RUN)) {
			memcpy(profile->key.items + used, run, sizeof(*run));
		} else {
			room += run->length;
			if (!pu_array_reserve(&profile->key, room))
				return 0;
			memcpy(profile->key.items + used, profile->long_runs.items + run->frames[0],
			       run->length * sizeof(uint32_t));
		}
		used += run->length;
	}
	return used;
}

uint32_t profile_add(struct profile *profile, const struct pu_sample *sample)
{
	size_t words = make_key(profile, sample);
	uint32_t index;

	if (!words || !pu_array_reserve(&profile->weights, 1))
		return PROFILE_FAILED;
	index = pu_pool_add(&profile->stacks, profile->key.items, words * sizeof(uint32_t));
	if (index == PROFILE_FAILED)
		return PROFILE_FAILED;
	if (index == profile->weights.count)
		profile->weights.items[profile->weights.count++] = (struct weight){ 0 };
	profile->weights.items[index].samples++;
	profile->weights.items[index].period += sample->period;
	return index;
}

struct weight profile_total(const struct profile *profile, uint32_t event)
{
	struct weight total = { 0 };

	for (size_t i = 0; i < profile->weights.count; i++) {
		struct stack stack = profile_stack(profile, i);

		if (stack.root->event == event) {
			total.samples += stack.weight.samples;
			total.period += stack.weight.period;
		}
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
	pu_pool_free(&profile->root_keys);
	pu_pool_free(&profile->stacks);
	pu_array_free(&profile->weights);
	pu_array_free(&profile->sites);
	pu_map_free(&profile->strings_by_address);
	by_location_free(&profile->runs);
	pu_array_free(&profile->long_runs);
	pu_array_free(&profile->key);
	text_free(&profile->scratch);
}
