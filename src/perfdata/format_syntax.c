/* Each `take` function steps over what it names, or returns false. */
#include "perfdata/format_syntax.h"

#include "base/compiler.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define WORD DIGITS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { MAX_DEPTH = 64 };

struct text {
	const char *next;
	const char *fields, *fields_end; /* The declarations of the tracepoint's own. */
};

static bool take_exactly(struct text *text, const char *wanted)
{
	if (strncmp(text->next, wanted, strlen(wanted)) != 0)
		return false;
	text->next += strlen(wanted);
	return true;
}

static bool take_any(struct text *text, const char *characters)
{
	size_t length = strspn(text->next, characters);

	text->next += length;
	return length;
}

/* These three also step over the spaces that follow. */
static bool take(struct text *text, const char *wanted)
{
	if (!take_exactly(text, wanted))
		return false;
	take_any(text, " ");
	return true;
}

static bool take_word(struct text *text)
{
	return take_any(text, WORD) && take(text, "");
}

static bool take_quoted(struct text *text, char quote)
{
	const char *next = text->next;

	if (*next++ != quote)
		return false;
	for (; *next != quote; next++) {
		next += *next == '\\';
		if (!*next || (unsigned char)*next > '~')
			return false;
	}
	text->next = next + 1;
	return take(text, "");
}

/* Returns the number of words. */
static unsigned take_type(struct text *text)
{
	unsigned words = 0;

	for (;;) {
		if (words && take(text, "*"))
			continue;
		if (!take_word(text))
			return words;
		words++;
	}
}

/* Such as "char comm[16]", "const char * name" or "__data_loc u8[] bytes". */
static bool take_declaration(struct text *text)
{
	if (take_type(text) < 2 || !strchr(WORD, text->next[-1]))
		return false;
	if (take(text, "[] "))
		return take_word(text);
	if (!take(text, "["))
		return true;
	take_any(text, WORD " ()+*");
	return take_exactly(text, "]");
}

static bool take_number(struct text *text, const char *before, const char *after)
{
	return take_exactly(text, before) && take_any(text, DIGITS) && take_exactly(text, after);
}

static bool take_fields(struct text *text)
{
	while (take(text, "\tfield:"))
		if (!take_declaration(text) || !take_number(text, ";\toffset:", ";") ||
		    !take_number(text, "\tsize:", ";") ||
		    !(take_exactly(text, "\n") || take_number(text, "\tsigned:", ";\n")))
			return false;
	return take_exactly(text, "\n");
}

/* First come the fields that all tracepoints have, and then its own. */
static bool take_start(struct text *text)
{
	if (!take(text, "name: ") || !take_word(text) ||
	    !take_number(text, "\nID: ", "\nformat:\n") || !take_fields(text))
		return false;
	text->fields = text->next;
	if (!take_fields(text))
		return false;
	text->fields_end = text->next;
	return take(text, "print fmt: ");
}

static bool is_declared(const struct text *text, const char *name, size_t length)
{
	for (const char *found = text->fields + 1;
	     (found = memmem(found, text->fields_end - found, name, length)); found++) {
		const char *end = found + length;

		if (*end == '[')
			end = strchr(end, ']') + 1;
		if (strchr(" *", found[-1]) && *end == ';')
			return true;
	}
	return false;
}

static bool take_field_name(struct text *text)
{
	size_t length = strspn(text->next, WORD);

	return length && is_declared(text, text->next, length) && take_word(text);
}

static bool take_expression(struct text *text, unsigned depth);

static bool take_string(struct text *text)
{
	if (!take_quoted(text, '"'))
		return false;
	while (take_quoted(text, '"'))
		continue;
	return true;
}

/* Such as `, { 1, "one" }, { 2, "two" }`, which may end in `, { }`. */
static bool take_names(struct text *text, unsigned depth)
{
	while (take(text, ",")) {
		if (!take(text, "{"))
			return false;
		if (take(text, "}"))
			break;
		if (!take_expression(text, depth) || !take(text, ",") ||
		    !take_expression(text, depth) || !take(text, "}"))
			return false;
	}
	return true;
}

