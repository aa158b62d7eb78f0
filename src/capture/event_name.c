#include "capture/event_name.h"

#include "base/error.h"
#include "capture/open.h"
#include "capture/tracefs.h"
#include "perfdata/attr.h"

#include <string.h>

static const struct {
	const char *alias, *name;
} aliases[] = {
	{ "cpu-cycles", "cycles" },
	{ "branch-instructions", "branches" },
	{ "idle-cycles-frontend", "stalled-cycles-frontend" },
	{ "idle-cycles-backend", "stalled-cycles-backend" },
	{ "faults", "page-faults" },
	{ "cs", "context-switches" },
	{ "migrations", "cpu-migrations" },
};

static bool has_base(const char *name, const char *base)
{
	size_t length = strcspn(name, ":");

	return strlen(base) == length && memcmp(name, base, length) == 0;
}

static bool find_generic(const char *name, struct perf_event_attr *attr)
{
	const char *known;

	for (size_t i = 0; i < PU_COUNT(aliases); i++)
		if (has_base(name, aliases[i].alias))
			name = aliases[i].name;
	for (attr->type = PERF_TYPE_HARDWARE; attr->type <= PERF_TYPE_SOFTWARE; attr->type++)
		for (attr->config = 0; (known = pu_generic_event_name(attr->type, attr->config));
		     attr->config++)
			if (has_base(name, known))
				return true;
	return false;
}

static bool are_modifiers(const char *text)
{
	return strspn(text, "ukp") == strlen(text);
}

static void apply_modifiers(const char *modifiers, struct perf_event_attr *attr, bool *has_modes)
{
	*has_modes = strpbrk(modifiers, "uk");
	attr->exclude_hv = *has_modes;
	attr->exclude_user = *has_modes && !strchr(modifiers, 'u');
	if (*has_modes && !strchr(modifiers, 'k'))
		pu_event_exclude_kernel(attr);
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
	const char *modifiers = after_colon(name);

	if (!find_generic(name, attr)) {
		enum pu_status status;
		uint64_t id;

		if (are_modifiers(modifiers) || strpbrk(name, "/."))
			return pu_fail(
				error, PU_ERR_INVALID,
				"unknown event '%s'. Use -e with a generic event, such as cpu-clock, "
				"cycles or page-faults, or a tracepoint, such as sched:sched_switch. "
				"To list them: perf list hw sw tracepoint",
				name);
		status = pu_tracefs_id(name, &id, error);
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
