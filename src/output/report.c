#include "output/report.h"

#include "output/tree.h"

#include <inttypes.h>

enum { SHARE_WIDTH = 8, MODULE_WIDTH = 20, INDENT = 2 };

struct section {
	const struct view *view;
	const struct report_options *options;
	const struct pu_event *event;
	uint64_t total;
	struct sink *sink;
	struct text line;
};

/* A function in the list, or a node in a tree. Rows are sorted by their members, in this order. */
struct row {
	uint32_t parent;
	uint64_t weight, other_weight;
	uint32_t index;
};

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->parent != b->parent)
		return PU_COMPARE(a->parent, b->parent);
	if (a->weight != b->weight)
		return PU_COMPARE(b->weight, a->weight);
	if (a->other_weight != b->other_weight)
		return PU_COMPARE(b->other_weight, a->other_weight);
	return PU_COMPARE(a->index, b->index);
}

static double share(const struct section *section, uint64_t weight)
{
	return section->total ? 100 * (double)weight / (double)section->total : 0;
}

static void add_share(struct section *section, uint64_t weight)
{
	text_add_format(&section->line, "%*.2f%%", SHARE_WIDTH - 1, share(section, weight));
}

static void end_line(struct section *section)
{
	text_add_string(&section->line, "\n");
	sink_text(section->sink, &section->line);
}

static void write_function(struct section *section, uint32_t index, struct function_weight weight)
{
	const struct listing_options *listing = &section->options->listing;
	const struct profile *profile = &section->view->profile;
	const struct label *label = profile_label(profile, index);
	const char *module = label->kind == LABEL_THREAD ?
				     "(no frames)" :
				     basename(profile_string(profile, label->module));
	struct text *line = &section->line;
	size_t width;

	add_share(section, weight.self);
	add_share(section, weight.total);
	text_add_string(line, "  ");
	width = add_fitted(line, module, listing->columns ? MODULE_WIDTH : 0);
	text_add_format(line, "%*s  ", (int)(MODULE_WIDTH - PU_MIN(width, MODULE_WIDTH)), "");
	add_fitted_label(line, profile, index, listing, 2 * SHARE_WIDTH + 2 + MODULE_WIDTH + 2);
	end_line(section);
}

static bool write_functions(struct section *section)
{
	const struct listing_options *listing = &section->options->listing;
	size_t label_count = section->view->profile.labels.entries.count;
	struct function_weight *weights = weigh_functions(section->view, section->event);
	struct row *rows = weights ? calloc(label_count, sizeof(*rows)) : nullptr;
	bool has_memory = rows;
	size_t count = 0;

	for (size_t i = 0; rows && i < label_count; i++)
		if (weights[i].total)
			rows[count++] = (struct row){
				0, listing->by_total ? weights[i].total : weights[i].self,
				listing->by_total ? weights[i].self : weights[i].total, i
			};
	if (count)
		qsort(rows, count, sizeof(*rows), compare_rows);
	text_add_format(&section->line, "%*s%*s  %-*s  Function", SHARE_WIDTH, "Self", SHARE_WIDTH,
			"Total", MODULE_WIDTH, "Module");
	end_line(section);
	for (size_t i = 0; i < count && (!listing->rows || i < listing->rows); i++)
		write_function(section, rows[i].index, weights[rows[i].index]);
	free(rows);
	free(weights);
	return has_memory;
}

/* A function that calls itself stays in its node. */
static uint32_t descend(struct tree *tree, uint32_t node, uint32_t label)
{
	bool is_recursion = node != TREE_ROOT && tree->nodes.items[node].label == label;

	return is_recursion ? node : tree_child(tree, node, label);
}

static uint32_t add_callees(struct tree *tree, const struct stack *stack)
{
	uint32_t node = tree_child(tree, TREE_ROOT, stack->root->thread);

	node = tree_child(tree, node, stack->root->reason);
	for (size_t depth = stack->depth; depth--;)
		node = descend(tree, node, stack->frames[depth]);
	return node;
}

bool names_function(const char *wanted, const char *name)
{
	size_t length = strlen(wanted);

	return strncmp(name, wanted, length) == 0 &&
	       (!name[length] || name[length] == '(' || strncmp(name + length, "@@", 2) == 0);
}

/* Starts at the innermost call of the function, so that each sample counts once. */
static uint32_t add_callers(struct tree *tree, const struct stack *stack, const bool *is_wanted)
{
	uint32_t node = TREE_ROOT;

	for (size_t depth = 0; depth < stack->depth; depth++)
		if (node != TREE_ROOT || is_wanted[stack->frames[depth]])
			node = descend(tree, node, stack->frames[depth]);
	return node == TREE_ROOT ? node : tree_child(tree, node, stack->root->reason);
}

struct branch {
	struct function_weight weight;
	uint32_t first_child, next_sibling; /* Among those that are shown, heaviest first. */
};

struct call_tree {
	struct tree tree;
	PU_ARRAY(struct branch) branches; /* By node. */
};

static bool add_weight(struct call_tree *calls, uint32_t node, uint64_t weight)
{
	while (calls->branches.count < calls->tree.nodes.count)
		if (!pu_array_push(&calls->branches, (struct branch){}))
			return false;
	calls->branches.items[node].weight.self += weight;
	return !calls->tree.failed;
}

