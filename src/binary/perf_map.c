/* A perf map has a line for each function: its start and size in hex, then its name. */
#include "binary/jit_files.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static int hex_digit(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	c |= 0x20;
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

static char *skip_blanks(char *text)
{
	while (*text == ' ' || *text == '\t')
		text++;
	return text;
}

/* Reads a number and the blanks that must follow it. strtoull() would take most of the time. */
static bool read_hex(char **text, uint64_t *value)
{
	char *digits = *text + ((*text)[0] == '0' && ((*text)[1] | 0x20) == 'x' ? 2 : 0);
	char *next = digits;

	*value = 0;
	for (int digit; (digit = hex_digit(*next)) >= 0 && !(*value >> 60); next++)
		*value = *value << 4 | digit;
	*text = skip_blanks(next);
	return next != digits && *text != next;
}

/* Writers do not lock the file, so a line may be garbled. It costs only itself. */
static bool add_line(struct pu_jit_index *functions, char *line, char *end)
{
	struct pu_jit_function function = {};

	while (end > line && (end[-1] == '\r' || end[-1] == ' ' || end[-1] == '\t'))
		end--;
	*end = '\0';
	if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		line += strlen(BYTE_ORDER_MARK);
	line = skip_blanks(line);
	if (!read_hex(&line, &function.code.start) || !read_hex(&line, &function.code.size) ||
	    !function.code.size)
		return true;
	function.code.name = line;
	return pu_jit_index_add(functions, &function);
}

enum pu_status pu_perf_map_parse(struct pu_jit_index *functions, char *text, size_t size,
				 bool is_last, size_t *used)
{
	for (*used = 0; *used < size;) {
		char *line = text + *used;
		char *end = memchr(line, '\n', size - *used);

		if (!end && !is_last)
			break;
		*used = end ? (size_t)(end + 1 - text) : size;
		if (!add_line(functions, line, end ? end : text + size))
			return PU_ERR_NOMEM;
	}
	return PU_OK;
}
