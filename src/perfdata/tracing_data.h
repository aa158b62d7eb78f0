/* The tracing data feature: the formats of the recorded tracepoints, as tracefs had them. */
#pragma once

#include "perfdata/encoder.h"
#include "perfdata/header.h"

struct pu_tracing_data {
	struct pu_cursor rest;
	bool is_big_endian;
	uint8_t long_size;
	const char *system;
	uint32_t formats_left, systems_left;
	bool has_systems; /* The formats of ftrace itself, which come first, are behind. */
};

struct pu_tracepoint_format {
	const char *system;
	struct pu_bytes text, name;
	uint64_t id; /* The `config` of its events. */
};

void pu_tracing_data_open(const struct pu_header *header, struct pu_tracing_data *data);

/* Returns false after the last format, or at damage. */
bool pu_tracing_data_next(struct pu_tracing_data *data, struct pu_tracepoint_format *format);

/* After the last format: lines such as `0xffffffff82825f24 : "text"`, for pointer fields. */
struct pu_cursor pu_tracing_data_strings(struct pu_tracing_data *data);

/* Gives tracepoint events that have no name their format's. Returns false if memory ran out. */
[[nodiscard]] bool pu_tracing_data_name_events(struct pu_header *header);

/*
 * perf refuses a recording that has tracepoints but not their formats, as simpleperf and a killed
 * perf leave them. This gives each a format with no fields, and appends nothing if there are none.
 */
void pu_encode_empty_formats(struct pu_encoder *out, const struct pu_header *header);