static bool take_argument(struct text *text, char kind, unsigned depth)
{
	switch (kind) {
	case 'e':
		return take_expression(text, depth);
	case 'f':
		return take_field_name(text);
	case 's':
		return take_string(text);
	case 'n':
		return take_names(text, depth);
	default:
		return take(text, ",");
	}
}

/* Their arguments: an expression, a field, a string, or the names of values. */
static const struct {
	const char *start, *arguments;
} functions[] = {
	{ "__get_str(", "f" },
	{ "__get_rel_str(", "f" },
	{ "__get_bitmask(", "f" },
	{ "__get_rel_bitmask(", "f" },
	{ "__get_cpumask(", "f" },
	{ "__get_rel_cpumask(", "f" },
	{ "__get_dynamic_array(", "f" },
	{ "__get_rel_dynamic_array(", "f" },
	{ "__get_dynamic_array_len(", "f" },
	{ "__get_rel_dynamic_array_len(", "f" },
	{ "__print_hex(", "e,e" },
	{ "__print_hex_str(", "e,e" },
	{ "__print_array(", "e,e,e" },
	{ "__print_flags(", "e,sn" },
	{ "__print_symbolic(", "en" },
	{ "__builtin_expect(", "e,e" },
};

static bool take_cast(struct text *text)
{
	const char *start = text->next;

	if (take(text, "(") && take_type(text) && take(text, ")") && strspn(text->next, WORD "(-"))
		return true;
	text->next = start;
	return false;
}

static bool take_value(struct text *text, unsigned depth)
{
	for (size_t i = 0; i < PU_COUNT(functions); i++) {
		if (!take(text, functions[i].start))
			continue;
		for (const char *kind = functions[i].arguments; *kind; kind++)
			if (!take_argument(text, *kind, depth))
				return false;
		return take(text, ")");
	}
	if (take(text, "REC->") || take(text, "(REC)->"))
		return take_field_name(text);
	if (take(text, "("))
		return take_expression(text, depth) && take(text, ")");
	/* libtraceevent takes these for the start of something else, and mishandles sizeof. */
	if (take(text, "REC") || take(text, "__") || take(text, "sizeof"))
		return false;
	return take_word(text) || take_string(text) || take_quoted(text, '\'');
}

static bool take_operand(struct text *text, unsigned depth)
{
	while (take_cast(text) || take(text, "-") || take(text, "~") || take(text, "!"))
		continue;
	if (!take_value(text, depth))
		return false;
	return !take(text, "[") || (take_expression(text, depth) && take(text, "]"));
}

static bool take_operator(struct text *text)
{
	static const char *const signs[] = { "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
					     "<",  ">",	 "&",  "|",  "^",  "+",	 "-",  "*" };

	for (size_t i = 0; i < PU_COUNT(signs); i++)
		if (take(text, signs[i]))
			return true;
	return false;
}

/* libtraceevent divides by whatever it is given, some of it as it parses. */
static bool take_divisor(struct text *text)
{
	return strspn(text->next, DIGITS) && strtoull(text->next, nullptr, 0) && take_word(text);
}

static bool take_expression(struct text *text, unsigned depth)
{
	if (++depth > MAX_DEPTH)
		return false;
	do
		if (!take_operand(text, depth))
			return false;
	while (take_operator(text));
	if (take(text, "/") || take(text, "%"))
		return take_divisor(text);
	return !take(text, "?") ||
	       (take_expression(text, depth) && take(text, ":") && take_expression(text, depth));
}

static bool take_print_format(struct text *text)
{
	if (!take_string(text))
		return false;
	while (take(text, ","))
		if (!take_expression(text, 0))
			return false;
	take_exactly(text, "\n");
	return !*text->next;
}

size_t pu_format_check(const char *format, bool *is_printable)
{
	struct text text = { .next = format };
	size_t length = take_start(&text) ? text.next - format : 0;

	*is_printable = length && take_print_format(&text);
	return length;
}
