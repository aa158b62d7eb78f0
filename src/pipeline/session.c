/* Level 1 of the public interface: sets up the pipeline, and deals out its batches' samples. */
#include "pipeline/session.h"

#include "base/error.h"
#include "capture/capture.h"
#include "pipeline/scheduler.h"

#include <inttypes.h>

struct pu_session {
	struct pu_engine engine;
	struct pu_scheduler *scheduler;
	struct pu_stats stats;
	struct pu_error damage; /* The first malformed record, which is reported last. */

	const struct pu_batch *batch; /* The one being dealt out, or NULL. */
	size_t next_record, next_sample;

	/* A group read is dealt out as one sample for each counter that has moved. */
	const struct pu_batch_sample *group;
	size_t next_counter;
	struct pu_sample member;
	struct pu_map counter_values;
};

/* ---- Opening and closing ---- */

/* A tool that rewrites a recording may put its own machine's name in the header. */
static enum pu_status choose_arch(struct pu_engine *engine, struct pu_error *error)
{
	const struct pu_header *header = &engine->source->header;
	const char *chosen = engine->context.options.arch;

	engine->arch = pu_arch_by_name(chosen ? chosen : header->public.arch);
	if (chosen && !engine->arch)
		return pu_fail(
			error, PU_ERR_INVALID,
			"unknown architecture '%s': use x86_64, i386, aarch64, arm or riscv64",
			chosen);
	for (size_t i = 0; !chosen && engine->arch && i < header->events.count; i++)
		if (header->events.items[i]->attr.sample_regs_user & engine->arch->refused_mask)
			engine->arch = nullptr;
	return PU_OK;
}

static bool start_engine(struct pu_engine *engine)
{
	const struct pu_source *source = engine->source;
	bool wants_names = engine->context.options.detail != PU_DETAIL_ADDRESSES;

	engine->catalog = pu_catalog_new(&engine->context, &source->header, source->is_live);
	engine->machine = pu_machine_new(&source->header, engine->catalog);
	engine->sites = pu_sites_new(&engine->context);
	engine->namer = wants_names ? pu_namer_new(&engine->context) : nullptr;
	return engine->catalog && engine->machine && engine->sites &&
	       (engine->namer || !wants_names);
}

static enum pu_status new_session(const struct pu_options *options, struct pu_session **result,
				  struct pu_error *error)
{
	struct pu_session *session = calloc(1, sizeof(*session));
	enum pu_status status;

	*result = nullptr;
	if (!session)
		return pu_fail_nomem(error);
	status = pu_context_init(&session->engine.context, options, error);
	if (status == PU_OK)
		*result = session;
	else
		free(session);
	return status;
}

/* Completes a session whose source was opened with the given outcome, or else closes it. */
static enum pu_status finish_opening(enum pu_status status, struct pu_session **result,
				     struct pu_error *error)
{
	struct pu_session *session = *result;

	if (status == PU_OK)
		status = choose_arch(&session->engine, error);
	if (status == PU_OK) {
		session->stats.bytes_total = session->engine.source->bytes_total;
		if (start_engine(&session->engine))
			session->scheduler = pu_scheduler_new(&session->engine);
		if (session->scheduler)
			return PU_OK;
		status = pu_fail_nomem(error);
	}
	pu_session_close(session);
	*result = nullptr;
	return status;
}

enum pu_status pu_session_open(const char *path, const struct pu_options *options,
			       struct pu_session **session, struct pu_error *error)
{
	enum pu_status status = new_session(options, session, error);

	if (status == PU_OK)
		status = pu_reader_open(pu_session_context(*session), path,
					&(*session)->engine.source, error);
	return finish_opening(status, session, error);
}

enum pu_status pu_session_open_fd(int fd, const struct pu_options *options,
				  struct pu_session **session, struct pu_error *error)
{
	enum pu_status status = new_session(options, session, error);

	if (status == PU_OK)
		status = pu_reader_open_fd(pu_session_context(*session), fd,
					   &(*session)->engine.source, error);
	return finish_opening(status, session, error);
}

enum pu_status pu_session_capture(const struct pu_capture_options *capture,
				  const struct pu_options *options, struct pu_session **session,
				  struct pu_error *error)
{
	enum pu_status status = new_session(options, session, error);

	if (status == PU_OK)
		status = pu_capture_open(pu_session_context(*session), capture,
					 &(*session)->engine.source, error);
	return finish_opening(status, session, error);
}

void pu_session_close(struct pu_session *session)
{
	struct pu_engine *engine = session ? &session->engine : nullptr;

	if (!session)
		return;
	pu_scheduler_free(session->scheduler);
	pu_namer_free(engine->namer);
	pu_sites_free(engine->sites);
	pu_machine_free(engine->machine);
	pu_catalog_free(engine->catalog);
	if (engine->source)
		engine->source->ops->close(engine->source);
	pu_context_destroy(&engine->context);
	pu_map_free(&session->counter_values);
	free(session);
}

/* ---- Samples ---- */

static void tally_batch(struct pu_session *session, const struct pu_batch *batch)
{
	struct pu_stats *stats = &session->stats;

	stats->lost_records += batch->tally.lost_records;
	stats->throttles += batch->tally.throttles;
	stats->cache_lookups += batch->tally.cache_lookups;
	stats->cache_misses += batch->tally.cache_misses;
	stats->bytes_read = batch->tally.bytes_read;
	if (batch->malformed_at && session->damage.status == PU_OK)
		pu_fail(&session->damage, PU_ERR_MALFORMED,
			"%s: damaged at offset %" PRIu64 ": the fields of a record of type %" PRIu32
			" do not fit in it",
			session->engine.source->name, batch->malformed_at, batch->malformed_type);
}

