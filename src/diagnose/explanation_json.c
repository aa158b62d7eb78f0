#include "diagnose/explanation.h"

#include "diagnose/remedy.h"
#include "output/json.h"

static void write_finding(struct json *json, const struct finding *finding)
{
	const struct pu_location *location = finding->location;
	const char *problem = problem_with_file(finding);
	struct text function = {};

	json_begin_object(json, nullptr);
	json_string(json, "file", location->module->path);
	json_string(json, "build_id", location->module->build_id);
	json_unsigned(json, finding->stop == PU_STOP_WHOLE ? "frames" : "samples", finding->count);
	text_add_function(&function, location, location->name->scope_count - 1);
	if (text_string(&function))
		json_string(json, "function", function.bytes.items);
	else
		sink_out_of_memory(json->sink);
	if (problem)
		json_string(json, "problem", problem);
	json_string(json, "remedy", remedy_for(finding));
	json_end_object(json);
	text_free(&function);
}

static void write_findings(struct json *json, const char *key, const struct findings *findings,
			   enum pu_stop stop)
{
	JSON_FOR_ARRAY (json, key, i, findings->list.count)
		if (findings->list.items[i].stop == stop)
			write_finding(json, &findings->list.items[i]);
}

static void write_stacks(struct json *json, const struct diagnosis *diagnosis)
{
	const uint64_t *counts = diagnosis->samples_by_stop;
	enum pu_stop reasons[MAX_STOPS];
	size_t reason_count = diagnosis_reasons(diagnosis, reasons);

	json_unsigned(json, "samples", diagnosis->samples);
	json_unsigned(json, "whole", counts[PU_STOP_WHOLE]);
	json_unsigned(json, "broken", diagnosis->unwound - counts[PU_STOP_WHOLE]);
	json_unsigned(json, "no_user_stack", counts[PU_STOP_NO_USER_STACK]);
	json_unsigned(json, "as_recorded", counts[PU_STOP_RECORDED]);
	JSON_FOR_ARRAY (json, "reasons", i, reason_count) {
		json_begin_object(json, nullptr);
		json_string(json, "reason", pu_stop_name(reasons[i]));
		json_unsigned(json, "samples", counts[reasons[i]]);
		write_findings(json, "files", &diagnosis->broken, reasons[i]);
		json_end_object(json);
	}
}

static void write_frames(struct json *json, const struct diagnosis *diagnosis)
{
	json_unsigned(json, "frames", diagnosis->frames);
	json_unsigned(json, "named_frames", diagnosis->named_frames);
	write_findings(json, "nameless", &diagnosis->nameless, PU_STOP_WHOLE);
	json_begin_object(json, "frames_by_method");
	for (enum pu_method method = 0; pu_method_name(method); method++)
		json_unsigned(json, pu_method_name(method), diagnosis->frames_by_method[method]);
	json_end_object(json);
}

static void write_recording(struct json *json, const struct diagnosis *diagnosis,
			    const struct pu_session *session)
{
	const struct pu_stats *stats = pu_session_stats(session);
	struct text notes = {};
	char *rest;

	json_unsigned(json, "cache_lookups", stats->cache_lookups);
	json_unsigned(json, "cache_misses", stats->cache_misses);
	json_unsigned(json, "lost_records", stats->lost_records);
	json_unsigned(json, "throttles", stats->throttles);
	add_recording_notes(&notes, diagnosis, session);
	rest = text_string(&notes);
	if (!rest)
		sink_out_of_memory(json->sink);
	json_begin_array(json, "notes");
	while (rest && *rest)
		json_string(json, nullptr, strsep(&rest, "\n"));
	json_end_array(json);
	text_free(&notes);
}

void write_explanation_json(struct sink *sink, const struct diagnosis *diagnosis,
			    const struct pu_session *session)
{
	struct json json;

	if (!json_open(&json, sink)) {
		sink_out_of_memory(sink);
		return;
	}
	json_begin_object(&json, nullptr);
	write_stacks(&json, diagnosis);
	write_frames(&json, diagnosis);
	write_recording(&json, diagnosis, session);
	json_end_object(&json);
	json_close(&json);
	sink_string(sink, "\n");
}
