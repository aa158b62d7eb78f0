#include "perfdata/tracepoint.h"

#include "perfdata/print_format.h"
#include "perfdata/tracing_data.h"

#include <errno.h>
#include <event-parse.h>

enum { MAX_TEXT_SIZE = 32 << 10, MAX_STRING_LINE = 1024 };

struct pu_tracepoints {
	const struct pu_header *header;
	struct tep_handle *tep; /* NULL, as is `padded`, until the first call. */
	struct trace_seq text;
	uint8_t *padded; /* A sample's data, then zeros as far as a format can reach. */
	struct pu_function_finder finder;
};

struct pu_tracepoints *pu_tracepoints_new(const struct pu_header *header)
{
	struct pu_tracepoints *tracepoints = calloc(1, sizeof(*tracepoints));

	if (tracepoints)
		tracepoints->header = header;
	return tracepoints;
}

void pu_tracepoints_free(struct pu_tracepoints *tracepoints)
{
	if (!tracepoints)
		return;
	if (tracepoints->tep) {
		trace_seq_destroy(&tracepoints->text);
		tep_free(tracepoints->tep);
	}
	free(tracepoints->padded);
	free(tracepoints);
}

static char *resolve_function(void *data, unsigned long long *address, char **module)
{
	const struct pu_function_finder *finder = data;
	int saved_errno = errno;
	uint64_t offset = 0;
	const char *name = finder->find(finder->data, *address, &offset);

	errno = saved_errno;
	*address -= offset;
	*module = nullptr;
	return (char *)name;
}

static bool load_strings(struct tep_handle *tep, struct pu_cursor lines)
{
	static const char separator[] = " : ";
	const uint8_t *end;

	while (lines.left && (end = memchr(lines.next, '\n', lines.left))) {
		int length = PU_MIN(end - lines.next, MAX_STRING_LINE);
		char line[MAX_STRING_LINE + 1], *rest;
		uint64_t address;

		snprintf(line, sizeof(line), "%.*s", length, (const char *)lines.next);
		pu_cursor_take(&lines, end + 1 - lines.next);
		address = strtoull(line, &rest, 16);
		/* libtraceevent reads before the start of a string that is shorter than this. */
		if (strlen(rest) >= strlen(" : \"ab\"") &&
		    tep_register_print_string(tep, rest + strlen(separator), address))
			return false;
	}
	return true;
}

static bool load_formats(struct pu_tracepoints *tracepoints)
{
	struct pu_tracepoint_format format;
	struct pu_tracing_data data;

	tracepoints->tep = tep_alloc();
	if (!tracepoints->tep)
		return false;
	trace_seq_init(&tracepoints->text);
	pu_tracing_data_open(tracepoints->header, &data);
	tep_set_file_bigendian(tracepoints->tep, data.is_big_endian);
	tep_set_long_size(tracepoints->tep, data.long_size == 4 ? 4 : 8);
	while (pu_tracing_data_next(&data, &format))
		pu_format_add(tracepoints->tep, format.text);
	if (!load_strings(tracepoints->tep, pu_tracing_data_strings(&data)) ||
	    tep_set_function_resolver(tracepoints->tep, resolve_function, &tracepoints->finder))
		return false;
	tracepoints->padded = calloc(1, PU_FORMAT_REACH);
	return true;
}

static const char *print(struct tep_handle *tep, struct tep_record *record, struct trace_seq *text)
{
	struct tep_event *format = tep_find_event_by_record(tep, record);
	int flags;

	if (!format)
		return "";
	flags = format->flags;
	trace_seq_reset(text);
	tep_print_event(tep, text, record, "%s", TEP_PRINT_INFO);
	/* A failure to print one sample would change how this thread prints all later ones. */
	format->flags = flags;
	text->len = PU_MIN(text->len, MAX_TEXT_SIZE);
	trace_seq_terminate(text);
	if (text->state != TRACE_SEQ__GOOD)
		return nullptr;
	return text->buffer + (flags & TEP_EVENT_FL_PRINTRAW ? strspn(text->buffer, " ") : 0);
}

const char *pu_tracepoints_format(struct pu_tracepoints *tracepoints,
				  const struct pu_raw_sample *sample,
				  struct pu_function_finder finder)
{
	struct tep_record record = { .size = sample->raw_size };
	const char *text;

	if (!sample->raw_size)
		return "";
	/* libtraceevent goes on after most failures to allocate, so only errno shows them. */
	errno = 0;
	if ((!tracepoints->tep && !load_formats(tracepoints)) || !tracepoints->padded ||
	    errno == ENOMEM)
		return nullptr;
	tracepoints->finder = finder;
	record.data = memcpy(tracepoints->padded, sample->raw, sample->raw_size);
	text = print(tracepoints->tep, &record, &tracepoints->text);
	memset(tracepoints->padded, 0, sample->raw_size);
	return errno == ENOMEM ? nullptr : text;
}
