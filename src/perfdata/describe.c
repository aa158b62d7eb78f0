#include "perfdata/describe.h"

#include "base/error.h"
#include "perfdata/attr.h"
#include "perfdata/stack_table.h"

static enum pu_status add_id(struct pu_header *header, struct pu_perf_event *event, uint64_t id,
			     struct pu_error *error)
{
	if (header->event_by_id.count >= PU_MAX_EVENT_IDS)
		return pu_fail(error, PU_ERR_UNSUPPORTED, "more than %d event ids",
			       PU_MAX_EVENT_IDS);
	return pu_header_add_id(header, event, id) ? PU_OK : pu_fail_nomem(error);
}

enum pu_status pu_describe_event(struct pu_header *header, struct pu_cursor attr,
				 struct pu_cursor ids, struct pu_error *error)
{
	enum pu_status status = PU_OK;
	struct perf_event_attr decoded;
	struct pu_perf_event *event;

	if (attr.left < PERF_ATTR_SIZE_VER0)
		return pu_fail(error, PU_ERR_MALFORMED, "an event's attributes are too short");
	if (header->events.count >= PU_MAX_EVENTS)
		return pu_fail(error, PU_ERR_UNSUPPORTED, "more than %d events", PU_MAX_EVENTS);
	pu_attr_read(attr, &decoded);
	event = pu_header_add_event(header, &decoded);
	if (!event)
		return pu_fail_nomem(error);
	while (!status && ids.left >= sizeof(uint64_t))
		status = add_id(header, event, pu_cursor_u64(&ids), error);
	return status;
}

static size_t text_length(struct pu_cursor text)
{
	return text.left ? strnlen((const char *)text.next, text.left) : 0;
}

/* Leaves `*field` alone if the text is empty. */
static bool set_text(struct pu_header *header, const char **field, struct pu_cursor text)
{
	size_t length = text_length(text);
	const char *copy = length ? pu_arena_copy(&header->arena, text.next, length) : *field;

	if (copy)
		*field = copy;
	return copy || !length;
}

static struct pu_cursor take_string(struct pu_cursor *payload)
{
	return pu_cursor_split(payload, pu_cursor_u32(payload));
}

static bool read_command_line(struct pu_header *header, struct pu_cursor payload)
{
	char *line = pu_arena_alloc(&header->arena, payload.left + 1), *end = line;

	if (!line)
		return false;
	for (uint32_t count = pu_cursor_u32(&payload); count; count--) {
		struct pu_cursor word = take_string(&payload);

		if (payload.failed)
			break;
		if (end != line)
			*end++ = ' ';
		end = mempcpy(end, word.next, text_length(word));
	}
	header->public.command_line = line;
	return true;
}

static bool read_event_names(struct pu_header *header, struct pu_cursor payload)
{
	uint32_t count = pu_cursor_u32(&payload), attr_size = pu_cursor_u32(&payload);

	for (uint32_t i = 0; i < count && !payload.failed; i++) {
		struct pu_perf_event *event = nullptr;
		struct pu_cursor name, ids;
		uint64_t id_count;

		pu_cursor_take(&payload, attr_size);
		id_count = pu_cursor_u32(&payload);
		name = take_string(&payload);
		ids = pu_cursor_split(&payload, id_count * sizeof(uint64_t));
		if (id_count)
			event = pu_header_event(header, pu_cursor_u64(&ids));
		if (!event && i < header->events.count)
			event = header->events.items[i];
		if (event && !set_text(header, &event->public.name, name))
			return false;
	}
	return true;
}

static bool read_build_ids(struct pu_header *header, struct pu_cursor payload)
{
	for (;;) {
		struct pu_record record = { .bytes = payload.next };
		struct pu_listed_build_id listed;

		pu_cursor_u32(&payload);
		record.misc = pu_cursor_u16(&payload);
		record.size = pu_cursor_u16(&payload);
		if (!pu_cursor_take(&payload, (uint64_t)record.size - PU_RECORD_HEADER_SIZE) ||
		    !pu_decode_build_id(header, &record, &listed))
			return true;
		if (!pu_array_push(&header->build_ids, listed))
			return false;
	}
}

static void read_clock_data(struct pu_header *header, struct pu_cursor payload)
{
	uint32_t version = pu_cursor_u32(&payload), clock_id = pu_cursor_u32(&payload);
	uint64_t wall_time = pu_cursor_u64(&payload), clock_time = pu_cursor_u64(&payload);

	if (payload.failed || version != 1)
		return;
	header->clock_id = clock_id;
	header->public.wall_clock_offset = wall_time - clock_time;
}

/* simpleperf has a line "name,type,config" for each event, in their order. */
static bool read_simpleperf_names(struct pu_header *header, const char *lines)
{
	for (size_t i = 0; i < header->events.count && *lines; i++) {
		struct pu_cursor name = pu_cursor_over(lines, strcspn(lines, ",\n"), false);

		if (!set_text(header, &header->events.items[i]->public.name, name))
			return false;
		lines += strcspn(lines, "\n");
		lines += *lines == '\n';
	}
	return true;
}

static bool read_simpleperf_meta_info(struct pu_header *header, struct pu_cursor payload)
{
	while (payload.left) {
		const char *key = pu_cursor_string(&payload), *value = pu_cursor_string(&payload);

		if (!strcmp(key, "event_type_info"))
			return read_simpleperf_names(header, value);
	}
	return true;
}

