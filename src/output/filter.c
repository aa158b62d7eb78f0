#include "output/filter.h"

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "output/by_location.h"
#include "output/text.h"

enum verdict { UNDECIDED, SHOWN, HIDDEN };

struct substitute {
	const struct pu_location *location; /* NULL if the frame is dropped. */
	bool is_known;
};

struct filter {
	const struct filter_options *options;
	struct pu_recording recording;
	bool *wants_event;
	struct pu_event wall_event;
	const struct pu_event *wall_events[1];

	struct pu_map verdicts; /* By the address of a function's name, as regexec() is slow. */
	struct by_location substitutes;
	struct pu_arena arena;
	struct text name;

	struct pu_sample sample;
	PU_ARRAY(struct pu_frame) frames;
};

static void free_patterns(struct filter_patterns *patterns)
{
	for (size_t i = 0; i < patterns->list.count; i++) {
		regfree(patterns->list.items[i]);
		free(patterns->list.items[i]);
	}
	pu_array_free(&patterns->list);
}

void filter_options_free(struct filter_options *options)
{
	pu_array_free(&options->pids.list);
	pu_array_free(&options->tids.list);
	pu_array_free(&options->comms.list);
	pu_array_free(&options->events.list);
	free_patterns(&options->hide);
	free_patterns(&options->only);
}

static enum pu_status fail_no_event(const struct pu_recording *recording, const char *name,
				    struct pu_error *error)
{
	struct text names = {};
	enum pu_status status;

	for (size_t i = 0; i < recording->event_count; i++)
		text_add_format(&names, "%s%s", i ? ", " : "", recording->events[i]->name);
	if (text_string(&names))
		status = pu_fail(error, PU_ERR_INVALID, "the recording has no event '%s', only: %s",
				 name, names.bytes.items);
	else
		status = pu_fail_nomem(error);
	text_free(&names);
	return status;
}

/* Wants the events whose name is `name` followed by one of `endings`, or by nothing. */
static bool want_events(struct filter *filter, const char *name, const char *endings)
{
	size_t length = strlen(name);
	bool found = false;

	for (size_t i = 0; i < filter->recording.event_count; i++) {
		const char *full = filter->recording.events[i]->name;

		if (strncmp(full, name, length) == 0 && strchr(endings, full[length]))
			found = filter->wants_event[i] = true;
	}
	return found;
}

static enum pu_status choose_events(struct filter *filter, struct pu_error *error)
{
	const struct filter_words *names = &filter->options->events;

	for (size_t i = 0; i < filter->recording.event_count; i++)
		filter->wants_event[i] = !names->list.count;
	for (size_t i = 0; i < names->list.count; i++) {
		const char *name = names->list.items[i];

		if (!want_events(filter, name, "") && !want_events(filter, name, ":/"))
			return fail_no_event(&filter->recording, name, error);
	}
	return PU_OK;
}

/* Cycles that are sampled at a frequency tell the time as well as a clock does. */
static bool tells_cpu_time(const struct pu_event *event)
{
	if (event->flags & (PU_EVENT_OFF_CPU | PU_EVENT_TRACEPOINT))
		return false;
	return event->flags & PU_EVENT_NANOSECONDS ||
	       (event->frequency && strstr(event->name, "cycles") && !strstr(event->name, "stall"));
}

/* Each kind of core has its own part of an event, as cpu_core/cycles/ and cpu_atom/cycles/ are. */
static bool is_part_of(const struct pu_event *part, const struct pu_event *event)
{
	const char *tail = strchr(event->name, '/'), *part_tail = strchr(part->name, '/');

	return part == event || (tail && part_tail && strcmp(tail, part_tail) == 0 &&
				 strcmp(event->name, part->name) != 0 && tells_cpu_time(part));
}

/* Keeps the off-CPU events and one that tells the time on the CPU, lest that be counted twice. */
static enum pu_status choose_wall_events(struct filter *filter, struct pu_error *error)
{
	const struct pu_event *on = nullptr;
	bool has_off = false;

