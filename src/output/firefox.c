/*
 * The Firefox Profiler's processed format, which its src/types/profile.ts defines. A table is an
 * object of columns. A label is a frame, and a node of the tree, less its root, is a stack.
 */
#include "output/format.h"
#include "output/json.h"
#include "output/tree.h"

#include <ctype.h>

/* Version 60 is the first in which threads share their tables. The profiler upgrades it. */
enum { PROCESSED_VERSION = 60, GECKO_VERSION = 32 };
enum { RESOURCE_TYPE_LIBRARY = 1 };

/* Rows that are each made from the first label to have their key. */
struct rows {
	struct pu_map by_key;
	PU_ARRAY(const struct label *) labels;
};

struct thread {
	const struct root *root; /* The latest, for the name that it ended with. */
	PU_ARRAY(const struct moment *) moments;
};

struct firefox {
	struct view *view;
	struct profile *profile;
	struct json json;
	struct tree tree;
	uint32_t *nodes; /* By stack. */
	struct rows functions, libraries, sources, hosts;
	PU_ARRAY(struct thread) threads;
	struct pu_map threads_by_id;
	struct weight total;
	bool periods_differ;
};

struct row_key {
	uint64_t high, low;
};

static struct row_key function_key(const struct label *label)
{
	return (struct row_key){ (uint64_t)label->module << 32 | label->build_id,
				 (uint64_t)label->name << 32 | label->file };
}

static struct row_key library_key(const struct label *label)
{
	return (struct row_key){ label->module, label->build_id };
}

static struct row_key source_key(const struct label *label)
{
	return (struct row_key){ label->file, 0 };
}

/* The profiler calls it a native symbol, and needs it to mark a frame as inlined. */
static struct row_key host_key(const struct label *label)
{
	return (struct row_key){ (uint64_t)label->module << 32 | label->host, label->host_vaddr };
}

/* -1 if there is no such row. */
static int64_t find_row(const struct rows *rows, struct row_key key)
{
	return (int64_t)pu_map_get(&rows->by_key, key.high, key.low) - 1;
}

static bool add_row(struct rows *rows, struct row_key key, const struct label *label)
{
	return find_row(rows, key) >= 0 ||
	       (pu_array_push(&rows->labels, label) &&
		pu_map_put(&rows->by_key, key.high, key.low, rows->labels.count));
}

static void free_rows(struct rows *rows)
{
	pu_map_free(&rows->by_key);
	pu_array_free(&rows->labels);
}

static bool gather_rows(struct firefox *firefox)
{
	for (size_t i = 0; i < firefox->profile->labels.entries.count; i++) {
		const struct label *label = profile_label(firefox->profile, i);

		if (!add_row(&firefox->functions, function_key(label), label) ||
		    (label->module && !add_row(&firefox->libraries, library_key(label), label)) ||
		    (label->host && !add_row(&firefox->hosts, host_key(label), label)) ||
		    (label->file && !add_row(&firefox->sources, source_key(label), label)))
			return false;
	}
	return true;
}

static struct thread *find_thread(struct firefox *firefox, const struct root *root)
{
	uint64_t number = pu_map_get(&firefox->threads_by_id, root->pid, root->tid);

	if (!number) {
		number = firefox->threads.count + 1;
		if (!pu_array_push(&firefox->threads, (struct thread){}) ||
		    !pu_map_put(&firefox->threads_by_id, root->pid, root->tid, number))
			return nullptr;
	}
	return &firefox->threads.items[number - 1];
}

static bool gather_samples(struct firefox *firefox)
{
	const struct profile *profile = firefox->profile;
	uint64_t last_period = 0;

	firefox->nodes = calloc(profile->stacks.count + 1, sizeof(*firefox->nodes));
	if (!firefox->nodes)
		return false;
	for (size_t i = 0; i < profile->moments.count; i++) {
		const struct moment *moment = &profile->moments.items[i];
		const struct stack *stack = &profile->stacks.items[moment->stack];
		struct thread *thread;

		if (stack->root->event != firefox->view->event->index)
			continue;
		thread = find_thread(firefox, stack->root);
		if (!thread || !pu_array_push(&thread->moments, moment))
			return false;
		thread->root = stack->root;
		if (!firefox->nodes[moment->stack])
			firefox->nodes[moment->stack] = tree_add_stack(&firefox->tree, TREE_ROOT,
								       stack_heading(stack), stack);
		firefox->periods_differ |=
			firefox->total.samples++ && moment->period != last_period;
		firefox->total.period += last_period = moment->period;
	}
	return !firefox->tree.failed;
}

