#include "perfdata/header.h"

#include "perfdata/attr.h"
#include "perfdata/tracing_data.h"

void pu_header_init(struct pu_header *header)
{
	*header = (struct pu_header){
		.public = { .arch = "", .hostname = "", .os_release = "", .command_line = "" },
		.clock_id = -1,
	};
}

struct pu_perf_event *pu_header_add_event(struct pu_header *header,
					  const struct perf_event_attr *attr)
{
	struct pu_perf_event *event = pu_arena_alloc(&header->arena, sizeof(*event));

	if (!event)
		return nullptr;
	event->attr = *attr;
	event->public.index = header->events.count;
	return pu_array_push(&header->events, event) ? event : nullptr;
}

bool pu_header_add_id(struct pu_header *header, struct pu_perf_event *event, uint64_t id)
{
	if (pu_header_event(header, id))
		return true;
	return pu_array_push(&event->ids, id) &&
	       pu_map_put_pointer(&header->event_by_id, id, 0, event);
}

static bool has_base_name(const char *name, const char *base)
{
	size_t length = strcspn(name, ":");

	return length == strlen(base) && !strncmp(name, base, length);
}

static uint32_t event_flags(const struct pu_perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const char *name = event->public.name;

	if (has_base_name(name, "off-cpu") || has_base_name(name, "preempted") ||
	    has_base_name(name, "offcpu-time"))
		return PU_EVENT_OFF_CPU | PU_EVENT_NANOSECONDS;
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return PU_EVENT_TRACEPOINT;
	if (attr->type == PERF_TYPE_SOFTWARE &&
	    (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK))
		return PU_EVENT_NANOSECONDS;
	/* A software event's address is exact whatever it asks for. */
	return attr->precise_ip && attr->type != PERF_TYPE_SOFTWARE ? PU_EVENT_PRECISE : 0;
}

static bool finish_event(struct pu_header *header, struct pu_perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	char name[PU_ATTR_NAME_SIZE];

	if (!event->public.name) {
		pu_attr_name(attr, name);
		event->public.name = pu_arena_strdup(&header->arena, name);
		if (!event->public.name)
			return false;
	}
	event->public.flags = event_flags(event);
	event->public.sample_type = attr->sample_type;
	event->public.frequency = attr->freq ? attr->sample_freq : 0;
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		event->public.stack_size = attr->sample_stack_user;
	if (attr->use_clockid)
		header->clock_id = attr->clockid;
	return true;
}

bool pu_header_finish(struct pu_header *header)
{
	size_t count = header->events.count;
	const struct pu_event **events = pu_arena_alloc(&header->arena, count * sizeof(*events));

	if (!events || !pu_tracing_data_name_events(header))
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!finish_event(header, header->events.items[i]))
			return false;
		events[i] = &header->events.items[i]->public;
	}
	header->public.events = events;
	header->public.event_count = count;
	return true;
}

void pu_header_destroy(struct pu_header *header)
{
	for (size_t i = 0; i < header->events.count; i++)
		pu_array_free(&header->events.items[i]->ids);
	pu_array_free(&header->events);
	pu_array_free(&header->build_ids);
	pu_map_free(&header->event_by_id);
	pu_map_free(&header->stack_nodes);
	pu_arena_free(&header->arena);
}
