#include "output/json.h"

#include <yajl/yajl_gen.h>

static void print_without_tags(void *sink, const char *bytes, size_t size)
{
	const char *end = bytes + size;
	const char *tag;

	/* Most calls are for a comma. */
	if (size == 1 && *bytes != '<') {
		sink_write(sink, bytes, 1);
		return;
	}
	for (; (tag = memchr(bytes, '<', end - bytes)); bytes = tag + 1) {
		sink_write(sink, bytes, tag - bytes);
		sink_string(sink, "\\u003c");
	}
	sink_write(sink, bytes, end - bytes);
}

bool json_open(struct json *json, struct sink *sink)
{
	*json = (struct json){ .generator = yajl_gen_alloc(nullptr), .sink = sink };
	return json->generator &&
	       yajl_gen_config(json->generator, yajl_gen_print_callback, print_without_tags, sink);
}

void json_close(struct json *json)
{
	if (json->generator)
		yajl_gen_free(json->generator);
	text_free(&json->scratch);
}

static void write_key(struct json *json, const char *key)
{
	if (key)
		yajl_gen_string(json->generator, (const uint8_t *)key, strlen(key));
}

void json_begin_object(struct json *json, const char *key)
{
	write_key(json, key);
	yajl_gen_map_open(json->generator);
}

void json_end_object(struct json *json)
{
	yajl_gen_map_close(json->generator);
}

void json_begin_array(struct json *json, const char *key)
{
	write_key(json, key);
	yajl_gen_array_open(json->generator);
}

void json_end_array(struct json *json)
{
	yajl_gen_array_close(json->generator);
}

void json_string(struct json *json, const char *key, const char *string)
{
	text_clear(&json->scratch);
	text_add_escaped(&json->scratch, string);
	if (!text_string(&json->scratch)) {
		sink_out_of_memory(json->sink);
		return;
	}
	write_key(json, key);
	yajl_gen_string(json->generator, (const uint8_t *)json->scratch.bytes.items,
			json->scratch.bytes.count);
}

/* yajl would format numbers with sprintf(), which is several times slower. */
static void write_raw(struct json *json, const char *key, const char *start, const char *end)
{
	write_key(json, key);
	yajl_gen_number(json->generator, start, end - start);
}

void json_unsigned(struct json *json, const char *key, uint64_t number)
{
	char digits[NUMBER_MAX_LENGTH];

	write_raw(json, key, digits, put_decimal(digits, number, 0, 0));
}

void json_signed(struct json *json, const char *key, int64_t number)
{
	char digits[1 + NUMBER_MAX_LENGTH] = "-";
	uint64_t size = number < 0 ? -(uint64_t)number : (uint64_t)number;

	write_raw(json, key, digits, put_decimal(digits + (number < 0), size, 0, 0));
}

void json_milliseconds(struct json *json, const char *key, uint64_t nanoseconds)
{
	char digits[2 * NUMBER_MAX_LENGTH];
	char *point = put_decimal(digits, nanoseconds / 1000000, 0, 0);

	*point = '.';
	write_raw(json, key, digits, put_decimal(point + 1, nanoseconds % 1000000, 6, '0'));
}

void json_literal(struct json *json, const char *key, const char *text)
{
	write_raw(json, key, text, text + strlen(text));
}
