#include "output/diff.h"

enum { BEFORE, AFTER, SIDES };

struct change {
	const struct profile *profile; /* The one that has the label. */
	uint32_t label;
	uint32_t order;
	uint64_t weights[SIDES];
};

struct diff {
	const struct view *views[SIDES];
	const struct pu_event *events[SIDES];
	const struct listing_options *options;
	struct sink *sink;
	struct pu_pool names;
	PU_ARRAY(struct change) changes; /* By name, until they are sorted. */
	struct text line;
};

/* A tracepoint's colon is part of its name. Another event's begins modifiers, as in "cycles:Pu". */
static size_t length_without_modifiers(const struct pu_event *event)
{
	return strcspn(event->name, event->flags & PU_EVENT_TRACEPOINT ? "" : ":");
}

const struct pu_event *matching_event(const struct pu_event *event, const struct view *after)
{
	size_t length = length_without_modifiers(event);
	const struct pu_event *similar = nullptr;
	size_t similar_count = 0;

	for (size_t i = 0; i < after->recording->event_count; i++) {
		const struct pu_event *other = after->recording->events[i];

		if (strcmp(other->name, event->name) == 0)
			return other;
		if (length_without_modifiers(other) == length &&
		    strncmp(other->name, event->name, length) == 0) {
			similar = other;
			similar_count++;
		}
	}
	return similar_count == 1 ? similar : nullptr;
}

static struct change *find_change(struct diff *diff, const struct profile *profile, uint32_t label)
{
	uint32_t index = PU_POOL_FAILED;

	profile_describe_label(profile, label, &diff->line);
	if (text_string(&diff->line))
		index = pu_pool_add(&diff->names, diff->line.bytes.items, diff->line.bytes.count);
	text_clear(&diff->line);
	if (index == PU_POOL_FAILED ||
	    (index == diff->changes.count &&
	     !pu_array_push(&diff->changes,
			    (struct change){ .profile = profile, .label = label, .order = index })))
		return nullptr;
	return &diff->changes.items[index];
}

static bool add_side(struct diff *diff, int side)
{
	const struct profile *profile = &diff->views[side]->profile;
	struct function_weight *weights = weigh_functions(diff->views[side], diff->events[side]);
	bool has_memory = weights;

	for (size_t i = 0; has_memory && i < profile->labels.entries.count; i++) {
		struct change *change = find_change(diff, profile, i);

		has_memory = change;
		if (change)
			change->weights[side] +=
				diff->options->by_total ? weights[i].total : weights[i].self;
	}
	free(weights);
	return has_memory;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return PU_MAX(a, b) - PU_MIN(a, b);
}

static uint64_t size_of(const struct change *change)
{
	return distance(change->weights[BEFORE], change->weights[AFTER]);
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	if (size_of(a) != size_of(b))
		return PU_COMPARE(size_of(b), size_of(a));
	return PU_COMPARE(a->order, b->order);
}

static void add_weight(struct diff *diff, const char *sign, uint64_t weight, int width)
{
	add_amount(&diff->line, diff->views[BEFORE], diff->events[BEFORE], sign, weight, width);
}

static void add_difference(struct diff *diff, uint64_t before, uint64_t after, int width)
{
	add_weight(diff,
		   after > before ? "+" :
		   after < before ? "-" :
				    "",
		   distance(before, after), width);
}

static void write_heading(struct diff *diff)
{
	const char *measure = diff->options->by_total ? "Total" : "Self";
	uint64_t totals[SIDES];

	for (int side = 0; side < SIDES; side++) {
		const struct view *view = diff->views[side];

		totals[side] =
			view_weight(view, profile_total(&view->profile, diff->events[side]->index));
	}
	text_add_escaped(&diff->line, diff->events[BEFORE]->name);
	if (strcmp(diff->events[BEFORE]->name, diff->events[AFTER]->name) != 0) {
		text_add_string(&diff->line, ", then ");
		text_add_escaped(&diff->line, diff->events[AFTER]->name);
	}
	text_add_string(&diff->line, ": ");
	add_weight(diff, "", totals[BEFORE], 0);
	text_add_string(&diff->line, " before, ");
	add_weight(diff, "", totals[AFTER], 0);
	text_add_string(&diff->line, " after (");
	add_difference(diff, totals[BEFORE], totals[AFTER], 0);
	text_add_format(&diff->line, ")\n\n%*s change%*s%*s  Function\n",
			AMOUNT_WIDTH - (int)strlen(" change"), measure, AMOUNT_WIDTH, "Before",
			AMOUNT_WIDTH, "After");
	sink_text(diff->sink, &diff->line);
}

static void write_change(struct diff *diff, const struct change *change)
{
	uint64_t before = change->weights[BEFORE], after = change->weights[AFTER];

	add_difference(diff, before, after, AMOUNT_WIDTH);
	text_add_string(&diff->line, " ");
	add_weight(diff, "", before, AMOUNT_WIDTH - 1);
	text_add_string(&diff->line, " ");
	add_weight(diff, "", after, AMOUNT_WIDTH - 1);
	text_add_string(&diff->line, "  ");
	add_fitted_label(&diff->line, change->profile, change->label, diff->options,
			 diff->line.bytes.count);
	text_add_string(&diff->line, "\n");
	sink_text(diff->sink, &diff->line);
}

static void write_section(struct diff *diff)
{
	size_t rows = diff->options->rows ? diff->options->rows : SIZE_MAX;

	if (add_side(diff, BEFORE) && add_side(diff, AFTER)) {
		pu_array_sort(&diff->changes, compare_changes);
		write_heading(diff);
		for (size_t i = 0; i < PU_MIN(diff->changes.count, rows); i++)
			if (size_of(&diff->changes.items[i]))
				write_change(diff, &diff->changes.items[i]);
	} else {
		sink_out_of_memory(diff->sink);
	}
	pu_pool_free(&diff->names);
	pu_array_free(&diff->changes);
	text_free(&diff->line);
}

void write_diff(const struct view *before, const struct view *after,
		const struct listing_options *options, struct sink *sink)
{
	bool is_first = true;

	for (size_t i = 0; i < before->recording->event_count; i++) {
		const struct pu_event *event = before->recording->events[i];
		const struct pu_event *match = matching_event(event, after);
		struct diff diff = { { before, after }, { event, match }, options, .sink = sink };

		if (!match || (!profile_total(&before->profile, event->index).samples &&
			       !profile_total(&after->profile, match->index).samples))
			continue;
		sink_string(sink, is_first ? "" : "\n");
		is_first = false;
		write_section(&diff);
	}
	if (is_first)
		sink_string(sink, "No samples.\n");
}
