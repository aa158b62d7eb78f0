#include "symbol/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

typedef int demangler_fn(const char *name, int options, demangle_callbackref emit, void *data);

struct output {
	struct pu_demangled *demangled;
	jmp_buf overflow;
};

/* A callback has no way to say "stop" but to jump out. */
static void append(const char *text, size_t length, void *data)
{
	struct output *output = data;
	struct pu_demangled *demangled = output->demangled;

	if (length > sizeof(demangled->text) - demangled->length)
		longjmp(output->overflow, 1);
	memcpy(demangled->text + demangled->length, text, length);
	demangled->length += length;
}

static bool run(demangler_fn *demangler, const char *name, struct pu_demangled *demangled)
{
	struct output output;

	output.demangled = demangled;
	demangled->length = 0;
	if (setjmp(output.overflow))
		return false;
	return demangler(name, DMGL_NO_OPTS, append, &output) && demangled->length;
}

bool pu_demangle(const char *name, struct pu_demangled *demangled)
{
	if (name[0] != '_')
		return false;
	/* Rust's older mangling is valid C++ too, so Rust is asked first. */
	if ((name[1] == 'R' || strstr(name, "17h")) && run(rust_demangle_callback, name, demangled))
		return true;
	return run(cplus_demangle_v3_callback, name, demangled);
}