static enum pu_status next_batch(struct pu_session *session, bool keep_window,
				 struct pu_error *error)
{
	struct pu_context *context = &session->engine.context;
	const struct pu_batch *batch = nullptr;
	enum pu_status status = PU_ERR_NOMEM;

	session->batch = nullptr;
	session->next_record = session->next_sample = 0;
	if (!context->out_of_memory)
		status = pu_scheduler_next(session->scheduler, keep_window, &batch, error);
	if (context->out_of_memory)
		return pu_fail_nomem(error);
	if (status == PU_OK) {
		session->batch = batch;
		tally_batch(session, batch);
	} else if ((status == PU_END || status == PU_ERR_MALFORMED) && session->damage.status) {
		status = pu_fail(error, session->damage.status, "%s", session->damage.message);
	}
	return status;
}

/* The batch's next sample, counted, or NULL if that one is malformed. */
static const struct pu_batch_sample *take_sample(struct pu_session *session)
{
	const struct pu_batch_sample *sample =
		&session->batch->samples.items[session->next_sample++];

	if (sample->is_malformed)
		return nullptr;
	session->stats.samples++;
	session->stats.samples_by_stop[sample->public.stop]++;
	return sample;
}

/* Makes `member` the group's next counter that has moved, or returns false. */
static bool take_member(struct pu_session *session)
{
	const struct pu_batch_sample *group = session->group;

	while (session->next_counter < group->counter_count) {
		const struct pu_counter *counter =
			&session->batch->counters
				 .items[group->first_counter + session->next_counter++];
		const struct pu_event *event = &counter->event->public;
		/* An inherited counter has a value for each thread. */
		uint64_t thread = counter->event->attr.inherit ? group->public.tid : 0;
		uint64_t last = pu_map_get(&session->counter_values, counter->id, thread);

		if (counter->value == last || !counter->value)
			continue;
		if (!pu_map_put(&session->counter_values, counter->id, thread, counter->value))
			pu_out_of_memory(&session->engine.context);
		session->member = group->public;
		session->member.event = event;
		session->member.period = counter->value - (counter->value > last ? last : 0);
		if (event != group->public.event)
			session->member.fields = nullptr;
		return true;
	}
	session->group = nullptr;
	return false;
}

enum pu_status pu_session_next(struct pu_session *session, const struct pu_sample **sample,
			       struct pu_error *error)
{
	*sample = nullptr;
	while (!*sample) {
		const struct pu_batch_sample *taken;
		enum pu_status status;

		if (session->group && take_member(session)) {
			*sample = &session->member;
		} else if (!session->batch ||
			   session->next_sample == session->batch->samples.count) {
			status = next_batch(session, false, error);
			if (status != PU_OK)
				return status;
		} else if ((taken = take_sample(session)) != nullptr) {
			session->group = taken->counter_count ? taken : nullptr;
			session->next_counter = 0;
			*sample = session->group ? nullptr : &taken->public;
		}
	}
	return PU_OK;
}

enum pu_status pu_session_next_record(struct pu_session *session, const struct pu_record **record,
				      const struct pu_sample **sample, struct pu_error *error)
{
	for (;;) {
		const struct pu_batch_sample *taken;

		if (!session->batch ||
		    session->next_record == session->batch->window.records.count) {
			enum pu_status status = next_batch(session, true, error);

			if (status != PU_OK)
				return status;
		}
		*record = &session->batch->window.records.items[session->next_record++];
		*sample = nullptr;
		if ((*record)->type != PERF_RECORD_SAMPLE)
			return PU_OK;
		taken = take_sample(session);
		if (taken) {
			*sample = &taken->public;
			return PU_OK;
		}
	}
}

struct pu_walk_input pu_session_walk_input(struct pu_session *session)
{
	const struct pu_batch_sample *sample =
		&session->batch->samples.items[session->next_sample - 1];
	const struct pu_record *record = &session->batch->window.records.items[sample->record];
	struct pu_raw_sample raw;

	pu_decode_sample(pu_session_header(session), record, &raw);
	if (!raw.abi || !raw.stack_room)
		return (struct pu_walk_input){ .layout = &sample->moment.user };
	return pu_stack_walk_input(
		&(struct pu_stack_source){ &session->engine, record, &raw, &sample->moment });
}

/* ---- The rest ---- */

int pu_session_fd(const struct pu_session *session)
{
	return session->engine.source->is_live ? session->engine.source->poll_fd : -1;
}

void pu_session_stop(struct pu_session *session)
{
	if (session->engine.source->is_live)
		pu_scheduler_stop_source(session->scheduler);
}

const struct pu_recording *pu_session_recording(const struct pu_session *session)
{
	return &pu_session_header(session)->public;
}

const struct pu_stats *pu_session_stats(const struct pu_session *session)
{
	return &session->stats;
}

const struct pu_header *pu_session_header(const struct pu_session *session)
{
	return &session->engine.source->header;
}

struct pu_catalog *pu_session_catalog(const struct pu_session *session)
{
	return session->engine.catalog;
}

struct pu_sites *pu_session_sites(const struct pu_session *session)
{
	return session->engine.sites;
}

struct pu_context *pu_session_context(struct pu_session *session)
{
	return &session->engine.context;
}