static bool grow_tree(const struct section *section, struct call_tree *calls)
{
	const struct profile *profile = &section->view->profile;
	const char *function = section->options->callers_of;
	bool *is_wanted = calloc(profile->labels.entries.count, sizeof(*is_wanted));
	bool has_memory = is_wanted && add_weight(calls, TREE_ROOT, 0);

	for (size_t i = 0; has_memory && function && i < profile->labels.entries.count; i++)
		is_wanted[i] = names_function(function, profile_label_name(profile, i));
	PROFILE_FOR_STACKS (profile, section->event->index, stack)
		has_memory = has_memory &&
			     add_weight(calls,
					function ? add_callers(&calls->tree, stack, is_wanted) :
						   add_callees(&calls->tree, stack),
					view_weight(section->view, stack->weight));
	free(is_wanted);
	return has_memory;
}

/* Adds up the totals, and links the branches that are heavy enough. */
static bool prune_tree(const struct section *section, struct call_tree *calls)
{
	struct branch *branches = calls->branches.items;
	PU_ARRAY(struct row) rows = {};
	bool has_memory = true;
	uint64_t whole = 0;

	for (size_t node = 1; node < calls->branches.count; node++)
		whole += branches[node].weight.self;
	for (size_t node = calls->branches.count - 1; has_memory && node != TREE_ROOT; node--) {
		uint32_t parent = calls->tree.nodes.items[node].parent;
		uint64_t total = branches[node].weight.total += branches[node].weight.self;

		branches[parent].weight.total += total;
		if (100 * (double)total >= section->options->least_percent * (double)whole)
			has_memory = pu_array_push(&rows, (struct row){ parent, total, 0, node });
	}
	pu_array_sort(&rows, compare_rows);
	for (size_t i = rows.count; i--;) {
		const struct row *row = &rows.items[i];

		branches[row->index].next_sibling = branches[row->parent].first_child;
		branches[row->parent].first_child = row->index;
	}
	pu_array_free(&rows);
	return has_memory;
}

static void write_branch(struct section *section, uint32_t label, const struct branch *branch,
			 size_t depth)
{
	const struct listing_options *listing = &section->options->listing;
	/* Indentation starts again, after the depth as a number, before it fills the line. */
	size_t levels = listing->columns ? PU_MAX(listing->columns / 3 / INDENT, 1) : 100;
	struct text *line = &section->line;

	add_share(section, branch->weight.total);
	if (!section->options->callers_of)
		add_share(section, branch->weight.self);
	text_add_string(line, "  ");
	if (depth >= levels)
		text_add_format(line, "+%zu ", depth - depth % levels);
	text_add_format(line, "%*s", (int)(INDENT * (depth % levels)), "");
	add_fitted_label(line, &section->view->profile, label, listing, line->bytes.count);
	end_line(section);
}

/* Walks without recursion, as a tree may be many thousands deep. */
static void write_branches(struct section *section, const struct call_tree *calls)
{
	const struct tree_node *nodes = calls->tree.nodes.items;
	const struct branch *branches = calls->branches.items;
	uint32_t node = branches[TREE_ROOT].first_child;
	size_t depth = 0;

	while (node != TREE_ROOT) {
		write_branch(section, nodes[node].label, &branches[node], depth);
		if (branches[node].first_child) {
			node = branches[node].first_child;
			depth++;
			continue;
		}
		for (; node != TREE_ROOT && !branches[node].next_sibling; depth--)
			node = nodes[node].parent;
		node = branches[node].next_sibling;
	}
}

static bool write_tree(struct section *section)
{
	struct call_tree calls = {};
	bool is_ready =
		tree_init(&calls.tree) && grow_tree(section, &calls) && prune_tree(section, &calls);

	if (section->options->callers_of)
		text_add_format(&section->line, "%*s  Function, then its callers", SHARE_WIDTH,
				"Total");
	else
		text_add_format(&section->line, "%*s%*s  Function", SHARE_WIDTH, "Total",
				SHARE_WIDTH, "Self");
	end_line(section);
	if (is_ready)
		write_branches(section, &calls);
	tree_free(&calls.tree);
	pu_array_free(&calls.branches);
	return is_ready;
}

static void write_heading(struct section *section, struct weight total)
{
	text_add_escaped(&section->line, section->event->name);
	text_add_string(&section->line, ": ");
	if (!section->view->counts_samples) {
		add_amount(&section->line, section->view, section->event, "", total.period, 0);
		text_add_string(&section->line, " in ");
	}
	text_add_format(&section->line, "%" PRIu64 " sample%s\n", total.samples,
			total.samples == 1 ? "" : "s");
	end_line(section);
}

void write_report(const struct view *view, const struct report_options *options, struct sink *sink)
{
	struct section section = { .view = view, .options = options, .sink = sink };
	bool is_tree = options->is_tree || options->callers_of;

	for (size_t i = 0; i < view->recording->event_count; i++) {
		struct weight total = profile_total(&view->profile, i);

		if (!total.samples)
			continue;
		if (section.event)
			end_line(&section);
		section.event = view->recording->events[i];
		section.total = view_weight(view, total);
		write_heading(&section, total);
		if (!(is_tree ? write_tree(&section) : write_functions(&section)))
			sink_out_of_memory(sink);
	}
	if (!section.event)
		sink_string(sink, "No samples.\n");
	text_free(&section.line);
}
