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
	PROFILE_HOSTS = 1 << 2, /* Inlined copies, by their symbol and how deep in it they lie. */
	PROFILE_LINES = 1 << 3,
	PROFILE_THREADS = 1 << 4,
	PROFILE_LOCATIONS = 1 << 5, /* Stacks hold indices of `sites` in place of labels. */
	PROFILE_MOMENTS = 1 << 6,   /* Every sample, so that memory grows with the recording. */
};

constexpr uint32_t PROFILE_FAILED = PU_POOL_FAILED;
constexpr uint32_t NO_LABEL = PROFILE_FAILED - 1;

enum label_kind : uint32_t { LABEL_USER, LABEL_KERNEL, LABEL_JIT, LABEL_THREAD, LABEL_BROKEN };

/* What is not told apart is 0. Strings are indices in the profile's, of which the first is "". */
struct label {
	uint64_t host_vaddr; /* Of the symbol into which it is inlined. */
	uint32_t host;	     /* The name of that symbol. */
	uint32_t inline_depth;
	uint32_t name;
	uint32_t module, build_id;
	uint32_t file, line;
	enum label_kind kind;
};

struct root {
	uint32_t index;
	uint32_t event;
	int32_t pid, tid;
	uint32_t thread; /* A label with its name. */
	uint32_t reason; /* A label such as "[file missing]" if it is broken, else NO_LABEL. */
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

struct moment {
	uint64_t time, period;
	uint32_t stack;
};

struct digest {
	uint64_t high, low;
};

/* A sample that is yet to be counted. */
struct arrival {
	PU_ARRAY(uint32_t) key; /* Its root's index and its frames; empty if there is no sample. */
	struct digest digest;
	uint64_t time, period;
};

/* All zeros but the flags is an empty profile. */
struct profile {
	unsigned flags;
	struct pu_pool strings; /* Escaped. */
	struct pu_pool labels;
	PU_ARRAY(const struct root *) roots;
	PU_ARRAY(struct stack) stacks;
	PU_ARRAY(struct site) sites;
	PU_ARRAY(struct moment) moments;

	struct pu_arena arena;
	struct pu_map strings_by_address, labels_by_digest, roots_by_digest, stacks_by_digest;
	struct by_location runs;
	PU_ARRAY(uint32_t) long_runs;
	struct arrival arrivals[2];
	unsigned latest; /* Of the arrivals. */
	struct text scratch;
};

/* These return false if memory has run out. Call the second after the last sample. */
bool profile_add(struct profile *profile, const struct pu_sample *sample);
bool profile_finish(struct profile *profile);

/* These return an index, or PROFILE_FAILED if memory has run out. */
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

/* Runs the statement that follows for each stack of one event. */
#define PROFILE_FOR_STACKS(profile, event_index, each) \
	for (const struct stack *(each) = profile_next_stack(profile, event_index, 0); each; \
	     (each) = profile_next_stack(profile, event_index, \
					 (each) - (profile)->stacks.items + 1))

static inline const struct stack *profile_next_stack(const struct profile *profile, uint32_t event,
						     size_t index)
{
	for (; index < profile->stacks.count; index++)
		if (profile->stacks.items[index].root->event == event)
			return &profile->stacks.items[index];
	return nullptr;
}

/* What heads a stack where its thread does not: the reason, or the thread if that is all. */
static inline uint32_t stack_heading(const struct stack *stack)
{
	return stack->depth || stack->root->reason != NO_LABEL ? stack->root->reason :
								 stack->root->thread;
}

struct weight profile_total(const struct profile *profile, uint32_t event);

/* Adds "function", or "function file.c:12". */
void profile_describe_label(const struct profile *profile, uint32_t index, struct text *text);
