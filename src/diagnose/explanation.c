#include "diagnose/explanation.h"

#include "diagnose/remedy.h"

#include <inttypes.h>
#include <string.h>

enum { LINE_WIDTH = 100, INDENT = 22, FILES_PER_REASON = 5, NAMELESS_FILES = 10 };

static void add_wrapped(struct text *text, int indent, const char *paragraph, size_t length)
{
	const size_t room = LINE_WIDTH - indent;

	while (length) {
		const char *space = length > room ? memrchr(paragraph, ' ', room + 1) : nullptr;
		size_t line = space ? (size_t)(space - paragraph) : length;

		text_add_format(text, "%*s%.*s\n", indent, "", (int)line, paragraph);
		paragraph += line + !!space;
		length -= line + !!space;
	}
}

static void add_share(struct text *text, uint64_t count, uint64_t whole)
{
	text_add_format(text, "%7.1f%% %9" PRIu64 "  ", percent(count, whole), count);
}

static void add_finding(struct text *text, const struct finding *finding, uint64_t whole)
{
	const struct pu_location *location = finding->location;
	const char *problem = problem_with_file(finding);

	add_share(text, finding->count, whole);
	text_add_string(text, finding->stop == PU_STOP_WHOLE ? "" : "in ");
	text_add_escaped(text, location->module->path);
	if (finding->stop != PU_STOP_WHOLE && !problem &&
	    location->module->kind != PU_MODULE_NONE) {
		text_add_string(text, ", most often ");
		text_add_function(text, location, location->name->scope_count - 1);
	} else if (*location->module->build_id) {
		text_add_format(text, ", build id %s", location->module->build_id);
	}
	text_add_string(text, "\n");
	if (problem) {
		text_add_format(text, "%*s", INDENT, "");
		text_add_escaped(text, problem);
		text_add_string(text, "\n");
	}
}

/* A remedy that serves several files in a row is given once, after them. */
static void add_findings(struct text *text, const struct findings *findings, enum pu_stop stop,
			 size_t most, uint64_t whole)
{
	const char *remedy = nullptr;
	size_t seen = 0;

	for (size_t i = 0; i < findings->list.count; i++) {
		const struct finding *finding = &findings->list.items[i];

		if (finding->stop != stop || ++seen > most)
			continue;
		if (remedy && remedy != remedy_for(finding))
			add_wrapped(text, INDENT, remedy, strlen(remedy));
		remedy = remedy_for(finding);
		add_finding(text, finding, whole);
	}
	if (remedy)
		add_wrapped(text, INDENT, remedy, strlen(remedy));
	if (seen > most)
		text_add_format(text, "%*s(--json lists %zu more files.)\n", INDENT, "",
				seen - most);
}

static void add_stacks(struct text *text, const struct diagnosis *diagnosis)
{
	const uint64_t *counts = diagnosis->samples_by_stop;
	enum pu_stop reasons[MAX_STOPS];
	size_t reason_count = diagnosis_reasons(diagnosis, reasons);

	text_add_format(text, "Samples: %" PRIu64, diagnosis->samples);
	if (diagnosis->unwound < diagnosis->samples)
		text_add_format(text,
				"; not counted below are %" PRIu64
				" with no user stack and %" PRIu64 " as recorded",
				counts[PU_STOP_NO_USER_STACK], counts[PU_STOP_RECORDED]);
	text_add_format(text, "\n\nWhole stacks: %.1f%% (%" PRIu64 " of %" PRIu64 ")\n",
			percent(counts[PU_STOP_WHOLE], diagnosis->unwound), counts[PU_STOP_WHOLE],
			diagnosis->unwound);
	for (size_t i = 0; i < reason_count; i++) {
		text_add_format(text, "\n  %s: %.1f%% (%" PRIu64 ")\n", pu_stop_name(reasons[i]),
				percent(counts[reasons[i]], diagnosis->unwound),
				counts[reasons[i]]);
		add_findings(text, &diagnosis->broken, reasons[i], FILES_PER_REASON,
			     diagnosis->unwound);
	}
}

static void add_frames(struct text *text, const struct diagnosis *diagnosis)
{
	text_add_format(text, "\nNamed frames: %.1f%% (%" PRIu64 " of %" PRIu64 ")\n",
			percent(diagnosis->named_frames, diagnosis->frames),
			diagnosis->named_frames, diagnosis->frames);
	add_findings(text, &diagnosis->nameless, PU_STOP_WHOLE, NAMELESS_FILES, diagnosis->frames);
	text_add_string(text, "\nFrames by how they were found:\n");
	for (enum pu_method method = 0; pu_method_name(method); method++) {
		if (!diagnosis->frames_by_method[method])
			continue;
		add_share(text, diagnosis->frames_by_method[method], diagnosis->frames);
		text_add_format(text, "%s\n", pu_method_name(method));
	}
}

void write_explanation(struct sink *sink, const struct diagnosis *diagnosis,
		       const struct pu_session *session)
{
	const struct pu_stats *stats = pu_session_stats(session);
	struct text text = {}, notes = {};

	add_stacks(&text, diagnosis);
	add_frames(&text, diagnosis);
	text_add_format(&text, "\nTrace cache: %.1f%% hits in %" PRIu64 " lookups\n",
			percent(stats->cache_lookups - stats->cache_misses, stats->cache_lookups),
			stats->cache_lookups);
	add_recording_notes(&notes, diagnosis, session);
	for (const char *note = text_string(&notes); note && *note; note = strchr(note, '\n') + 1) {
		text_add_string(&text, "\n");
		add_wrapped(&text, 0, note, strcspn(note, "\n"));
	}
	if (text.failed || notes.failed)
		sink_out_of_memory(sink);
	else
		sink_write(sink, text.bytes.items, text.bytes.count);
	text_free(&text);
	text_free(&notes);
}