bool pu_feature_is_wanted(uint64_t feature)
{
	if (feature == PU_FEATURE_BPF_PROG_INFO || feature == PU_FEATURE_BPF_BTF)
		return false;
	return feature < PU_FEATURES_OF_PERF_6_1 || feature == PU_FEATURE_ELF_MACHINE ||
	       feature == PU_FEATURE_SIMPLEPERF_META_INFO ||
	       feature == PU_FEATURE_HIPERF_STACK_TABLE;
}

bool pu_describe_feature(struct pu_header *header, uint64_t feature, struct pu_cursor payload)
{
	if (!payload.left || !pu_feature_is_wanted(feature))
		return true;
	if (feature < PU_COUNT(header->features)) {
		if (header->features[feature].size)
			return true;
		payload.next = pu_arena_copy(&header->arena, payload.next, payload.left);
		if (!payload.next)
			return false;
		header->features[feature] = (struct pu_bytes){ payload.next, payload.left };
	}
	switch (feature) {
	case PU_FEATURE_BUILD_ID:
		return read_build_ids(header, payload);
	case PU_FEATURE_HOSTNAME:
		return set_text(header, &header->public.hostname, take_string(&payload));
	case PU_FEATURE_OS_RELEASE:
		return set_text(header, &header->public.os_release, take_string(&payload));
	case PU_FEATURE_ARCH:
		return set_text(header, &header->public.arch, take_string(&payload));
	case PU_FEATURE_COMMAND_LINE:
		return read_command_line(header, payload);
	case PU_FEATURE_EVENT_DESC:
		return read_event_names(header, payload);
	case PU_FEATURE_CLOCK_DATA:
		read_clock_data(header, payload);
		return true;
	case PU_FEATURE_ELF_MACHINE:
		header->elf_machine = pu_cursor_u32(&payload);
		return true;
	case PU_FEATURE_SIMPLEPERF_META_INFO:
		return read_simpleperf_meta_info(header, payload);
	case PU_FEATURE_HIPERF_STACK_TABLE:
		return pu_stack_table_read(header, payload);
	default:
		return true;
	}
}

static enum pu_status read_attr_record(struct pu_header *header, struct pu_cursor body,
				       struct pu_error *error)
{
	struct pu_cursor start = body, attr;
	uint32_t size;

	pu_cursor_u32(&start);
	size = pu_cursor_u32(&start);
	attr = pu_cursor_split(&body, size ? size : PERF_ATTR_SIZE_VER0);
	return pu_describe_event(header, attr, body, error);
}

/* Before perf 3.12, a pipe named its events by their `config`. */
static bool read_event_type(struct pu_header *header, struct pu_cursor body)
{
	uint64_t config = pu_cursor_u64(&body);

	for (size_t i = 0; i < header->events.count; i++) {
		struct pu_perf_event *event = header->events.items[i];

		if (event->attr.config == config && !event->public.name)
			return set_text(header, &event->public.name, body);
	}
	return true;
}

static bool read_event_update(struct pu_header *header, struct pu_cursor body)
{
	uint64_t kind = pu_cursor_u64(&body);
	struct pu_perf_event *event = pu_header_event(header, pu_cursor_u64(&body));

	return kind != PU_EVENT_UPDATE_NAME || !event ||
	       set_text(header, &event->public.name, body);
}

static void read_time_conversion(struct pu_header *header, struct pu_cursor body)
{
	struct pu_time_conversion conversion = {};

	conversion.shift = pu_cursor_u64(&body);
	conversion.multiplier = pu_cursor_u64(&body);
	conversion.zero = pu_cursor_u64(&body);
	if (body.failed || conversion.shift >= 64)
		return;
	/* Older records end here. */
	conversion.cycles = pu_cursor_u64(&body);
	conversion.mask = pu_cursor_u64(&body);
	pu_cursor_u8(&body);
	conversion.is_short = pu_cursor_u8(&body);
	header->time_conversion = conversion;
}

static enum pu_status read_simpleperf_ids(struct pu_header *header, struct pu_cursor body,
					  struct pu_error *error)
{
	enum pu_status status = PU_OK;

	for (uint64_t count = pu_cursor_u64(&body); count && !status; count--) {
		uint64_t index = pu_cursor_u64(&body), id = pu_cursor_u64(&body);

		if (body.failed || index >= header->events.count)
			break;
		status = add_id(header, header->events.items[index], id, error);
	}
	return status;
}

enum pu_status pu_describe_record(struct pu_header *header, uint32_t type, struct pu_cursor body,
				  struct pu_error *error)
{
	uint64_t feature;
	bool ok = true;

	switch (type) {
	case PU_RECORD_ATTR:
		return read_attr_record(header, body, error);
	case PU_RECORD_SIMPLEPERF_EVENT_ID:
		return read_simpleperf_ids(header, body, error);
	case PU_RECORD_FEATURE:
		feature = pu_cursor_u64(&body);
		ok = pu_describe_feature(header, feature, body);
		break;
	case PU_RECORD_EVENT_TYPE:
		ok = read_event_type(header, body);
		break;
	case PU_RECORD_EVENT_UPDATE:
		ok = read_event_update(header, body);
		break;
	case PU_RECORD_TIME_CONV:
		read_time_conversion(header, body);
		break;
	default:
		break;
	}
	return ok ? PU_OK : pu_fail_nomem(error);
}
