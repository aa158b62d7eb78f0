#include "recorder/chores.h"

#include "base/error.h"
#include "binary/cache.h"
#include "symbol/namer.h"

#include <errno.h>

struct job {
	struct pu_binary *binary;     /* Retained, so that its file stays open. */
	const struct pu_place *place; /* To be named; NULL if the binary is to be cached. */
};

struct jobs {
	PU_ARRAY(struct job) all;
};

struct chores {
	unsigned wanted;
	pthread_t thread;
	bool is_running;

	pthread_mutex_t lock; /* Guards the next three. */
	pthread_cond_t changed;
	struct jobs waiting;
	bool is_ending;

	/* The thread's own. */
	struct pu_context context;
	struct pu_namer *namer;
	struct pu_map named; /* By location id. */
	PU_ARRAY(const struct pu_place *) nameless_jit;
	bool has_warned;
};

static void cache_binary(struct chores *chores, struct pu_binary *binary)
{
	struct pu_error error;

	if (pu_binary_cache(binary, &error) == PU_OK || chores->has_warned)
		return;
	pu_log(&chores->context, PU_LOG_WARNING, "%s; -N does without the build-id cache",
	       error.message);
	chores->has_warned = true;
}

static void note_named(struct chores *chores, const struct pu_place *place)
{
	if (!pu_map_put(&chores->named, place->location.id, 0, true))
		pu_out_of_memory(&chores->context);
}

static void name_place(struct chores *chores, const struct pu_place *place)
{
	const struct pu_name *name = pu_namer_name(chores->namer, place);

	if (name && name->symbol)
		note_named(chores, place);
	else if (place->binary->module.kind == PU_MODULE_JIT &&
		 !pu_array_push(&chores->nameless_jit, place))
		pu_out_of_memory(&chores->context);
}

/* Some runtimes write their names only when they exit. */
static void name_jit_again(struct chores *chores)
{
	for (size_t i = 0; i < chores->nameless_jit.count; i++)
		pu_jit_expect_news(chores->nameless_jit.items[i]->binary);
	for (size_t i = 0; i < chores->nameless_jit.count; i++) {
		const struct pu_place *place = chores->nameless_jit.items[i];
		bool is_timeless;
		const struct pu_jit_code *code =
			pu_jit_find(place->binary, place->location.elf_vaddr, 0, &is_timeless);

		if (code && *code->name)
			note_named(chores, place);
	}
}

/* Waits for jobs, and trades the empty list for them. Returns false at the end. */
static bool take_jobs(struct chores *chores, struct jobs *jobs)
{
	struct jobs empty = *jobs;

	pthread_mutex_lock(&chores->lock);
	while (!chores->waiting.all.count && !chores->is_ending)
		pthread_cond_wait(&chores->changed, &chores->lock);
	*jobs = chores->waiting;
	chores->waiting = empty;
	pthread_mutex_unlock(&chores->lock);
	return jobs->all.count;
}

static void *work(void *data)
{
	struct chores *chores = data;
	struct jobs jobs = {};

	for (; take_jobs(chores, &jobs); jobs.all.count = 0) {
		for (size_t i = 0; i < jobs.all.count; i++) {
			const struct job *job = &jobs.all.items[i];

			if (job->place)
				name_place(chores, job->place);
			else
				cache_binary(chores, job->binary);
			pu_binary_release(job->binary);
		}
	}
	pu_array_free(&jobs.all);
	name_jit_again(chores);
	return nullptr;
}

struct chores *chores_new(const struct pu_options *options, unsigned wanted)
{
	struct chores *chores = calloc(1, sizeof(*chores));
	struct pu_options naming = *options;
	int failure;

	naming.detail = PU_DETAIL_SYMBOLS;
	naming.flags |= PU_NO_DEMANGLE;
	if (!chores || pu_context_init(&chores->context, &naming, nullptr) != PU_OK) {
		free(chores);
		return nullptr;
	}
	chores->wanted = wanted;
	chores->namer = pu_namer_new(&chores->context);
	failure = chores->namer ? pthread_create(&chores->thread, nullptr, work, chores) : ENOMEM;
	chores->is_running = !failure;
	if (!failure)
		return chores;
	chores_free(chores);
	errno = failure;
	return nullptr;
}

static bool add_job(struct chores *chores, struct pu_binary *binary, const struct pu_place *place)
{
	bool added;

	pthread_mutex_lock(&chores->lock);
	added = pu_array_push(&chores->waiting.all, (struct job){ binary, place });
	if (added)
		pu_binary_retain(binary);
	pthread_mutex_unlock(&chores->lock);
	return added;
}

bool chores_add_binary(struct chores *chores, struct pu_binary *binary)
{
	if (chores->wanted & CHORE_CACHE && !add_job(chores, binary, nullptr))
		return false;
	chores_wake(chores); /* A binary's first jobs are the slow ones. */
	return true;
}

bool chores_add_location(struct chores *chores, const struct pu_location *location)
{
	const struct pu_place *place = pu_place_of(location);

	return !(chores->wanted & CHORE_NAME) || !place->binary ||
	       add_job(chores, place->binary, place);
}

void chores_wake(struct chores *chores)
{
	pthread_mutex_lock(&chores->lock);
	if (chores->waiting.all.count)
		pthread_cond_signal(&chores->changed);
	pthread_mutex_unlock(&chores->lock);
}

enum pu_status chores_finish(struct chores *chores, struct pu_error *error)
{
	pthread_mutex_lock(&chores->lock);
	chores->is_ending = true;
	pthread_cond_signal(&chores->changed);
	pthread_mutex_unlock(&chores->lock);
	if (chores->is_running)
		pthread_join(chores->thread, nullptr);
	chores->is_running = false;
	return pu_context_status(&chores->context, error);
}

bool chores_is_named(const struct chores *chores, uint32_t location_id)
{
	return pu_map_get(&chores->named, location_id, 0);
}

void chores_free(struct chores *chores)
{
	if (!chores)
		return;
	chores_finish(chores, nullptr);
	pu_namer_free(chores->namer);
	pu_map_free(&chores->named);
	pu_array_free(&chores->nameless_jit);
	pu_array_free(&chores->waiting.all);
	pu_context_destroy(&chores->context);
	free(chores);
}
