/*
 * Samples added up by stack. A stack is a root (the event, the thread, and why it is broken) and a
 * sequence of labels, one for each function. Everything is numbered in order of first appearance,
 * which depends on nothing but the recording. Memory grows only with what is distinct.
 */
#pragma once

#include "base/pool.h"
#include "output/by_location.h"
#include "output/text.h"

/* What is told apart, beyond a function's name and a thread's name. */
enum profile_flag {
	PROFILE_MODULES = 1 << 0,
	PROFILE_INLINING = 1 << 1, /* A function's inlined copies, from the function itself. */
	PROFILE_LINES = 1 << 2,
	PROFILE_THREADS = 1 << 3,
	PROFILE_LOCATIONS = 1 << 4, /* Stacks hold indices of `sites` in place of labels. */
};

#define PROFILE_FAILED PU_POOL_FAILED
#define NO_LABEL (PROFILE_FAILED - 1)

enum label_kind { LABEL_USER, LABEL_KERNEL, LABEL_JIT, LABEL_THREAD, LABEL_BROKEN };

/* What is not told apart is 0. Strings are indices in the profile's, of which the first is "". */
struct label {
	uint32_t name;
	uint32_t module, build_id;
	uint32_t file, line;
	uint16_t kind; /* An enum label_kind. */
	uint16_t is_inlined;
};

struct root {
	uint32_t event;
	int32_t pid, tid;
	uint32_t thread; /* A label with its name. */
	uint32_t reason; /* A label such as "[file missing]", or NO_LABEL unless the stack is
			    broken. */
};

struct weight {
	uint64_t samples, period;
};

struct stack {
	const struct root *root;
	const uint32_t *frames; /* Innermost first. */
	size_t depth;
	struct weight weight;
};

/* A location, as it first appeared. */
struct site {
	const struct pu_location *location;
	uint64_t address;
};

/* All zeros but the flags is an empty profile. */
struct profile {
	unsigned flags;
	struct pu_pool strings; /* Escaped. */
	struct pu_pool labels;
	PU_ARRAY(struct root) roots;
	struct pu_pool stacks; /* Each is a root's index and the frames. */
	PU_ARRAY(struct weight) weights;
	PU_ARRAY(struct site) sites;

	struct pu_map strings_by_address;
	struct pu_pool root_keys;
	struct by_location runs;
	PU_ARRAY(uint32_t) long_runs;
	PU_ARRAY(uint32_t) key;
	struct text scratch;
};

/* These return an index, or PROFILE_FAILED if memory has run out. */
uint32_t profile_add(struct profile *profile, const struct pu_sample *sample);
uint32_t profile_add_label(struct profile *profile, const struct pu_location *location,
			   size_t scope);
/* The string must stay where it is, and as it is. */
uint32_t profile_add_string(struct profile *profile, const char *string);

void profile_free(struct profile *profile);

static inline const char *profile_string(const struct profile *profile, uint32_t index)
{
	return profile->strings.entries.items[index].bytes;
}

static inline const struct label *profile_label(const struct profile *profile, uint32_t index)
{
	return profile->labels.entries.items[index].bytes;
}

static inline const char *profile_label_name(const struct profile *profile, uint32_t index)
{
	return profile_string(profile, profile_label(profile, index)->name);
}

static inline struct stack profile_stack(const struct profile *profile, size_t index)
{
	const struct pu_pooled *key = &profile->stacks.entries.items[index];
	const uint32_t *words = key->bytes;

	return (struct stack){ &profile->roots.items[words[0]], words + 1,
			       key->size / sizeof(*words) - 1, profile->weights.items[index] };
}

struct weight profile_total(const struct profile *profile, uint32_t event);

/* Adds "function", or "function file.c:12". */
void profile_describe_label(const struct profile *profile, uint32_t index, struct text *text);
