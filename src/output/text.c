#include "output/text.h"

#include <stdarg.h>
#include <string.h>

void text_add(struct text *text, const char *bytes, size_t size)
{
	text->failed = text->failed || !pu_array_reserve(&text->bytes, size);
	if (text->failed || !size)
		return;
	memcpy(text->bytes.items + text->bytes.count, bytes, size);
	text->bytes.count += size;
}

void text_add_string(struct text *text, const char *string)
{
	text_add(text, string, strlen(string));
}

void text_add_hex(struct text *text, uint64_t number, size_t width)
{
	char hex[NUMBER_MAX_LENGTH];

	text_add(text, hex, put_hex(hex, number, width) - hex);
}

void text_add_format(struct text *text, const char *format, ...)
{
	va_list arguments;
	char *formatted;
	int length;

	va_start(arguments, format);
	length = vasprintf(&formatted, format, arguments);
	va_end(arguments);
	if (length < 0) {
		text->failed = true;
		return;
	}
	text_add(text, formatted, length);
	free(formatted);
}

/* Rules out C1 controls, line separators, changes of direction, and what UTF-8 forbids. */
static bool is_harmless(uint32_t code)
{
	return code >= 0xa0 && !(code >= 0x2028 && code <= 0x202e) &&
	       !(code >= 0x2066 && code <= 0x2069) && !(code >= 0xd800 && code <= 0xdfff) &&
	       code != 0xfffe && code != 0xffff && code <= 0x10ffff;
}

/* The length of the harmless character beyond ASCII that starts here, or else 0. */
static size_t multibyte_length(const uint8_t *bytes)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t code = bytes[0] & 0x7f >> length;

	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	return code >= smallest[length] && is_harmless(code) ? length : 0;
}

/* How many bytes at the start of a name can stay as they are. */
static size_t harmless_length(const char *name)
{
	const uint8_t *next = (const uint8_t *)name;
	size_t length;

	do {
		while (*next >= ' ' && *next <= '~')
			next++;
		length = multibyte_length(next);
		next += length;
	} while (length);
	return (const char *)next - name;
}

void text_add_escaped(struct text *text, const char *name)
{
	for (;; name++) {
		size_t length = harmless_length(name);

		text_add(text, name, length);
		name += length;
		if (!*name)
			return;
		text_add_format(text, "\\x%02x", (uint8_t)*name);
	}
}

void print_escaped(FILE *stream, const char *name)
{
	struct text text = {};

	text_add_escaped(&text, name);
	fputs(text_string(&text) ? text.bytes.items : "(out of memory)", stream);
	text_free(&text);
}

void text_add_function(struct text *text, const struct pu_location *location, size_t scope)
{
	const struct pu_module *module = location->module;

	if (scope_has_name(&location->name->scopes[scope])) {
		text_add_escaped(text, location->name->scopes[scope].function);
	} else if (module->kind == PU_MODULE_FILE || module->kind == PU_MODULE_VDSO) {
		text_add_escaped(text, basename(module->path));
		text_add_string(text, "+0x");
		text_add_hex(text, location->function_vaddr, 0);
	} else {
		/* These have no unwind ranges, and bare addresses would shatter the profile. */
		text_add_string(text, module->kind == PU_MODULE_KERNEL ? "[kernel]" :
				      module->kind == PU_MODULE_JIT    ? "[jit]" :
									 "[unknown]");
	}
}

char *text_string(struct text *text)
{
	text_add(text, "", 1);
	if (text->failed)
		return nullptr;
	text->bytes.count--;
	return text->bytes.items;
}

void text_free(struct text *text)
{
	pu_array_free(&text->bytes);
}

double percent(uint64_t part, uint64_t whole)
{
	uint64_t tenths = whole ? (uint64_t)(1000 * (double)part / (double)whole) : 0;

	return (double)tenths / 10;
}

static PU_ALWAYS_INLINE char *put_number(char *to, uint64_t number, unsigned base, size_t width,
					 char padding)
{
	char digits[NUMBER_MAX_LENGTH];
	size_t count = 0;

	do
		digits[count++] = "0123456789abcdef"[number % base];
	while (number /= base);
	for (; width > count; width--)
		*to++ = padding;
	while (count)
		*to++ = digits[--count];
	return to;
}

char *put_decimal(char *to, uint64_t number, size_t width, char padding)
{
	return put_number(to, number, 10, width, padding);
}

char *put_hex(char *to, uint64_t number, size_t width)
{
	return put_number(to, number, 16, width, ' ');
}
