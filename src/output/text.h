/*
 * Making text of what a profiled program called things. A name may hold any byte but NUL. Bytes
 * that are not UTF-8, or that would steer a terminal or end a line, are written as \xNN.
 */
#pragma once

#include "base/array.h"
#include "perfunwind.h"

#include <stdio.h>

/* All zeros is an empty text. Failure is sticky: once memory has run out, nothing is added. */
struct text {
	PU_ARRAY(char) bytes;
	bool failed;
};

void text_add(struct text *text, const char *bytes, size_t size);
void text_add_string(struct text *text, const char *string);
void text_add_escaped(struct text *text, const char *name);
void text_add_hex(struct text *text, uint64_t number, size_t width);
PU_PRINTF(2, 3) void text_add_format(struct text *text, const char *format, ...);

static inline bool scope_has_name(const struct pu_scope *scope)
{
	return scope->function && *scope->function;
}

/* Adds a scope's function, escaped. Code with no name is "libfoo.so+0x1234", by its function. */
void text_add_function(struct text *text, const struct pu_location *location, size_t scope);

/* The text as a string, which lasts until the next change. NULL if memory has run out. */
char *text_string(struct text *text);

static inline void text_clear(struct text *text)
{
	text->bytes.count = 0;
}

void text_free(struct text *text);

void print_escaped(FILE *stream, const char *name);

/* A part's share, cut to tenths of a percent so that 100.0% means all. 0 if the whole is 0. */
double percent(uint64_t part, uint64_t whole);

/* These write no NUL, and return the end. The number is padded on the left to `width`. */
enum { NUMBER_MAX_LENGTH = 20 };
char *put_decimal(char *to, uint64_t number, size_t width, char padding);
char *put_hex(char *to, uint64_t number, size_t width);
