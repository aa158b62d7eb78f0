/* The words for the public header's constants. */
#include "base/compiler.h"
#include "perfunwind.h"

const char *pu_version()
{
	return PACKAGE_VERSION;
}

bool pu_stop_is_broken(enum pu_stop stop)
{
	return stop > PU_STOP_RECORDED;
}

const char *pu_stop_name(enum pu_stop stop)
{
	static const char *const names[] = {
		[PU_STOP_WHOLE] = "whole",
		[PU_STOP_NO_USER_STACK] = "no user stack",
		[PU_STOP_RECORDED] = "as recorded",
		[PU_STOP_COPY_EXHAUSTED] = "stack copy exhausted",
		[PU_STOP_PAGE_ABSENT] = "stack page not in memory",
		[PU_STOP_OTHER_STACK] = "continues on another stack",
		[PU_STOP_BELOW_SP] = "saved below the stack pointer",
		[PU_STOP_NO_TABLE] = "no unwind table",
		[PU_STOP_JIT] = "JIT code without frame pointers",
		[PU_STOP_FILE_MISSING] = "file missing",
		[PU_STOP_FILE_CHANGED] = "file changed",
		[PU_STOP_BAD_TABLE] = "damaged unwind table",
		[PU_STOP_UNMAPPED] = "address in no known code",
		[PU_STOP_REGISTER_MISSING] = "register not recorded",
		[PU_STOP_NO_PROGRESS] = "table leads nowhere",
		[PU_STOP_TOO_DEEP] = "too many frames",
		[PU_STOP_UNKNOWN_ARCH] = "unknown architecture",
	};

	return (size_t)stop < PU_COUNT(names) ? names[stop] : nullptr;
}

const char *pu_method_name(enum pu_method method)
{
	static const char *const names[] = {
		[PU_METHOD_SAMPLE] = "sampled",
		[PU_METHOD_RECORDED] = "recorded",
		[PU_METHOD_CFI] = "CFI",
		[PU_METHOD_EXIDX] = "EXIDX",
		[PU_METHOD_SIGNAL] = "signal frame",
		[PU_METHOD_INSTRUCTIONS] = "instructions",
		[PU_METHOD_FRAME_POINTER] = "frame pointer",
	};

	return (size_t)method < PU_COUNT(names) ? names[method] : nullptr;
}
