#include "pipeline/batch.h"

#include "base/error.h"
#include "perfdata/tracepoint.h"

enum { CACHE_LINE = 64 };

static void note_malformed(struct pu_batch *batch, const struct pu_record *record)
{
	if (batch->malformed_at)
		return;
	batch->malformed_at = PU_MAX(record->file_offset, 1);
	batch->malformed_type = record->type;
}

/* ---- Reading ---- */

static enum pu_status read_sample(struct pu_batch *batch, struct pu_engine *engine, size_t index)
{
	struct pu_batch_sample *sample;

	if (!pu_array_reserve(&batch->samples, 1))
		return PU_ERR_NOMEM;
	sample = &batch->samples.items[batch->samples.count];
	sample->record = index;
	if (!pu_machine_moment(engine->machine, &batch->window.records.items[index],
			       &sample->moment))
		return PU_ERR_NOMEM;
	batch->samples.count++;
	return PU_OK;
}

static enum pu_status read_record(struct pu_batch *batch, struct pu_engine *engine, size_t index)
{
	const struct pu_record *record = &batch->window.records.items[index];
	uint64_t lost;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return read_sample(batch, engine, index);
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		if (!pu_decode_lost(&engine->source->header, record, &lost))
			return PU_ERR_MALFORMED;
		batch->tally.lost_records += lost;
		return PU_OK;
	case PERF_RECORD_THROTTLE:
		batch->tally.throttles++;
		return PU_OK;
	default:
		return pu_machine_apply(engine->machine, record);
	}
}

enum pu_status pu_batch_read(struct pu_batch *batch, struct pu_engine *engine,
			     struct pu_error *error)
{
	struct pu_source *source = engine->source;
	enum pu_status status;

	batch->window.records.count = batch->samples.count = batch->frames.count = 0;
	batch->counters.count = batch->unnamed.count = batch->binaries.count = 0;
	batch->malformed_at = 0;
	pu_arena_free(&batch->fields);

	status = source->ops->read(source, &batch->window, error);
	if (status != PU_OK)
		return status;
	batch->tally = (struct pu_stats){ .bytes_read = source->bytes_read };
	for (size_t i = 0; i < batch->window.records.count; i++) {
		status = read_record(batch, engine, i);
		if (status == PU_ERR_MALFORMED)
			note_malformed(batch, &batch->window.records.items[i]);
		else if (status != PU_OK)
			pu_out_of_memory(&engine->context);
	}
	return PU_OK;
}

void pu_batch_release(struct pu_batch *batch, struct pu_engine *engine)
{
	for (size_t i = 0; i < batch->samples.count; i++)
		pu_moment_free(&batch->samples.items[i].moment);
	engine->source->ops->release(engine->source, &batch->window);
}

/* ---- Unwinding ---- */

static bool add_counters(struct pu_batch *batch, const struct pu_header *header,
			 const struct pu_record *record, struct pu_batch_sample *sample)
{
	struct pu_counter counter;

	sample->first_counter = batch->counters.count;
	sample->counter_count = 0;
	if (!(record->event->attr.sample_type & PERF_SAMPLE_READ))
		return true;
	for (; pu_decode_counter(header, record, sample->counter_count, &counter);
	     sample->counter_count++)
		if (!pu_array_push(&batch->counters, counter))
			return false;
	return true;
}

/* A sample's kernel, in which a tracepoint's fields may point at functions. */
struct kernel {
	struct pu_namer *namer;
	struct pu_trace_cache *cache;
	struct pu_view view;
};

static const char *find_function(void *data, uint64_t address, uint64_t *offset)
{
	const struct kernel *kernel = data;
	struct pu_site *site;

	if (!kernel->namer)
		return nullptr;
	site = pu_trace_find(kernel->cache, &kernel->view, address, false)->site;
	if (!pu_site_is_named(site))
		pu_site_set_name(site, pu_namer_name(kernel->namer, &site->place));
	*offset = site->place.location.name->symbol_offset;
	return site->place.location.name->symbol;
}

static bool add_fields(struct pu_batch *batch, const struct pu_engine *engine,
		       struct pu_worker *worker, const struct pu_raw_sample *raw,
		       struct pu_batch_sample *sample)
{
	const struct pu_perf_event *event = batch->window.records.items[sample->record].event;
	struct kernel kernel = { engine->namer, &worker->walker->cache,
				 pu_view_of(&sample->moment.kernel, nullptr, sample->public.time) };
	const char *text = nullptr;

	if (!(event->public.flags & PU_EVENT_TRACEPOINT) ||
	    engine->context.options.flags & PU_NO_FIELDS)
		return true;
	if (!worker->tracepoints)
		worker->tracepoints = pu_tracepoints_new(&engine->source->header);
	if (worker->tracepoints)
		text = pu_tracepoints_format(worker->tracepoints, raw,
					     (struct pu_function_finder){ find_function, &kernel });
	sample->public.fields = text ? pu_arena_strdup(&batch->fields, text) : nullptr;
	return sample->public.fields != nullptr;
}

