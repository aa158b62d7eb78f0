/* A location's lines are rendered once. After that a frame costs one memcpy(). */
#include "output/script.h"

#include "base/arena.h"
#include "output/by_location.h"
#include "output/text.h"

#include <linux/perf_event.h>

enum { COMM_WIDTH = 16, ID_WIDTH = 7, PERIOD_WIDTH = 10, ADDRESS_WIDTH = 16 };

struct event_layout {
	unsigned fields;
	bool has_chains;
	const char *name; /* Aligned, with what follows it. */
};

/* Each line that has an address begins with a tab and the address. No other tab occurs. */
struct frame_text {
	char *bytes;
	size_t size;
	uint64_t address; /* The one that is in the bytes now. */
};

struct script {
	struct script_options options;
	struct sink *sink;
	struct event_layout *layouts;
	struct by_location frame_texts[2]; /* Shown at their address, and one byte after it. */
	struct pu_arena arena;
	const char *comm; /* The last sample's. */
	struct text escaped_comm;
	struct text scratch;
};

static unsigned event_fields(const struct script_options *options, const struct pu_event *event,
			     bool has_chains)
{
	unsigned fields = SCRIPT_COMM | SCRIPT_TID | SCRIPT_CPU | SCRIPT_TIME | SCRIPT_EVENT;
	bool is_tracepoint = event->flags & PU_EVENT_TRACEPOINT;

	fields |= is_tracepoint ? SCRIPT_TRACE : SCRIPT_PERIOD;
	if (!is_tracepoint || has_chains)
		fields |= SCRIPT_IP | SCRIPT_SYM | SCRIPT_SYMOFF | SCRIPT_DSO;
	fields = (fields & ~options->removed) | options->added;
	if (!(event->sample_type & PERF_SAMPLE_CPU))
		fields &= ~SCRIPT_CPU;
	if (!(event->sample_type & PERF_SAMPLE_TIME))
		fields &= ~SCRIPT_TIME;
	return fields;
}

static bool lay_out_events(struct script *script, const struct pu_recording *recording)
{
	struct text *name = &script->scratch;
	size_t width = 0;

	script->layouts = pu_arena_alloc(&script->arena,
					 (recording->event_count + 1) * sizeof(*script->layouts));
	if (!script->layouts)
		return false;
	for (size_t i = 0; i < recording->event_count; i++)
		width = PU_MAX(width, strlen(recording->events[i]->name));
	for (size_t i = 0; i < recording->event_count; i++) {
		const struct pu_event *event = recording->events[i];
		struct event_layout *layout = &script->layouts[i];

		layout->has_chains =
			event->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
		layout->fields = event_fields(&script->options, event, layout->has_chains);
		text_clear(name);
		text_add_format(name, "%*s", (int)(width - strlen(event->name)), "");
		text_add_escaped(name, event->name);
		text_add_string(name, ": ");
		if (!text_string(name) ||
		    !(layout->name = pu_arena_strdup(&script->arena, name->bytes.items)))
			return false;
	}
	return true;
}

struct script *script_new(const struct script_options *options,
			  const struct pu_recording *recording, struct sink *sink)
{
	struct script *script = calloc(1, sizeof(*script));

	if (!script)
		return nullptr;
	script->options = *options;
	script->sink = sink;
	if (lay_out_events(script, recording))
		return script;
	script_free(script);
	return nullptr;
}

void script_free(struct script *script)
{
	if (!script)
		return;
	by_location_free(&script->frame_texts[0]);
	by_location_free(&script->frame_texts[1]);
	pu_arena_free(&script->arena);
	text_free(&script->escaped_comm);
	text_free(&script->scratch);
	free(script);
}

