/* Go's runtime moves between stacks, and its tables tell neither that nor where a stack starts. */
#include "guess/analyses.h"

#include <string.h>

static const struct ending {
	const char *function;
	enum pu_stop why;
	bool is_only_at_calls;
} endings[] = {
	{ "runtime.goexit", PU_STOP_WHOLE, false },
	{ "runtime.mstart", PU_STOP_WHOLE, false },
	{ "runtime.rt0_go", PU_STOP_WHOLE, false },
	/* The parent makes no call, and the scheduler runs for no goroutine. */
	{ "runtime.clone", PU_STOP_WHOLE, true },
	{ "runtime.mcall", PU_STOP_WHOLE, true },

	{ "gogo", PU_STOP_OTHER_STACK, false },
	{ "runtime.asmcgocall", PU_STOP_OTHER_STACK, false },
	{ "runtime.cgocallback", PU_STOP_OTHER_STACK, false },
	{ "runtime.mcall", PU_STOP_OTHER_STACK, false },
	{ "runtime.morestack", PU_STOP_OTHER_STACK, false },
	{ "runtime.nanotime1", PU_STOP_OTHER_STACK, false },
	{ "runtime.systemstack", PU_STOP_OTHER_STACK, false },
	{ "runtime.walltime", PU_STOP_OTHER_STACK, false },
	{ "time.now", PU_STOP_OTHER_STACK, false },
};

static bool is_named(const struct pu_routine *function, const char *name)
{
	size_t length = strlen(name);

	return strncmp(function->name, name, length) == 0 &&
	       (!function->name[length] || strcmp(function->name + length, ".abi0") == 0);
}

bool pu_is_go(const struct pu_elf *elf)
{
	return pu_elf_has_section(elf, ".go.buildinfo");
}

bool pu_ends_go_stack(const struct pu_code *code, enum pu_stop *why)
{
	struct pu_routine function;

	if (!pu_code_function(code, pu_code_place(code), &function))
		return false;
	for (const struct ending *ending = endings; ending < endings + PU_COUNT(endings);
	     ending++) {
		if ((code->is_call || !ending->is_only_at_calls) &&
		    is_named(&function, ending->function)) {
			*why = ending->why;
			return true;
		}
	}
	return false;
}
