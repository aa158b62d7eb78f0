/* A flame graph in one file: flame_graph.html, the profile as JSON, and flame_graph.js. */
#include "output/format.h"
#include "output/json.h"
#include "output/tree.h"

static const unsigned char page[] = {
#embed "flame_graph.html"
};

static const unsigned char program[] = {
#embed "flame_graph.js"
};

static void write_events(struct json *json, const struct view *view)
{
	JSON_FOR_ARRAY (json, "events", i, view->recording->event_count) {
		const struct pu_event *event = view->recording->events[i];

		json_begin_object(json, nullptr);
		json_string(json, "name", event->name);
		json_literal(json, "isTime",
			     event->flags & PU_EVENT_NANOSECONDS ? "true" : "false");
		json_end_object(json);
	}
}

static void write_labels(struct json *json, const struct profile *profile)
{
	size_t count = profile->labels.entries.count;

	json_begin_object(json, "labels");
	JSON_FOR_ARRAY (json, "name", i, count)
		json_unsigned(json, nullptr, profile_label(profile, i)->name);
	JSON_FOR_ARRAY (json, "module", i, count)
		json_unsigned(json, nullptr, profile_label(profile, i)->module);
	JSON_FOR_ARRAY (json, "file", i, count)
		json_unsigned(json, nullptr, profile_label(profile, i)->file);
	JSON_FOR_ARRAY (json, "line", i, count)
		json_unsigned(json, nullptr, profile_label(profile, i)->line);
	JSON_FOR_ARRAY (json, "kind", i, count)
		json_unsigned(json, nullptr, profile_label(profile, i)->kind);
	JSON_FOR_ARRAY (json, "isInlined", i, count)
		json_unsigned(json, nullptr, profile_label(profile, i)->inline_depth);
	json_end_object(json);
}

static void write_roots(struct json *json, const struct profile *profile)
{
	JSON_FOR_ARRAY (json, "roots", i, profile->roots.count) {
		const struct root *root = profile->roots.items[i];

		json_begin_object(json, nullptr);
		json_unsigned(json, "event", root->event);
		json_signed(json, "tid", root->tid);
		json_unsigned(json, "thread", root->thread);
		json_end_object(json);
	}
}

/* Fills the tree on the way. */
static void write_stacks(struct json *json, const struct profile *profile, struct tree *tree)
{
	const struct stack *stacks = profile->stacks.items;
	size_t count = profile->stacks.count;

	json_begin_object(json, "stacks");
	JSON_FOR_ARRAY (json, "node", i, count) {
		uint32_t thread = tree_child(tree, TREE_ROOT, stacks[i].root->thread);

		json_unsigned(json, nullptr,
			      tree_add_stack(tree, thread, stacks[i].root->reason, &stacks[i]));
	}
	JSON_FOR_ARRAY (json, "root", i, count)
		json_unsigned(json, nullptr, stacks[i].root->index);
	JSON_FOR_ARRAY (json, "samples", i, count)
		json_unsigned(json, nullptr, stacks[i].weight.samples);
	JSON_FOR_ARRAY (json, "period", i, count)
		json_unsigned(json, nullptr, stacks[i].weight.period);
	json_end_object(json);
}

static void write_nodes(struct json *json, const struct tree *tree)
{
	json_begin_object(json, "nodes");
	JSON_FOR_ARRAY (json, "label", i, tree->nodes.count)
		json_unsigned(json, nullptr, tree->nodes.items[i].label);
	/* Most nodes come straight after their parent, so this is shorter than its index. */
	JSON_FOR_ARRAY (json, "parentDistance", i, tree->nodes.count)
		json_unsigned(json, nullptr, i - tree->nodes.items[i].parent);
	json_end_object(json);
}

static void write_profile(struct json *json, const struct view *view, struct tree *tree)
{
	const struct profile *profile = &view->profile;

	json_begin_object(json, nullptr);
	json_string(json, "title", view->title);
	json_literal(json, "countsSamples", view->counts_samples ? "true" : "false");
	write_events(json, view);
	JSON_FOR_ARRAY (json, "strings", i, profile->strings.entries.count)
		json_string(json, nullptr, profile_string(profile, i));
	write_labels(json, profile);
	write_roots(json, profile);
	write_stacks(json, profile, tree);
	write_nodes(json, tree);
	json_end_object(json);
}

static bool write_html(struct view *view, struct sink *sink)
{
	struct json json = {};
	struct tree tree;
	bool is_ready = tree_init(&tree) && json_open(&json, sink);

	if (is_ready) {
		sink_write(sink, page, sizeof(page));
		sink_string(sink, "<script id=\"profile\" type=\"application/json\">");
		write_profile(&json, view, &tree);
		sink_string(sink, "</script>\n<script>\n");
		sink_write(sink, program, sizeof(program));
		sink_string(sink, "</script>\n");
	}
	json_close(&json);
	tree_free(&tree);
	return is_ready && !tree.failed;
}

const struct format html_format = {
	.name = "html",
	.extension = ".html",
	.profile_flags = PROFILE_MODULES | PROFILE_INLINING | PROFILE_THREADS,
	.shows_all_events = true,
	.write = write_html,
};