static void write_comm(struct script *script, const char *comm, size_t width)
{
	struct text *escaped = &script->escaped_comm;

	if (comm != script->comm) {
		script->comm = comm;
		text_clear(escaped);
		text_add_escaped(escaped, comm);
		text_add_string(escaped, " ");
	}
	for (size_t length = escaped->bytes.count; length <= width; length++)
		sink_string(script->sink, " ");
	if (escaped->bytes.count)
		sink_write(script->sink, escaped->bytes.items, escaped->bytes.count);
}

static char *put_id(char *to, int32_t id, size_t width)
{
	return id < 0 ? to + sprintf(to, "%*d", (int)width, id) : put_decimal(to, id, width, ' ');
}

static char *put_task(char *to, const struct pu_sample *sample, unsigned fields)
{
	to = put_id(to, fields & SCRIPT_PID ? sample->pid : sample->tid, ID_WIDTH);
	if (fields & SCRIPT_PID && fields & SCRIPT_TID) {
		const char *end = to + 1 + ID_WIDTH;

		*to++ = '/';
		for (to = put_id(to, sample->tid, 0); to < end;)
			*to++ = ' ';
	}
	return stpcpy(to, " ");
}

static char *put_time(char *to, uint64_t time, bool nanoseconds)
{
	uint64_t fraction = time % 1000000000;

	to = stpcpy(put_decimal(to, time / 1000000000, 5, ' '), ".");
	to = nanoseconds ? put_decimal(to, fraction, 9, '0') :
			   put_decimal(to, fraction / 1000, 6, '0');
	return stpcpy(to, ": ");
}

static void write_heading(struct script *script, const struct pu_sample *sample,
			  const struct event_layout *layout)
{
	unsigned fields = layout->fields;
	char numbers[8 * NUMBER_MAX_LENGTH];
	char *end = numbers;

	if (fields & SCRIPT_COMM)
		write_comm(script, sample->comm,
			   layout->has_chains && fields & SCRIPT_IP ? 0 : COMM_WIDTH);
	if (fields & (SCRIPT_PID | SCRIPT_TID))
		end = put_task(end, sample, fields);
	if (fields & SCRIPT_CPU && sample->cpu < 0)
		end += sprintf(end, "[%03d] ", sample->cpu);
	else if (fields & SCRIPT_CPU)
		end = stpcpy(put_decimal(stpcpy(end, "["), sample->cpu, 3, '0'), "] ");
	if (fields & SCRIPT_TIME)
		end = put_time(end, sample->time, script->options.nanoseconds);
	if (fields & SCRIPT_PERIOD)
		end = stpcpy(put_decimal(end, sample->period, PERIOD_WIDTH, ' '), " ");
	sink_write(script->sink, numbers, end - numbers);
	if (fields & SCRIPT_EVENT)
		sink_string(script->sink, layout->name);
	if (fields & SCRIPT_TRACE && sample->fields) {
		text_clear(&script->scratch);
		text_add_escaped(&script->scratch, sample->fields);
		sink_text(script->sink, &script->scratch);
	}
}

static void add_source_line(struct text *text, const struct pu_location *location,
			    const struct pu_scope *scope)
{
	char line[NUMBER_MAX_LENGTH];

	if (scope->file) {
		text_add_string(text, "\n  ");
		text_add_escaped(text, basename(scope->file));
		text_add_string(text, ":");
		text_add(text, line, put_decimal(line, scope->line, 0, 0) - line);
	} else if (location->module->kind != PU_MODULE_NONE) {
		text_add_string(text, "\n  ");
		text_add_escaped(text, basename(location->module->path));
		text_add_string(text, "[");
		text_add_hex(text, location->elf_vaddr, 0);
		text_add_string(text, "]");
	}
}

