/*
 * A site is a place in code together with the way from there to the caller. It is a fact about a
 * file, so all processes and threads share it. Sites are found without locks and never change, but
 * for the name and the row that are added when needed.
 */
#pragma once

#include "binary/place.h"
#include "guess/guess.h"
#include "table/table.h"

struct pu_site {
	struct pu_place place;
	const struct pu_arch *arch; /* NULL in a recorded call chain, which needs no step. */
	struct pu_site *next;	    /* In its bucket. */
	_Atomic(const struct pu_row *) row, second_row;
	struct pu_step step;
	bool is_call; /* It was reached by a return address. */
};

static inline struct pu_site *pu_site_of(const struct pu_location *location)
{
	return PU_CONTAINER(location, struct pu_site, place.location);
}

/* A trampoline is returned to but never called from, so its place is 1 past its key's. */
static inline unsigned pu_site_shift(const struct pu_site *site)
{
	return site->step.flags & PU_STEP_TRAMPOLINE ? 1 : 0;
}

struct pu_site_key {
	struct pu_binary *binary;
	const struct pu_jit_code *jit_code;
	const struct pu_arch *arch;
	uint64_t file_offset; /* Of the PC, less 1 if `is_call`. */
	bool is_call;
	uint64_t region_start; /* No part of the key, but where a kernel function starts. */
};

/* All sites and tables of a session or an unwinder. Any number of threads. */
struct pu_sites;

/* Returns NULL if memory has run out. Free them before the catalog. */
struct pu_sites *pu_sites_new(struct pu_context *context);
void pu_sites_free(struct pu_sites *sites);

/* The site of every address that is in no known code. */
struct pu_site *pu_sites_nowhere(struct pu_sites *sites);

/* What one thread needs to make sites. */
struct pu_surveyor {
	struct pu_sites *sites;
	struct pu_context *context;
	struct pu_guesser *guesser;
	struct pu_arena *arena; /* Its own, but the sites keep it. */
};

[[nodiscard]] bool pu_surveyor_init(struct pu_surveyor *surveyor, struct pu_sites *sites);
void pu_surveyor_destroy(struct pu_surveyor *surveyor);

/* Finds or makes a site. NULL if memory has run out. */
struct pu_site *pu_site_get(struct pu_surveyor *surveyor, const struct pu_site_key *key);

/* The whole row of a site whose step is no stop. NULL if memory has run out. */
const struct pu_row *pu_site_row(struct pu_surveyor *surveyor, struct pu_site *site);

/* The row to try where the site's own has failed, or NULL. */
const struct pu_row *pu_site_second_row(struct pu_surveyor *surveyor, struct pu_site *site);

bool pu_site_is_named(const struct pu_site *site);
/* The first name given stays. NULL means that nothing is known. */
void pu_site_set_name(struct pu_site *site, const struct pu_name *name);