static void write_constant_column(struct json *json, const char *key, size_t count,
				  const char *value)
{
	JSON_FOR_ARRAY (json, key, i, count)
		json_literal(json, nullptr, value);
}

static void write_index_or_null(struct json *json, int64_t index)
{
	if (index < 0)
		json_literal(json, nullptr, "null");
	else
		json_unsigned(json, nullptr, index);
}

static void begin_table(struct json *json, const char *key, size_t length)
{
	json_begin_object(json, key);
	json_unsigned(json, "length", length);
}

static void write_stacks(struct firefox *firefox)
{
	const struct tree_node *nodes = firefox->tree.nodes.items + 1;
	size_t count = firefox->tree.nodes.count - 1;
	struct json *json = &firefox->json;

	begin_table(json, "stackTable", count);
	JSON_FOR_ARRAY (json, "frame", i, count)
		json_unsigned(json, nullptr, nodes[i].label);
	JSON_FOR_ARRAY (json, "prefix", i, count)
		write_index_or_null(json, (int64_t)nodes[i].parent - 1);
	json_end_object(json);
}

static void write_frames(struct firefox *firefox)
{
	const struct profile *profile = firefox->profile;
	size_t count = profile->labels.entries.count;
	struct json *json = &firefox->json;

	begin_table(json, "frameTable", count);
	JSON_FOR_ARRAY (json, "func", i, count)
		json_signed(json, nullptr,
			    find_row(&firefox->functions, function_key(profile_label(profile, i))));
	JSON_FOR_ARRAY (json, "category", i, count)
		json_unsigned(json, nullptr, profile_label(profile, i)->kind);
	JSON_FOR_ARRAY (json, "inlineDepth", i, count)
		json_unsigned(json, nullptr, profile_label(profile, i)->inline_depth);
	JSON_FOR_ARRAY (json, "nativeSymbol", i, count)
		write_index_or_null(json,
				    find_row(&firefox->hosts, host_key(profile_label(profile, i))));
	JSON_FOR_ARRAY (json, "line", i, count) {
		uint32_t line = profile_label(profile, i)->line;

		write_index_or_null(json, line ? (int64_t)line : -1);
	}
	write_constant_column(json, "address", count, "-1");
	write_constant_column(json, "subcategory", count, "0");
	write_constant_column(json, "innerWindowID", count, "0");
	write_constant_column(json, "column", count, "null");
	json_end_object(json);
}

static void write_functions(struct firefox *firefox)
{
	const struct label **labels = firefox->functions.labels.items;
	size_t count = firefox->functions.labels.count;
	struct json *json = &firefox->json;

	begin_table(json, "funcTable", count);
	JSON_FOR_ARRAY (json, "name", i, count)
		json_unsigned(json, nullptr, labels[i]->name);
	JSON_FOR_ARRAY (json, "resource", i, count)
		json_signed(json, nullptr, find_row(&firefox->libraries, library_key(labels[i])));
	JSON_FOR_ARRAY (json, "source", i, count)
		write_index_or_null(json, find_row(&firefox->sources, source_key(labels[i])));
	write_constant_column(json, "isJS", count, "false");
	write_constant_column(json, "relevantForJS", count, "false");
	write_constant_column(json, "lineNumber", count, "null");
	write_constant_column(json, "columnNumber", count, "null");
	json_end_object(json);
}

/* Each library is a resource, whose name follows the profile's own strings. */
static void write_resources(struct firefox *firefox)
{
	size_t count = firefox->libraries.labels.count;
	struct json *json = &firefox->json;

	begin_table(json, "resourceTable", count);
	JSON_FOR_ARRAY (json, "lib", i, count)
		json_unsigned(json, nullptr, i);
	JSON_FOR_ARRAY (json, "name", i, count)
		json_unsigned(json, nullptr, firefox->profile->strings.entries.count + i);
	JSON_FOR_ARRAY (json, "type", i, count)
		json_unsigned(json, nullptr, RESOURCE_TYPE_LIBRARY);
	write_constant_column(json, "host", count, "null");
	json_end_object(json);
}

static void write_hosts(struct firefox *firefox)
{
	const struct label **labels = firefox->hosts.labels.items;
	size_t count = firefox->hosts.labels.count;
	struct json *json = &firefox->json;

	begin_table(json, "nativeSymbols", count);
	JSON_FOR_ARRAY (json, "libIndex", i, count)
		json_signed(json, nullptr, find_row(&firefox->libraries, library_key(labels[i])));
	JSON_FOR_ARRAY (json, "address", i, count)
		json_unsigned(json, nullptr, labels[i]->host_vaddr);
	JSON_FOR_ARRAY (json, "name", i, count)
		json_unsigned(json, nullptr, labels[i]->host);
	write_constant_column(json, "functionSize", count, "null");
	json_end_object(json);
}

