/* FlameGraph's folded stacks: "comm;outermost;...;leaf weight", in order of first appearance. */
#include "output/format.h"

/* A label's text. All but a thread's begin with their semicolon. */
struct word {
	const char *bytes;
	size_t size;
};

/* At the end of a line, this would be read as the first weight of a differential profile. */
static bool ends_in_number(const char *name)
{
	const char *space = strrchr(name, ' ');

	return space && space[1 + strspn(space + 1, "0123456789.")] == '\0';
}

/* The format has no escapes, so what a reader would take for syntax is replaced. */
static bool make_word(const struct profile *profile, uint32_t label, struct text *text,
		      struct pu_arena *arena, struct word *word)
{
	bool starts_line = profile_label(profile, label)->kind == LABEL_THREAD;
	char *name;

	text_clear(text);
	text_add_string(text, starts_line ? "" : ";");
	profile_describe_label(profile, label, text);
	if (!starts_line && text_string(text) && ends_in_number(text->bytes.items))
		text_add_string(text, "_");
	name = text_string(text);
	if (!name)
		return false;
	for (char *semicolon = name + !starts_line; (semicolon = strchr(semicolon, ';'));)
		*semicolon = ':';
	/* Readers trim a line, and skip one that looks like a comment. */
	if (name[0] == ' ' || name[0] == '#')
		name[0] = '_';
	*word = (struct word){ pu_arena_copy(arena, name, text->bytes.count), text->bytes.count };
	return word->bytes;
}

static struct word *make_words(const struct profile *profile, struct pu_arena *arena)
{
	size_t count = profile->labels.entries.count;
	struct word *words = pu_arena_alloc(arena, (count + 1) * sizeof(*words));
	struct text text = {};

	for (size_t i = 0; words && i < count; i++)
		if (!make_word(profile, i, &text, arena, &words[i]))
			words = nullptr;
	text_free(&text);
	return words;
}

static void write_word(struct sink *sink, const struct word *word)
{
	sink_write(sink, word->bytes, word->size);
}

static void write_line(struct sink *sink, const struct word *words, const struct stack *stack,
		       uint64_t weight)
{
	const struct root *root = stack->root;

	write_word(sink, &words[root->thread]);
	if (root->reason != NO_LABEL)
		write_word(sink, &words[root->reason]);
	else if (!stack->depth && ends_in_number(words[root->thread].bytes))
		sink_string(sink, "_");
	for (size_t depth = stack->depth; depth--;)
		write_word(sink, &words[stack->frames[depth]]);
	sink_string(sink, " ");
	sink_decimal(sink, weight, 0);
	sink_string(sink, "\n");
}

static bool write_folded(struct view *view, struct sink *sink)
{
	const struct profile *profile = &view->profile;
	struct pu_arena arena = {};
	const struct word *words = make_words(profile, &arena);
	bool has_words = words;

	PROFILE_FOR_STACKS (profile, view->event->index, stack) {
		if (!words || sink_failed(sink))
			break;
		write_line(sink, words, stack, view_weight(view, stack->weight));
	}
	pu_arena_free(&arena);
	return has_words;
}

const struct format folded_format = {
	.name = "folded",
	.extension = ".folded",
	.write = write_folded,
};
