#include "perfdata/tracepoint.h"

#include "perfdata/tracing_data.h"

#include <event-parse.h>
#include <pthread.h>

/* libtraceevent trusts the 16-bit offsets and lengths in raw data, so it gets room for any. */
enum { PADDED_SIZE = 2 << 16 };

struct pu_tracepoints {
	const struct pu_header *header;
	struct tep_handle *tep; /* NULL, as is `padded`, until the first call. */
	struct pu_map format_by_id;
	struct trace_seq text;
	uint8_t *padded;
};

/* libtraceevent's parser keeps its state in globals. */
static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;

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
	pu_map_free(&tracepoints->format_by_id);
	free(tracepoints->padded);
	free(tracepoints);
}

static bool parse_format(struct pu_tracepoints *tracepoints,
			 const struct pu_tracepoint_format *format)
{
	struct tep_event *parsed = NULL;
	enum tep_errno failure;

	pthread_mutex_lock(&parser_lock);
	failure = tep_parse_format(tracepoints->tep, &parsed, (const char *)format->text.start,
				   format->text.size, format->system);
	pthread_mutex_unlock(&parser_lock);
	if (failure)
		return failure != TEP_ERRNO__MEM_ALLOC_FAILED;
	return pu_map_put_pointer(&tracepoints->format_by_id, format->id, 0, parsed);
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
		if (!parse_format(tracepoints, &format))
			return false;
	tracepoints->padded = calloc(1, PADDED_SIZE);
	return true;
}

const char *pu_tracepoints_format(struct pu_tracepoints *tracepoints,
				  const struct pu_perf_event *event, const uint8_t *raw,
				  size_t raw_size)
{
	struct trace_seq *text = &tracepoints->text;
	struct tep_record record = { .size = raw_size };

	if (!raw_size)
		return "";
	if ((!tracepoints->tep && !load_formats(tracepoints)) || !tracepoints->padded)
		return NULL;
	if (!pu_map_get(&tracepoints->format_by_id, event->attr.config, 0))
		return "";
	record.data = memcpy(tracepoints->padded, raw, raw_size);
	trace_seq_reset(text);
	tep_print_event(tracepoints->tep, text, &record, "%s", TEP_PRINT_INFO);
	trace_seq_terminate(text);
	memset(tracepoints->padded, 0, raw_size);
	return text->state == TRACE_SEQ__GOOD ? text->buffer : NULL;
}
