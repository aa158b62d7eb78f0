#include "capture/system.h"

#include "base/error.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_CPUS = 8192 }; /* The kernel's own limit. */

static constexpr uint32_t FIRST_PID_NAMESPACE = 0xeffffffc; /* The kernel's PROC_PID_INIT_INO. */

bool pu_numbers_have(const struct pu_numbers *numbers, int32_t number)
{
	for (size_t i = 0; i < numbers->all.count; i++)
		if (numbers->all.items[i] == number)
			return true;
	return false;
}

char *pu_read_text(const char *path_format, ...)
{
	char path[PATH_MAX], *text = nullptr;
	size_t capacity = 0;
	va_list arguments;
	FILE *file;

	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	file = fopen(path, "re");
	if (!file)
		return nullptr;
	if (getdelim(&text, &capacity, '\0', file) < 0) {
		free(text);
		text = feof(file) ? strdup("") : nullptr;
	}
	fclose(file);
	return text;
}

long pu_kernel_setting(const char *name, long fallback)
{
	char *text = pu_read_text("/proc/sys/kernel/%s", name);
	long value = text ? strtol(text, nullptr, 10) : fallback;

	free(text);
	return value;
}

long pu_task_status(int32_t tid, const char *field)
{
	char *text = pu_read_text("/proc/%d/status", tid), label[32];
	const char *line;
	long value;

	snprintf(label, sizeof(label), "\n%s:", field);
	line = text ? strstr(text, label) : nullptr;
	value = line ? strtol(line + strlen(label), nullptr, 10) : -1;
	free(text);
	return value;
}

bool pu_task_is_gone(int32_t tid)
{
	return tid > 0 && kill(tid, 0) && errno == ESRCH;
}

enum pu_status pu_check_pid_namespace(bool *is_nested, struct pu_error *error)
{
	struct stat namespace;
	char self[16] = "";

	if (readlink("/proc/self", self, sizeof(self) - 1) < 0 ||
	    strtol(self, nullptr, 10) != getpid())
		return pu_fail(
			error, PU_ERR_DENIED,
			"/proc is missing, or is that of another pid namespace. Run: mount -t proc proc /proc");
	*is_nested = stat("/proc/self/ns/pid", &namespace) == 0 &&
		     namespace.st_ino != FIRST_PID_NAMESPACE;
	return PU_OK;
}

enum pu_status pu_list_tasks(int32_t pid, struct pu_numbers *tasks, struct pu_error *error)
{
	enum pu_status status = PU_OK;
	char path[32] = "/proc";
	struct dirent *entry;
	DIR *folder;

	if (pid)
		snprintf(path, sizeof(path), "/proc/%d/task", pid);
	folder = opendir(path);
	if (!folder && (errno == ENOENT || errno == ESRCH || errno == EACCES || errno == EPERM))
		return PU_OK;
	if (!folder)
		return pu_fail_errno(error, "cannot list %s", path);
	while (!status && (entry = readdir(folder)))
		if (isdigit((unsigned char)entry->d_name[0]) &&
		    !pu_array_push(&tasks->all, (int32_t)strtol(entry->d_name, nullptr, 10)))
			status = pu_fail_nomem(error);
	closedir(folder);
	return status;
}

/* Returns MAX_CPUS if there is no such number. */
static unsigned long take_cpu(const char **text)
{
	unsigned long cpu;
	char *end;

	if (!isdigit((unsigned char)**text))
		return MAX_CPUS;
	cpu = strtoul(*text, &end, 10);
	*text = end;
	return cpu;
}

enum pu_status pu_parse_cpus(const char *list, struct pu_numbers *cpus, struct pu_error *error)
{
	const char *next = list;

	do {
		unsigned long first = take_cpu(&next), last = first;

		if (*next == '-') {
			next++;
			last = take_cpu(&next);
		}
		if (first > last || last >= MAX_CPUS || !strchr(",\n", *next))
			return pu_fail(error, PU_ERR_INVALID,
				       "'%s' is not a list of CPUs such as 0,2-3", list);
		for (int32_t cpu = first; cpu <= (int32_t)last; cpu++)
			if (!pu_numbers_have(cpus, cpu) && !pu_array_push(&cpus->all, cpu))
				return pu_fail_nomem(error);
	} while (*next++ == ',');
	return PU_OK;
}

enum pu_status pu_online_cpus(struct pu_numbers *cpus, struct pu_error *error)
{
	static const char path[] = "/sys/devices/system/cpu/online";
	char *list = pu_read_text(path);
	enum pu_status status = list ? pu_parse_cpus(list, cpus, error) :
				       pu_fail_errno(error, "cannot read %s", path);

	free(list);
	return status;
}

static int64_t time_namespace_offset(const char *label)
{
	char *text = label ? pu_read_text("/proc/self/timens_offsets") : nullptr;
	char *line = text ? strstr(text, label) : nullptr;
	int64_t offset = 0;

	if (line) {
		offset = strtoll(line + strlen(label), &line, 10) * (int64_t)PU_NS_PER_S;
		offset += strtoll(line, nullptr, 10);
	}
	free(text);
	return offset;
}

enum pu_status pu_clock_init(struct pu_clock *clock, const char *name, struct pu_error *error)
{
	static const struct {
		clockid_t id;
		const char *name, *short_name, *offset_label;
	} clocks[] = {
		{ CLOCK_MONOTONIC, "monotonic", "mono", "monotonic" },
		{ CLOCK_MONOTONIC_RAW, "monotonic_raw", "raw", "monotonic" },
		{ CLOCK_BOOTTIME, "boottime", "boot", "boottime" },
		{ CLOCK_REALTIME, "realtime", "real", nullptr },
		{ CLOCK_TAI, "tai", "tai", nullptr },
	};
	const char *word = strncasecmp(name, "CLOCK_", 6) ? name : name + 6;

	for (size_t i = 0; i < PU_COUNT(clocks); i++) {
		char number[12];

		snprintf(number, sizeof(number), "%d", clocks[i].id);
		if (strcasecmp(word, clocks[i].name) == 0 ||
		    strcasecmp(word, clocks[i].short_name) == 0 || strcmp(name, number) == 0) {
			clock->id = clocks[i].id;
			clock->namespace_offset = time_namespace_offset(clocks[i].offset_label);
			return PU_OK;
		}
	}
	return pu_fail(
		error, PU_ERR_INVALID,
		"unknown clock '%s'; use monotonic, monotonic_raw, boottime, realtime or tai",
		name);
}

uint64_t pu_clock_now(const struct pu_clock *clock)
{
	struct timespec now;

	clock_gettime(clock->id, &now);
	return now.tv_sec * PU_NS_PER_S + now.tv_nsec - clock->namespace_offset;
}
