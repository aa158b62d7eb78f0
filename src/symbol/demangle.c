#include "symbol/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

typedef int language_fn(const char *name, int options, demangle_callbackref emit, void *data);

struct output {
	jmp_buf overflow;
	size_t length;
	char text[PU_DEMANGLED_MAX];
};

/* A callback has no way to say "stop" but to jump out. */
static void append(const char *text, size_t length, void *data)
{
	struct output *output = data;

	if (length > sizeof(output->text) - output->length)
		longjmp(output->overflow, 1);
	if (length) /* Else `text` may be NULL. */
		memcpy(output->text + output->length, text, length);
	output->length += length;
}

static bool demangle_as(language_fn *language, const char *name, struct output *output)
{
	output->length = 0;
	if (setjmp(output->overflow))
		return false;
	return language(name, DMGL_PARAMS, append, output) && output->length;
}

static const char *demangle_anew(struct pu_arena *texts, const char *name)
{
	/* Rust's older mangling is valid C++ too, but for a hash that begins so. */
	bool may_be_rust = name[1] == 'R' || strstr(name, "17h");
	struct output output;

	if ((may_be_rust && demangle_as(rust_demangle_callback, name, &output)) ||
	    demangle_as(cplus_demangle_v3_callback, name, &output))
		return pu_arena_copy(texts, output.text, output.length);
	return name;
}

const char *pu_demangle(struct pu_demangler *demangler, const char *name)
{
	const char *text;

	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return name;
	text = pu_map_get_pointer(&demangler->known, (uintptr_t)name, 0);
	if (text)
		return text;
	text = demangle_anew(&demangler->texts, name);
	return text && pu_map_put_pointer(&demangler->known, (uintptr_t)name, 0, text) ? text :
											 nullptr;
}

void pu_demangler_free(struct pu_demangler *demangler)
{
	pu_map_free(&demangler->known);
	pu_arena_free(&demangler->texts);
}