	for (size_t i = 0; i < filter->recording.event_count; i++) {
		const struct pu_event *event = filter->recording.events[i];

		if (filter->wants_event[i] && tells_cpu_time(event) &&
		    (!on || event->flags & ~on->flags & PU_EVENT_NANOSECONDS))
			on = event;
		filter->wants_event[i] = event->flags & PU_EVENT_OFF_CPU;
		has_off |= filter->wants_event[i];
	}
	if (!on || !has_off)
		return pu_fail(
			error, PU_ERR_INVALID,
			has_off ? "--wall needs the time on the CPU: record cpu-clock or cycles" :
				  "--wall needs the time off the CPU: record with --off-cpu");
	for (size_t i = 0; i < filter->recording.event_count; i++)
		filter->wants_event[i] |= is_part_of(filter->recording.events[i], on);
	filter->wall_event = *on;
	filter->wall_event.name = "wall-clock";
	filter->wall_event.index = 0;
	filter->wall_event.flags = PU_EVENT_NANOSECONDS;
	filter->wall_events[0] = &filter->wall_event;
	filter->recording.events = filter->wall_events;
	filter->recording.event_count = 1;
	return PU_OK;
}

enum pu_status filter_new(const struct filter_options *options,
			  const struct pu_recording *recording, struct filter **filter,
			  struct pu_error *error)
{
	struct filter *new = calloc(1, sizeof(*new));
	enum pu_status status;

	if (!new)
		return pu_fail_nomem(error);
	new->options = options;
	new->recording = *recording;
	new->wants_event = calloc(recording->event_count + 1, sizeof(bool));
	status = new->wants_event ? choose_events(new, error) : pu_fail_nomem(error);
	if (status == PU_OK && options->wall)
		status = choose_wall_events(new, error);
	if (status == PU_OK)
		*filter = new;
	else
		filter_free(new);
	return status;
}

void filter_free(struct filter *filter)
{
	if (!filter)
		return;
	free(filter->wants_event);
	pu_map_free(&filter->verdicts);
	by_location_free(&filter->substitutes);
	pu_arena_free(&filter->arena);
	text_free(&filter->name);
	pu_array_free(&filter->frames);
	free(filter);
}

const struct pu_recording *filter_recording(const struct filter *filter)
{
	return &filter->recording;
}

static bool accepts_id(const struct filter_ids *ids, int32_t id)
{
	for (size_t i = 0; i < ids->list.count; i++)
		if (ids->list.items[i] == id)
			return true;
	return !ids->list.count;
}

/* The lists are not split beforehand, as a name may itself hold a comma. */
static bool accepts_comm(const struct filter_words *lists, const char *comm)
{
	for (size_t i = 0; i < lists->list.count; i++) {
		size_t length = strlen(comm);

		for (const char *item = lists->list.items[i];; item++) {
			if (strncmp(item, comm, length) == 0 && strchr(",", item[length]))
				return true;
			item = strchr(item, ',');
			if (!item)
				break;
		}
	}
	return !lists->list.count;
}

bool filter_accepts(const struct filter *filter, const struct pu_sample *sample)
{
	const struct filter_options *options = filter->options;

	return filter->wants_event[sample->event->index] && sample->time >= options->start_time &&
	       (!options->end_time || sample->time <= options->end_time) &&
	       accepts_id(&options->pids, sample->pid) && accepts_id(&options->tids, sample->tid) &&
	       accepts_comm(&options->comms, sample->comm);
}

static bool matches(const struct filter_patterns *patterns, const char *name)
{
	for (size_t i = 0; i < patterns->list.count; i++)
		if (regexec(patterns->list.items[i], name, 0, nullptr, 0) == 0)
			return true;
	return false;
}

/* UNDECIDED if memory has run out. */
static enum verdict judge(struct filter *filter, const struct pu_location *location, size_t scope)
{
	const struct filter_options *options = filter->options;
	const char *function = location->name->scopes[scope].function;
	enum verdict verdict = pu_map_get(&filter->verdicts, (uintptr_t)function, 0);
	const char *name;

