/* JSON into a sink, through yajl. Where a function takes a key, NULL means "within an array". */
#pragma once

#include "output/sink.h"

struct json {
	struct yajl_gen_t *generator;
	struct sink *sink;
	struct text scratch;
};

/* The result has no '<', so it is safe within HTML. Returns false if memory has run out. */
bool json_open(struct json *json, struct sink *sink);
void json_close(struct json *json);

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* The string is escaped as a name is, which changes nothing the second time. */
void json_string(struct json *json, const char *key, const char *string);
void json_unsigned(struct json *json, const char *key, uint64_t number);
void json_signed(struct json *json, const char *key, int64_t number);
void json_milliseconds(struct json *json, const char *key, uint64_t nanoseconds);
/* A constant that is already JSON, such as "null" or "[]". */
void json_literal(struct json *json, const char *key, const char *text);

/* Writes an array, whose item `i` is written by the statement that follows. */
#define JSON_FOR_ARRAY(json, key, i, count) \
	for (size_t i = (json_begin_array(json, key), 0); \
	     (i) < (count) || (json_end_array(json), false); (i)++)