static void write_shared(struct firefox *firefox)
{
	const struct profile *profile = firefox->profile;
	const struct rows *libraries = &firefox->libraries;
	const struct rows *sources = &firefox->sources;
	struct json *json = &firefox->json;

	json_begin_object(json, "shared");
	write_stacks(firefox);
	write_frames(firefox);
	write_functions(firefox);
	write_resources(firefox);
	write_hosts(firefox);
	begin_table(json, "sources", sources->labels.count);
	JSON_FOR_ARRAY (json, "filename", i, sources->labels.count)
		json_unsigned(json, nullptr, sources->labels.items[i]->file);
	write_constant_column(json, "uuid", sources->labels.count, "null");
	json_end_object(json);
	json_begin_array(json, "stringArray");
	for (size_t i = 0; i < profile->strings.entries.count; i++)
		json_string(json, nullptr, profile_string(profile, i));
	for (size_t i = 0; i < libraries->labels.count; i++)
		json_string(json, nullptr,
			    basename(profile_string(profile, libraries->labels.items[i]->module)));
	json_end_array(json);
	json_end_object(json);
}

/* Breakpad reads the first 16 bytes of a build id as a little-endian GUID, and adds an age of 0. */
static void write_breakpad_id(struct json *json, const char *build_id)
{
	static const uint8_t order[] = { 3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15 };
	char id[] = "000000000000000000000000000000000";
	size_t length = strlen(build_id);

	for (size_t i = 0; i < 2 * PU_COUNT(order); i++) {
		size_t from = 2 * order[i / 2] + i % 2;

		if (from < length)
			id[i] = (char)toupper((unsigned char)build_id[from]);
	}
	json_string(json, "breakpadId", id);
}

static void write_library(struct firefox *firefox, const struct label *label)
{
	const char *path = profile_string(firefox->profile, label->module);
	const char *build_id = profile_string(firefox->profile, label->build_id);
	struct json *json = &firefox->json;

	json_begin_object(json, nullptr);
	json_string(json, "arch", firefox->view->recording->arch);
	json_string(json, "name", basename(path));
	json_string(json, "path", path);
	json_string(json, "debugName", basename(path));
	json_string(json, "debugPath", path);
	write_breakpad_id(json, build_id);
	if (*build_id)
		json_string(json, "codeId", build_id);
	else
		json_literal(json, "codeId", "null");
	json_end_object(json);
}

static void write_samples(struct firefox *firefox, const struct thread *thread)
{
	const struct view *view = firefox->view;
	const struct moment **moments = thread->moments.items;
	bool is_weighted = firefox->periods_differ && !view->counts_samples;
	bool is_timed = is_weighted && view->event->flags & PU_EVENT_NANOSECONDS;
	size_t count = thread->moments.count;
	struct json *json = &firefox->json;
	uint64_t time = 0;

	begin_table(json, "samples", count);
	JSON_FOR_ARRAY (json, "stack", i, count)
		json_unsigned(json, nullptr, firefox->nodes[moments[i]->stack] - 1);
	JSON_FOR_ARRAY (json, "time", i, count) {
		/* The profiler bisects these, and a recording may be a little out of order. */
		time = PU_MAX(time, moments[i]->time - view->start_time);
		json_milliseconds(json, nullptr, time);
	}
	json_string(json, "weightType", is_timed ? "tracing-ms" : "samples");
	if (is_weighted) {
		JSON_FOR_ARRAY (json, "weight", i, count)
			(is_timed ? json_milliseconds : json_unsigned)(json, nullptr,
								       moments[i]->period);
	} else {
		json_literal(json, "weight", "null");
	}
	json_end_object(json);
}

static void write_thread(struct firefox *firefox, const struct thread *thread)
{
	const struct root *root = thread->root;
	uint64_t leader = pu_map_get(&firefox->threads_by_id, root->pid, root->pid);
	const struct root *process = leader ? firefox->threads.items[leader - 1].root : root;
	struct json *json = &firefox->json;
	char pid[NUMBER_MAX_LENGTH];

	snprintf(pid, sizeof(pid), "%d", root->pid);
	json_begin_object(json, nullptr);
	json_string(json, "name", profile_label_name(firefox->profile, root->thread));
	json_string(json, "processName", profile_label_name(firefox->profile, process->thread));
	json_string(json, "pid", pid);
	json_signed(json, "tid", root->tid);
	json_literal(json, "isMainThread", root->pid == root->tid ? "true" : "false");
	json_string(json, "processType", "default");
	json_unsigned(json, "processStartupTime", 0);
	json_literal(json, "processShutdownTime", "null");
	json_unsigned(json, "registerTime", 0);
	json_literal(json, "unregisterTime", "null");
	json_literal(json, "pausedRanges", "[]");
	json_literal(json, "markers",
		     "{\"length\":0,\"data\":[],\"name\":[],\"startTime\":[],\"endTime\":[],"
		     "\"phase\":[],\"category\":[]}");
	write_samples(firefox, thread);
	json_end_object(json);
}

