#include "perfdata/tracing_data.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#define MAGIC "\027\010Dtracing"

enum { MAX_NAME_SIZE = 256 };

static bool take_text(struct pu_cursor *cursor, const char *text)
{
	const uint8_t *bytes = pu_cursor_take(cursor, strlen(text));

	if (bytes && memcmp(bytes, text, strlen(text)) != 0)
		pu_cursor_fail(cursor);
	return !cursor->failed;
}

void pu_tracing_data_open(const struct pu_header *header, struct pu_tracing_data *data)
{
	const struct pu_bytes *feature = &header->features[PU_FEATURE_TRACING_DATA];
	struct pu_cursor *rest = &data->rest;

	*data = (struct pu_tracing_data){ .system = "ftrace" };
	*rest = pu_cursor_over(feature->start, feature->size, false);
	take_text(rest, MAGIC);
	pu_cursor_string(rest); /* The version. */
	data->is_big_endian = pu_cursor_u8(rest);
	rest->swap = data->is_big_endian != PU_HOST_IS_BIG_ENDIAN;
	data->long_size = pu_cursor_u8(rest);
	pu_cursor_u32(rest); /* The page size. */
	/* "header_page" and "header_event" describe ftrace's own ring buffer. */
	for (int i = 0; i < 2; i++) {
		pu_cursor_string(rest);
		pu_cursor_take(rest, pu_cursor_u64(rest));
	}
	data->formats_left = pu_cursor_u32(rest);
}

/* A format begins "name: sched_switch\nID: 316\n". */
static void read_name_and_id(struct pu_cursor text, struct pu_tracepoint_format *format)
{
	take_text(&text, "name: ");
	format->name = (struct pu_bytes){ text.next, 0 };
	while (isgraph(pu_cursor_u8(&text)) && format->name.size < MAX_NAME_SIZE)
		format->name.size++;
	format->id = take_text(&text, "ID: ") ? 0 : UINT64_MAX;
	for (int digit; isdigit(digit = pu_cursor_u8(&text));)
		format->id = format->id * 10 + (digit - '0');
}

bool pu_tracing_data_next(struct pu_tracing_data *data, struct pu_tracepoint_format *format)
{
	struct pu_cursor *rest = &data->rest, text;

	while (!data->formats_left && !rest->failed) {
		if (!data->has_systems)
			data->systems_left = pu_cursor_u32(rest);
		data->has_systems = true;
		if (!data->systems_left)
			return false;
		data->systems_left--;
		data->system = pu_cursor_string(rest);
		data->formats_left = pu_cursor_u32(rest);
	}
	text = pu_cursor_split(rest, pu_cursor_u64(rest));
	if (rest->failed)
		return false;
	data->formats_left--;
	format->system = data->system;
	format->text = (struct pu_bytes){ text.next, text.left };
	read_name_and_id(text, format);
	return true;
}

struct pu_cursor pu_tracing_data_strings(struct pu_tracing_data *data)
{
	pu_cursor_take(&data->rest, pu_cursor_u32(&data->rest)); /* kallsyms, long left empty. */
	return pu_cursor_split(&data->rest, pu_cursor_u32(&data->rest));
}

static bool collect_names(struct pu_header *header, struct pu_map *name_by_id)
{
	struct pu_tracepoint_format format;
	struct pu_tracing_data data;

	pu_tracing_data_open(header, &data);
	while (pu_tracing_data_next(&data, &format)) {
		char name[2 * MAX_NAME_SIZE + 2];
		const char *copy;

		if (!format.name.size)
			continue;
		snprintf(name, sizeof(name), "%.*s:%.*s", MAX_NAME_SIZE, format.system,
			 (int)format.name.size, (const char *)format.name.start);
		copy = pu_arena_strdup(&header->arena, name);
		if (!copy || !pu_map_put_pointer(name_by_id, format.id, 0, copy))
			return false;
	}
	return true;
}

bool pu_tracing_data_name_events(struct pu_header *header)
{
	struct pu_map name_by_id = {};
	bool ok = collect_names(header, &name_by_id);

	for (size_t i = 0; i < header->events.count; i++) {
		struct pu_perf_event *event = header->events.items[i];

		if (!event->public.name && event->attr.type == PERF_TYPE_TRACEPOINT)
			event->public.name = pu_map_get_pointer(&name_by_id, event->attr.config, 0);
	}
	pu_map_free(&name_by_id);
	return ok;
}

static void encode_sized(struct pu_encoder *out, const char *text)
{
	pu_encode_u64(out, strlen(text));
	pu_encode_bytes(out, text, strlen(text));
}

static void encode_empty_format(struct pu_encoder *out, uint64_t id)
{
	char text[256];

	snprintf(text, sizeof(text),
		 "name: unknown\nID: %" PRIu64 "\nformat:\n"
		 "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		 "\n\nprint fmt: \"\"\n",
		 id);
	encode_sized(out, text);
}

void pu_encode_empty_formats(struct pu_encoder *out, const struct pu_header *header)
{
	const uint8_t machine[] = { out->swap != PU_HOST_IS_BIG_ENDIAN, sizeof(uint64_t) };
	uint32_t count = 0;

	for (size_t i = 0; i < header->events.count; i++)
		count += header->events.items[i]->attr.type == PERF_TYPE_TRACEPOINT;
	if (!count)
		return;
	pu_encode_bytes(out, MAGIC "0.5", sizeof(MAGIC "0.5"));
	pu_encode_bytes(out, machine, sizeof(machine));
	pu_encode_u32(out, 4096); /* The page size. */
	pu_encode_bytes(out, "header_page", sizeof("header_page"));
	encode_sized(out, "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
			  "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n");
	pu_encode_bytes(out, "header_event", sizeof("header_event"));
	encode_sized(out, "");
	pu_encode_u32(out, count);
	for (size_t i = 0; i < header->events.count; i++)
		if (header->events.items[i]->attr.type == PERF_TYPE_TRACEPOINT)
			encode_empty_format(out, header->events.items[i]->attr.config);
	pu_encode_zeros(out, 3 * sizeof(uint32_t)); /* No other systems, kallsyms or strings. */
}
