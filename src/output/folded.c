/* FlameGraph's folded stacks: "comm;outermost;...;leaf weight", in order of first appearance. */
#include "output/format.h"

/* A label's text. All but a thread's begin with their semicolon. */
struct word {
	const char *bytes;
	size_t size;
};

/*
 * The format has no escapes. A semicolon would split the name, and a last word that is a number
 * would be read as the first weight of a differential profile. Readers also trim a line, and skip
 * one that looks like a comment.
 */
static void disarm(char *name, bool starts_line)
{
	char *last_space = strrchr(name, ' ');

	for (char *semicolon = name; (semicolon = strchr(semicolon, ';'));)
		*semicolon = ':';
	if (last_space && last_space[1 + strspn(last_space + 1, "0123456789.")] == '\0')
		*last_space = '_';
	if (starts_line && (name[0] == ' ' || name[0] == '#'))
		name[0] = '_';
}

static struct word *make_words(const struct profile *profile, struct pu_arena *arena)
{
	size_t count = profile->labels.entries.count;
	struct word *words = pu_arena_alloc(arena, (count + 1) * sizeof(*words));
	struct text text = { 0 };

	for (size_t i = 0; words && i < count; i++) {
		bool starts_line = profile_label(profile, i)->kind == LABEL_THREAD;
		char *bytes;

		text_clear(&text);
		text_add_string(&text, starts_line ? "" : ";");
		profile_describe_label(profile, i, &text);
		bytes = text.failed ? NULL :
				      pu_arena_copy(arena, text.bytes.items, text.bytes.count);
		if (!bytes) {
			words = NULL;
			break;
		}
		disarm(bytes + !starts_line, starts_line);
		words[i] = (struct word){ bytes, text.bytes.count };
	}
	text_free(&text);
	return words;
}

static void write_word(struct sink *sink, const struct word *word)
{
	sink_write(sink, word->bytes, word->size);
}

static bool write_folded(struct view *view, struct sink *sink)
{
	const struct profile *profile = &view->profile;
	struct pu_arena arena = { 0 };
	const struct word *words = make_words(profile, &arena);
	bool has_words = words;

	for (size_t i = 0; has_words && i < profile->weights.count && !sink_failed(sink); i++) {
		struct stack stack = profile_stack(profile, i);

		if (stack.root->event != view->event->index)
			continue;
		write_word(sink, &words[stack.root->thread]);
		if (stack.root->reason != NO_LABEL)
			write_word(sink, &words[stack.root->reason]);
		for (size_t depth = stack.depth; depth--;)
			write_word(sink, &words[stack.frames[depth]]);
		sink_string(sink, " ");
		sink_decimal(sink, view_weight(view, stack.weight), 0);
		sink_string(sink, "\n");
	}
	pu_arena_free(&arena);
	return has_words;
}

const struct format folded_format = {
	.name = "folded",
	.extension = ".folded",
	.write = write_folded,
};