static void write_categories(struct json *json)
{
	/* The profiler takes the first grey one for its default. */
	static const struct {
		const char *name, *color;
	} categories[] = {
		[LABEL_USER] = { "User", "yellow" },	    [LABEL_KERNEL] = { "Kernel", "orange" },
		[LABEL_JIT] = { "JIT", "green" },	    [LABEL_THREAD] = { "Other", "grey" },
		[LABEL_BROKEN] = { "Broken stack", "red" },
	};

	JSON_FOR_ARRAY (json, "categories", i, PU_COUNT(categories)) {
		json_begin_object(json, nullptr);
		json_string(json, "name", categories[i].name);
		json_string(json, "color", categories[i].color);
		json_literal(json, "subcategories", "[\"Other\"]");
		json_end_object(json);
	}
}

/* The time that a sample stands for. */
static uint64_t interval(const struct firefox *firefox)
{
	const struct pu_event *event = firefox->view->event;

	if (event->frequency)
		return 1000000000 / event->frequency;
	if (event->flags & PU_EVENT_NANOSECONDS && firefox->total.samples)
		return firefox->total.period / firefox->total.samples;
	return 1000000;
}

static void write_meta(struct firefox *firefox)
{
	const struct view *view = firefox->view;
	int64_t offset = view->recording->wall_clock_offset;
	struct json *json = &firefox->json;

	json_begin_object(json, "meta");
	json_unsigned(json, "version", GECKO_VERSION);
	json_unsigned(json, "preprocessedProfileVersion", PROCESSED_VERSION);
	json_string(json, "product", view->title);
	json_string(json, "importedFrom", "perfunwind");
	json_milliseconds(json, "interval", PU_MAX(interval(firefox), 1));
	json_milliseconds(json, "startTime", offset ? view->start_time + offset : 0);
	json_unsigned(json, "processType", 0);
	json_unsigned(json, "stackwalk", 1);
	json_literal(json, "symbolicated", "true");
	json_literal(json, "symbolicationNotSupported", "true");
	json_literal(json, "usesOnlyOneStackType", "true");
	json_literal(json, "sourceCodeIsNotOnSearchfox", "true");
	json_literal(json, "markerSchema", "[]");
	write_categories(json);
	json_end_object(json);
}

static void write_profile(struct firefox *firefox)
{
	struct json *json = &firefox->json;

	json_begin_object(json, nullptr);
	write_meta(firefox);
	JSON_FOR_ARRAY (json, "libs", i, firefox->libraries.labels.count)
		write_library(firefox, firefox->libraries.labels.items[i]);
	write_shared(firefox);
	JSON_FOR_ARRAY (json, "threads", i, firefox->threads.count)
		write_thread(firefox, &firefox->threads.items[i]);
	json_end_object(json);
}

static bool write_firefox(struct view *view, struct sink *sink)
{
	struct firefox firefox = { .view = view, .profile = &view->profile };
	bool is_ready = tree_init(&firefox.tree) && json_open(&firefox.json, sink) &&
			gather_rows(&firefox) && gather_samples(&firefox);

	if (is_ready)
		write_profile(&firefox);
	for (size_t i = 0; i < firefox.threads.count; i++)
		pu_array_free(&firefox.threads.items[i].moments);
	pu_array_free(&firefox.threads);
	pu_map_free(&firefox.threads_by_id);
	free_rows(&firefox.functions);
	free_rows(&firefox.libraries);
	free_rows(&firefox.sources);
	free_rows(&firefox.hosts);
	free(firefox.nodes);
	json_close(&firefox.json);
	tree_free(&firefox.tree);
	return is_ready;
}

const struct format firefox_format = {
	.name = "firefox",
	.extension = ".json.gz",
	.profile_flags = PROFILE_MODULES | PROFILE_HOSTS | PROFILE_THREADS | PROFILE_MOMENTS,
	.is_compressed = true,
	.write = write_firefox,
};