static bool unwind_sample(struct pu_batch *batch, struct pu_engine *engine,
			  struct pu_worker *worker, struct pu_batch_sample *sample)
{
	const struct pu_record *record = &batch->window.records.items[sample->record];
	const struct pu_header *header = &engine->source->header;
	struct pu_raw_sample raw;
	struct pu_stack_source source = { engine, record, &raw, &sample->moment };

	sample->first_frame = batch->frames.count;
	sample->is_malformed = !pu_decode_sample(header, record, &raw);
	if (sample->is_malformed) {
		note_malformed(batch, record);
		return true;
	}
	sample->public = (struct pu_sample){
		.event = &record->event->public,
		.comm = sample->moment.comm,
		.pid = record->pid,
		.tid = record->tid,
		.cpu = raw.cpu,
		.time = record->time,
		.period = raw.period,
	};
	return pu_stack_build(worker->walker, &source, &batch->frames, &sample->public) &&
	       add_counters(batch, header, record, sample) &&
	       add_fields(batch, engine, worker, &raw, sample);
}

/* A sample's bytes come from main memory. Its fields are at its start, but for one at its end. */
static void prefetch_sample(const struct pu_batch *batch, size_t index, size_t from, size_t to)
{
	const struct pu_record *record;

	if (index >= batch->samples.count)
		return;
	record = &batch->window.records.items[batch->samples.items[index].record];
	for (size_t offset = from; offset < PU_MIN(to, record->size); offset += CACHE_LINE)
		pu_prefetch(record->bytes + offset);
	pu_prefetch(record->bytes + record->size - 2 * sizeof(uint64_t));
}

static bool add_binary(struct pu_batch *batch, struct pu_binary *binary)
{
	for (size_t i = batch->binaries.count; i--;)
		if (batch->binaries.items[i] == binary)
			return true;
	return pu_array_push(&batch->binaries, binary);
}

static bool collect_unnamed(struct pu_batch *batch, struct pu_trace_cache *cache)
{
	for (size_t i = 0; i < cache->unnamed.count; i++) {
		struct pu_site *site = cache->unnamed.items[i];

		if (!pu_array_push(&batch->unnamed, site) || !add_binary(batch, site->place.binary))
			return false;
	}
	cache->unnamed.count = 0;
	return true;
}

static bool unwind_samples(struct pu_batch *batch, struct pu_engine *engine,
			   struct pu_worker *worker)
{
	struct pu_trace_cache *cache = &worker->walker->cache;

	cache->collects_unnamed = engine->namer != nullptr;
	cache->misses = 0;
	for (size_t i = 0; i < batch->samples.count; i++) {
		prefetch_sample(batch, i + 2, 0, 512);
		prefetch_sample(batch, i + 1, 512, 2560);
		if (!unwind_sample(batch, engine, worker, &batch->samples.items[i]))
			return false;
	}
	/* The frames have stopped moving. */
	for (size_t i = 0; i < batch->samples.count && batch->frames.items; i++) {
		struct pu_batch_sample *sample = &batch->samples.items[i];

		sample->public.frames = batch->frames.items + sample->first_frame;
	}
	batch->tally.cache_misses = cache->misses;
	batch->tally.cache_lookups = PU_MAX(batch->frames.count, cache->misses);
	return collect_unnamed(batch, cache);
}

void pu_batch_unwind(struct pu_batch *batch, struct pu_engine *engine, struct pu_worker *worker)
{
	if (!worker->walker)
		worker->walker = pu_walker_create(engine->sites);
	if (!worker->walker || !unwind_samples(batch, engine, worker))
		pu_out_of_memory(&engine->context);
}

/* ---- Naming ---- */

void pu_batch_name(struct pu_batch *batch, struct pu_engine *engine)
{
	for (size_t i = 0; i < batch->unnamed.count; i++) {
		struct pu_site *site = batch->unnamed.items[i];

		if (!pu_site_is_named(site))
			pu_site_set_name(site, pu_namer_name(engine->namer, &site->place));
	}
}

void pu_worker_destroy(struct pu_worker *worker)
{
	pu_walker_free(worker->walker);
	pu_tracepoints_free(worker->tracepoints);
}

void pu_batch_free(struct pu_batch *batch)
{
	pu_array_free(&batch->window.records);
	pu_array_free(&batch->samples);
	pu_array_free(&batch->frames);
	pu_array_free(&batch->counters);
	pu_array_free(&batch->unnamed);
	pu_array_free(&batch->binaries);
	pu_arena_free(&batch->fields);
}