	if (verdict != UNDECIDED)
		return verdict;
	text_clear(&filter->name);
	text_add_function(&filter->name, location, scope);
	name = text_string(&filter->name);
	if (!name)
		return UNDECIDED;
	verdict = options->only.list.count && !matches(&options->only, name) ? HIDDEN : SHOWN;
	if (matches(&options->hide, name))
		verdict = HIDDEN;
	if (scope_has_name(&location->name->scopes[scope]) &&
	    !pu_map_put(&filter->verdicts, (uintptr_t)function, 0, verdict))
		return UNDECIDED;
	return verdict;
}

static bool make_substitute(struct filter *filter, const struct pu_location *location,
			    struct substitute *substitute)
{
	size_t count = location->name->scope_count;
	struct {
		struct pu_location location;
		struct pu_name name;
		struct pu_scope scopes[];
	} *copy = pu_arena_alloc(&filter->arena, sizeof(*copy) + count * sizeof(struct pu_scope));

	if (!copy)
		return false;
	copy->location = *location;
	copy->location.name = &copy->name;
	copy->name = (struct pu_name){ .symbol_offset = location->name->symbol_offset,
				       .scopes = copy->scopes };
	for (size_t i = filter->options->no_inline ? count - 1 : 0; i < count; i++) {
		const struct pu_scope *scope = &location->name->scopes[i];
		enum verdict verdict = judge(filter, location, i);

		if (verdict == UNDECIDED)
			return false;
		if (verdict == HIDDEN)
			continue;
		copy->scopes[copy->name.scope_count++] = *scope;
		copy->name.symbol = i == count - 1 ? location->name->symbol : scope->function;
	}
	/* Like perf, give the instruction's own line, even if its function is left out. */
	if (filter->options->no_inline) {
		copy->scopes[0].file = location->name->scopes[0].file;
		copy->scopes[0].line = location->name->scopes[0].line;
	}
	*substitute =
		(struct substitute){ copy->name.scope_count ? &copy->location : nullptr, true };
	return true;
}

static bool substitute_frames(struct filter *filter, const struct pu_sample *sample)
{
	struct pu_sample *result = &filter->sample;

	if (!pu_array_reserve(&filter->frames, sample->frame_count))
		return false;
	result->frames = filter->frames.items;
	result->frame_count = result->kernel_frame_count = 0;
	for (uint32_t i = 0; i < sample->frame_count; i++) {
		struct pu_frame frame = sample->frames[i];
		struct substitute *substitute = by_location_entry(
			&filter->substitutes, frame.location, sizeof(*substitute));

		if (!substitute ||
		    (!substitute->is_known && !make_substitute(filter, frame.location, substitute)))
			return false;
		frame.location = substitute->location;
		if (!frame.location)
			continue;
		filter->frames.items[result->frame_count++] = frame;
		result->kernel_frame_count += i < sample->kernel_frame_count;
	}
	return true;
}

const struct pu_sample *filter_rewrite(struct filter *filter, const struct pu_sample *sample)
{
	const struct filter_options *options = filter->options;
	struct pu_sample *result = &filter->sample;

	*result = *sample;
	if ((options->hide.list.count || options->only.list.count || options->no_inline) &&
	    !substitute_frames(filter, sample))
		return nullptr;
	if (options->max_stack && result->frame_count > options->max_stack) {
		result->frame_count = options->max_stack;
		result->kernel_frame_count = PU_MIN(result->kernel_frame_count, options->max_stack);
		result->stop = PU_STOP_TOO_DEEP;
	}
	if (options->wall) {
		if (!(sample->event->flags & (PU_EVENT_NANOSECONDS | PU_EVENT_OFF_CPU)))
			result->period = 1000000000 / sample->event->frequency;
		result->event = &filter->wall_event;
	}
	return result;
}
