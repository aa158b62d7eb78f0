/* FlameGraph's folded stacks: "comm;outermost;...;leaf weight", in order of first appearance. */
#include "output/format.h"

/* A name with the semicolon that goes before it. */
struct word {
	const char *bytes;
	size_t size;
};

struct folder {
	struct pu_arena arena;
	struct text text;
};

/*
 * The format has no escapes. A semicolon would split the name, and a last word that is a number
 * would be read as the first weight of a differential profile.
 */
static void disarm(char *name)
{
	char *last_space = strrchr(name, ' ');

	for (char *semicolon = name; (semicolon = strchr(semicolon, ';'));)
		*semicolon = ':';
	if (last_space && last_space[1 + strspn(last_space + 1, "0123456789.")] == '\0')
		*last_space = '_';
}

/* Takes a name that follows a semicolon in the folder's text. */
static bool keep_word(struct folder *folder, struct word *word)
{
	char *string = text_string(&folder->text);

	if (!string)
		return false;
	disarm(string + 1);
	word->size = folder->text.bytes.count;
	word->bytes = pu_arena_copy(&folder->arena, string, word->size);
	text_clear(&folder->text);
	return word->bytes;
}

static struct word *make_words(struct folder *folder, const struct profile *profile)
{
	size_t count = profile->labels.entries.count;
	struct word *words = pu_arena_alloc(&folder->arena, (count + 1) * sizeof(*words));

	for (size_t i = 0; words && i < count; i++) {
		text_add_string(&folder->text, ";");
		profile_describe_label(profile, i, &folder->text);
		if (!keep_word(folder, &words[i]))
			return NULL;
	}
	return words;
}

static bool write_root(struct folder *folder, const struct profile *profile,
		       const struct root *root, struct sink *sink)
{
	char *comm;

	text_clear(&folder->text);
	text_add_string(&folder->text,
			root->comm ? profile_string(profile, root->comm) : "[unnamed]");
	comm = text_string(&folder->text);
	if (!comm)
		return false;
	disarm(comm);
	/* Readers trim a line, and skip it if it looks like a comment. */
	if (comm[0] == ' ' || comm[0] == '#')
		comm[0] = '_';
	sink_string(sink, comm);
	if (root->stop != PU_STOP_WHOLE) {
		sink_string(sink, ";[");
		sink_string(sink, pu_stop_name(root->stop));
		sink_string(sink, "]");
	}
	return true;
}

static bool write_folded(struct view *view, struct sink *sink)
{
	const struct profile *profile = &view->profile;
	struct folder folder = { 0 };
	const struct word *words = make_words(&folder, profile);
	bool is_written = words;

	for (size_t i = 0; is_written && i < profile->weights.count && !sink_failed(sink); i++) {
		struct stack stack = profile_stack(profile, i);

		if (stack.root->event != view->event->index)
			continue;
		is_written = write_root(&folder, profile, stack.root, sink);
		for (size_t depth = stack.depth; depth--;) {
			const struct word *word = &words[stack.frames[depth]];

			sink_write(sink, word->bytes, word->size);
		}
		sink_string(sink, " ");
		sink_decimal(sink, view_weight(view, stack.weight), 0);
		sink_string(sink, "\n");
	}
	pu_arena_free(&folder.arena);
	text_free(&folder.text);
	return is_written;
}

const struct format folded_format = {
	.name = "folded",
	.extension = ".folded",
	.write = write_folded,
};
