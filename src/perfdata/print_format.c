#include "perfdata/print_format.h"

#include "perfdata/format_syntax.h"

#include <event-parse.h>
#include <pthread.h>

/* The kernel gives perf at most 8 KiB of a tracepoint's data. */
#define LENGTH_MASK "0x1fff"
enum { MAX_FORMAT_SIZE = 32 << 10, MAX_WIDTH_DIGITS = 3 };

/* libtraceevent's parser keeps its state in globals. */
static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;

static void tame_fields(struct tep_format_field *field)
{
	for (; field; field = field->next)
		if (field->offset != (uint16_t)field->offset ||
		    field->size != (uint16_t)field->size)
			field->offset = field->size = 0;
}

static bool tame(struct tep_print_arg *argument);

/* Turns the argument, in place, into `argument & LENGTH_MASK`. libtraceevent frees the parts. */
static bool bound(struct tep_print_arg *argument)
{
	struct tep_print_arg *value = malloc(sizeof(*value)), *mask = malloc(sizeof(*mask));
	char *number = strdup(LENGTH_MASK), *operation = strdup("&");

	if (!argument || !value || !mask || !number || !operation || !tame(argument)) {
		free(value);
		free(mask);
		free(number);
		free(operation);
		return false;
	}
	*value = *argument;
	value->next = nullptr;
	*mask = (struct tep_print_arg){ .type = TEP_PRINT_ATOM, .atom.atom = number };
	argument->type = TEP_PRINT_OP;
	argument->op = (struct tep_print_arg_op){ .op = operation, .left = value, .right = mask };
	return true;
}

static bool is_operation(const struct tep_print_arg *argument, const char *sign)
{
	return argument->type == TEP_PRINT_OP && !strcmp(argument->op.op, sign);
}

/* libtraceevent assumes this of what is printed as an array. */
static bool is_buffer(struct tep_print_arg *argument)
{
	return tame(argument) &&
	       (argument->type == TEP_PRINT_FIELD || argument->type == TEP_PRINT_DYNAMIC_ARRAY);
}

static bool tame_operation(struct tep_print_arg *argument)
{
	struct tep_print_arg *right = argument->op.right;

	if (!argument->op.op || !right || !tame(argument->op.left))
		return false;
	if (*argument->op.op == '[')
		return bound(right);
	if (*argument->op.op == '?' && !is_operation(right, ":"))
		return false;
	return tame(right);
}

static bool has_whole_names(const struct tep_print_flag_sym *name)
{
	for (; name; name = name->next)
		if (!name->value || !name->str)
			return false;
	return true;
}

static bool tame(struct tep_print_arg *argument)
{
	if (!argument)
		return false;
	switch (argument->type) {
	case TEP_PRINT_NULL:
	case TEP_PRINT_ATOM:
	case TEP_PRINT_FIELD:
	case TEP_PRINT_STRING:
	case TEP_PRINT_BITMASK:
	case TEP_PRINT_CPUMASK:
		return true;
	case TEP_PRINT_DYNAMIC_ARRAY:
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		return argument->dynarray.field;
	case TEP_PRINT_TYPE:
		return tame(argument->typecast.item);
	case TEP_PRINT_FLAGS:
		return tame(argument->flags.field) && has_whole_names(argument->flags.flags);
	case TEP_PRINT_SYMBOL:
		return tame(argument->symbol.field) && has_whole_names(argument->symbol.symbols);
	case TEP_PRINT_HEX:
	case TEP_PRINT_HEX_STR:
		return is_buffer(argument->hex.field) && bound(argument->hex.size);
	case TEP_PRINT_INT_ARRAY:
		return is_buffer(argument->int_array.field) && bound(argument->int_array.count) &&
		       tame(argument->int_array.el_size);
	case TEP_PRINT_OP:
		return tame_operation(argument);
	default:
		return false;
	}
}

/* Follows the conversions through their arguments, to bound the widths among those. */
static bool bound_widths(const char *text, struct tep_print_arg *argument)
{
	while ((text = strchr(text, '%'))) {
		const char *end = text + 1 + strspn(text + 1, "#-.*0123456789hlLzZ");

		for (text++; text < end; text++) {
			if (strspn(text, "0123456789") > MAX_WIDTH_DIGITS)
				return false;
			if (*text != '*')
				continue;
			if (!bound(argument))
				return false;
			argument = argument->next;
		}
		if (!*text || !strchr("%cdiopsuxX", *text) || (*text != '%' && !argument))
			return false;
		if (*text++ != '%')
			argument = argument->next;
	}
	return true;
}

static bool tame_print_format(struct tep_event *format)
{
	if ((format->flags & TEP_EVENT_FL_FAILED) || !format->print_fmt.format)
		return false;
	for (struct tep_print_arg *each = format->print_fmt.args; each; each = each->next)
		if (!tame(each))
			return false;
	return bound_widths(format->print_fmt.format, format->print_fmt.args);
}

static struct tep_event *parse(struct tep_handle *tep, const char *text)
{
	struct tep_event *format = nullptr;
	enum tep_errno failure;

	pthread_mutex_lock(&parser_lock);
	/* With no system: those of "ftrace" get special treatment, which trusts their data. */
	failure = tep_parse_format(tep, &format, text, strlen(text), "");
	pthread_mutex_unlock(&parser_lock);
	return failure ? nullptr : format;
}

/* Some kernels put this in pointers' types. It changes no output, and libtraceevent leaks. */
static void blank_attributes(char *text)
{
	static const char attribute[] = "__attribute__((user))";

	while ((text = strstr(text, attribute)))
		memset(text, ' ', strlen(attribute));
}

void pu_format_add(struct tep_handle *tep, struct pu_bytes format)
{
	static const char nothing[] = "\"\"\n";
	char text[MAX_FORMAT_SIZE + sizeof(nothing)];
	size_t size = PU_MIN(format.size, MAX_FORMAT_SIZE);
	struct tep_event *parsed;
	bool is_printable;
	size_t start;

	*(char *)mempcpy(text, format.start, size) = '\0';
	blank_attributes(text);
	start = pu_format_check(text, &is_printable);
	if (!start)
		return;
	is_printable &= size == format.size;
	if (!is_printable)
		memcpy(text + start, nothing, sizeof(nothing));
	parsed = parse(tep, text);
	if (!parsed)
		return;
	tame_fields(parsed->format.common_fields);
	tame_fields(parsed->format.fields);
	if (!is_printable || !tame_print_format(parsed))
		parsed->flags |= TEP_EVENT_FL_FAILED | TEP_EVENT_FL_PRINTRAW;
}