/* `shift` is added to the address and the offset. */
static void add_scope(struct text *text, const struct pu_frame *frame, size_t index, unsigned shift,
		      unsigned fields)
{
	const struct pu_location *location = frame->location;
	const struct pu_name *name = location->name;
	bool is_inlined = index + 1 < name->scope_count;
	const char *symbol = is_inlined ? name->scopes[index].function : name->symbol;

	text_add_hex(text, frame->address + shift, ADDRESS_WIDTH);
	if (fields & SCRIPT_SYM) {
		text_add_string(text, " ");
		text_add_escaped(text, symbol ? symbol : "[unknown]");
		if (symbol && fields & SCRIPT_SYMOFF) {
			text_add_string(text, "+0x");
			text_add_hex(text, name->symbol_offset + shift, 0);
		}
	}
	if (fields & SCRIPT_DSO && !is_inlined) {
		text_add_string(text, " (");
		text_add_escaped(text, location->module->kind == PU_MODULE_NONE ?
					       "[unknown]" :
					       location->module->path);
		text_add_string(text, ")");
	}
	if (fields & SCRIPT_SRCLINE)
		add_source_line(text, location, &name->scopes[index]);
	if (is_inlined)
		text_add_string(text, " (inlined)");
}

static bool render_frame(struct script *script, const struct pu_frame *frame, unsigned shift,
			 unsigned fields, struct frame_text *result)
{
	struct text *text = &script->scratch;

	text_clear(text);
	for (size_t i = 0; i < frame->location->name->scope_count; i++) {
		text_add_string(text, "\t");
		add_scope(text, frame, i, shift, fields);
		text_add_string(text, "\n");
	}
	if (text->failed)
		return false;
	result->bytes = pu_arena_copy(&script->arena, text->bytes.items, text->bytes.count);
	result->size = text->bytes.count;
	result->address = frame->address;
	return result->bytes;
}

/* Another process may have the same location at another address. */
static void move_frame(struct frame_text *text, uint64_t address, unsigned shift)
{
	char hex[ADDRESS_WIDTH];

	put_hex(hex, address + shift, ADDRESS_WIDTH);
	for (char *tab = text->bytes; tab; tab = strchr(tab + 1, '\t'))
		memcpy(tab + 1, hex, ADDRESS_WIDTH);
	text->address = address;
}

static bool write_chain(struct script *script, const struct pu_sample *sample, unsigned fields)
{
	sink_string(script->sink, "\n");
	for (uint32_t i = 0; i < sample->frame_count; i++) {
		const struct pu_frame *frame = &sample->frames[i];
		/* perf prints a recorded chain as it is: with return addresses. */
		unsigned shift = frame->method == PU_METHOD_RECORDED && frame->is_call;
		struct frame_text *text = by_location_entry(&script->frame_texts[shift],
							    frame->location, sizeof(*text));

		if (!text || (pu_unlikely(!text->bytes) &&
			      !render_frame(script, frame, shift, fields, text)))
			return false;
		if (text->address != frame->address)
			move_frame(text, frame->address, shift);
		sink_write(script->sink, text->bytes, text->size);
	}
	return true;
}

/* Without a chain, perf names the symbol alone, with the instruction's own line. */
static void write_lone_frame(struct script *script, const struct pu_frame *frame, unsigned fields)
{
	const struct pu_location *location = frame->location;
	struct text *text = &script->scratch;

	text_clear(text);
	text_add_string(text, " ");
	add_scope(text, frame, location->name->scope_count - 1, 0, fields & ~SCRIPT_SRCLINE);
	if (fields & SCRIPT_SRCLINE)
		add_source_line(text, location, &location->name->scopes[0]);
	sink_text(script->sink, text);
}

void script_add(struct script *script, const struct pu_sample *sample)
{
	const struct event_layout *layout = &script->layouts[sample->event->index];
	bool is_written = true;

	write_heading(script, sample, layout);
	if (layout->fields & SCRIPT_IP && layout->has_chains)
		is_written = write_chain(script, sample, layout->fields);
	else if (layout->fields & SCRIPT_IP && sample->frame_count)
		write_lone_frame(script, &sample->frames[0], layout->fields);
	sink_string(script->sink, "\n");
	if (!is_written || script->escaped_comm.failed)
		sink_out_of_memory(script->sink);
}
