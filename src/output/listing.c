#include "output/listing.h"

#include <inttypes.h>
#include <wchar.h>

enum { NARROWEST_NAME = 16 };

struct function_weight *weigh_functions(const struct view *view, const struct pu_event *event)
{
	const struct profile *profile = &view->profile;
	size_t count = profile->labels.entries.count + 1;
	struct function_weight *weights = calloc(count, sizeof(*weights));
	const struct stack **last_counted = calloc(count, sizeof(*last_counted));

	if (!weights || !last_counted) {
		free(weights);
		free(last_counted);
		return nullptr;
	}
	PROFILE_FOR_STACKS (profile, event->index, stack) {
		const uint32_t *labels = stack->depth ? stack->frames : &stack->root->thread;
		uint64_t weight = view_weight(view, stack->weight);

		weights[labels[0]].self += weight;
		for (size_t i = 0; i < PU_MAX(stack->depth, 1); i++) {
			weights[labels[i]].total += last_counted[labels[i]] != stack ? weight : 0;
			last_counted[labels[i]] = stack;
		}
	}
	free(last_counted);
	return weights;
}

void add_amount(struct text *line, const struct view *view, const struct pu_event *event,
		const char *sign, uint64_t weight, int width)
{
	char amount[2 * NUMBER_MAX_LENGTH];

	if (event->flags & PU_EVENT_NANOSECONDS && !view->counts_samples)
		snprintf(amount, sizeof(amount), "%s%.2f ms", sign, (double)weight / 1e6);
	else
		snprintf(amount, sizeof(amount), "%s%" PRIu64, sign, weight);
	text_add_format(line, "%*s", width, amount);
}

/* Steps over one character, and returns its width. */
static size_t step(const char **name)
{
	wchar_t character;
	int length = (signed char)**name < 0 ? mbtowc(&character, *name, MB_CUR_MAX) : 0;
	int width = length > 0 ? wcwidth(character) : 1;

	/* A name is UTF-8, whatever the locale. */
	while ((*++*name & 0xc0) == 0x80)
		;
	return width < 0 ? 1 : width;
}

size_t add_fitted(struct text *line, const char *name, size_t width)
{
	static const char gap[] = "...";
	size_t whole = 0, head = 0, tail;
	const char *next;

	for (next = name; *next;)
		whole += step(&next);
	if (!width || whole <= width) {
		text_add_string(line, name);
		return whole;
	}
	/* Namespaces come first, and what tells functions apart often comes last. */
	for (next = name; head + 1 < (width - strlen(gap)) * 2 / 3;)
		head += step(&next);
	text_add(line, name, next - name);
	text_add_string(line, gap);
	for (tail = whole - head; head + strlen(gap) + tail > width;)
		tail -= step(&next);
	text_add_string(line, next);
	return head + strlen(gap) + tail;
}

size_t add_fitted_label(struct text *line, const struct profile *profile, uint32_t label,
			const struct listing_options *options, size_t used)
{
	size_t room = options->columns ? PU_MAX(options->columns, used + NARROWEST_NAME) - used : 0;
	struct text name = {};
	size_t width = 0;

	profile_describe_label(profile, label, &name);
	if (text_string(&name))
		width = add_fitted(line, name.bytes.items, room);
	line->failed |= name.failed;
	text_free(&name);
	return width;
}
