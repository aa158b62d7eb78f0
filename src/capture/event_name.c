#include "capture/event_name.h"

#include "base/error.h"
#include "capture/tracefs.h"

#include <string.h>

static const struct generic_event {
	const char *name, *alias;
	uint32_t type, config;
} generic_events[] = {
	{ "cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "instructions", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ "cache-references", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES },
	{ "cache-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
	{ "branches", "branch-instructions", PERF_TYPE_HARDWARE,
	  PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
	{ "bus-cycles", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", PERF_TYPE_HARDWARE,
	  PERF_COUNT_HW_STALLED_CYCLES_FRONTEND },
	{ "stalled-cycles-backend", "idle-cycles-backend", PERF_TYPE_HARDWARE,
	  PERF_COUNT_HW_STALLED_CYCLES_BACKEND },
	{ "ref-cycles", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES },
	{ "cpu-clock", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
	{ "task-clock", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK },
	{ "page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "minor-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN },
	{ "major-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ },
	{ "alignment-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS },
	{ "emulation-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS },
};

static bool is_word(const char *word, const char *text, size_t length)
{
	return length && strlen(word) == length && memcmp(word, text, length) == 0;
}

static const struct generic_event *find_generic(const char *name, size_t length)
{
	for (size_t i = 0; i < PU_COUNT(generic_events); i++)
		if (is_word(generic_events[i].name, name, length) ||
		    is_word(generic_events[i].alias, name, length))
			return &generic_events[i];
	return NULL;
}

static bool are_modifiers(const char *text)
{
	return strspn(text, "ukp") == strlen(text);
}

static void apply_modifiers(const char *modifiers, struct perf_event_attr *attr, bool *has_modes)
{
	*has_modes = strpbrk(modifiers, "uk");
	if (*has_modes) {
		attr->exclude_user = !strchr(modifiers, 'u');
		attr->exclude_kernel = !strchr(modifiers, 'k');
		attr->exclude_hv = true;
	}
	for (; *modifiers; modifiers++)
		if (*modifiers == 'p' && attr->precise_ip < 3)
			attr->precise_ip++;
}

static const char *after_colon(const char *text)
{
	const char *colon = strchr(text, ':');

	return colon ? colon + 1 : "";
}

enum pu_status pu_event_name_parse(const char *name, struct perf_event_attr *attr, bool *has_modes,
				   struct pu_error *error)
{
	const struct generic_event *generic = find_generic(name, strcspn(name, ":"));
	const char *modifiers = after_colon(name);
	uint64_t id;

	if (generic) {
		attr->type = generic->type;
		attr->config = generic->config;
	} else if (are_modifiers(modifiers) || strpbrk(name, "/.")) {
		return pu_fail(
			error, PU_ERR_INVALID,
			"unknown event '%s'. Use -e with a generic event, such as cpu-clock, cycles or page-faults, or a tracepoint, such as sched:sched_switch. To list them: perf list hw sw tracepoint",
			name);
	} else {
		enum pu_status status = pu_tracefs_id(name, &id, error);

		if (status)
			return status;
		attr->type = PERF_TYPE_TRACEPOINT;
		attr->config = id;
		modifiers = after_colon(modifiers);
	}
	if (!are_modifiers(modifiers))
		return pu_fail(error, PU_ERR_INVALID,
			       "unknown modifier in event '%s'; use u, k or p", name);
	apply_modifiers(modifiers, attr, has_modes);
	return PU_OK;
}
