#include "capture/running.h"

#include "base/error.h"
#include "capture/compose.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static bool add_mmap(const struct pu_plan *plan, struct pu_outbox *outbox,
		     const struct pu_mmap *mmap)
{
	struct pu_record record = { .event = plan->header->events.items[0] };

	return pu_compose_mmap(&record, mmap) && pu_outbox_adopt(outbox, &record);
}

static bool add_thread(const struct pu_plan *plan, struct pu_outbox *outbox, int32_t pid,
		       int32_t tid, const char *name)
{
	struct pu_record record = { .event = plan->header->events.items[0] };

	return (!tid || (pu_compose_fork(&record, pid, tid) && pu_outbox_adopt(outbox, &record))) &&
	       pu_compose_comm(&record, pid, tid, name) && pu_outbox_adopt(outbox, &record);
}

/* Reading all of kallsyms is slow, but the start of the text is among its first lines. */
static uint64_t find_kernel_text(char symbol[static 8])
{
	FILE *file = fopen("/proc/kallsyms", "re");
	uint64_t address = 0;
	char line[1024];

	while (file && fgets(line, sizeof(line), file)) {
		char *rest;

		address = strtoull(line, &rest, 16);
		if (sscanf(rest, " %*c %7s", symbol) == 1 &&
		    (strcmp(symbol, "_text") == 0 || strcmp(symbol, "_stext") == 0))
			break;
		address = 0;
	}
	if (file)
		fclose(file);
	return address;
}

/* A line is: name, size, use count, users, state, address. */
static bool add_module(const struct pu_plan *plan, struct pu_outbox *outbox, char *line)
{
	char *address = strstr(line, " 0x"), *name = strsep(&line, " "), path[128];
	struct pu_mmap mmap = { .pid = -1, .path = path, .is_kernel = true, .is_executable = true };

	if (!address || !line)
		return true;
	snprintf(path, sizeof(path), "[%s]", name);
	mmap.start = strtoull(address + 1, nullptr, 16);
	mmap.length = strtoull(line, nullptr, 10);
	return !mmap.start || add_mmap(plan, outbox, &mmap);
}

enum pu_status pu_describe_kernel(const struct pu_plan *plan, struct pu_outbox *outbox,
				  struct pu_context *context, struct pu_error *error)
{
	char symbol[8], path[32], *modules;
	struct pu_mmap kernel = {
		.pid = -1, .path = path, .is_kernel = true, .is_executable = true
	};
	bool added;

	kernel.start = kernel.file_offset = find_kernel_text(symbol);
	if (!kernel.start) {
		pu_log(context, PU_LOG_WARNING,
		       "kernel frames will have no names, as /proc/kallsyms hides its addresses. To show them: sudo sysctl kernel.kptr_restrict=0");
		return PU_OK;
	}
	snprintf(path, sizeof(path), "[kernel.kallsyms]%s", symbol);
	/* Its end is far down in kallsyms. Modules and KSYMBOL records are laid over the rest. */
	kernel.length = UINT64_MAX - kernel.start;
	added = add_mmap(plan, outbox, &kernel);

	modules = pu_read_text("/proc/modules");
	for (char *rest = modules; added && rest;)
		added = add_module(plan, outbox, strsep(&rest, "\n"));
	free(modules);
	return added ? PU_OK : pu_fail_nomem(error);
}

/* The kernel writes a newline in a path as \012, and escapes nothing else. */
static void unescape(char *path)
{
	while ((path = strstr(path, "\\012"))) {
		*path++ = '\n';
		memmove(path, path + 3, strlen(path + 3) + 1);
	}
}

/* A line is: start-end permissions offset major:minor inode path.  */
static bool parse_mapping(char *line, struct pu_mmap *mmap)
{
	mmap->start = strtoull(line, &line, 16);
	if (*line != '-')
		return false;
	mmap->length = strtoull(line + 1, &line, 16) - mmap->start;
	mmap->is_executable = line[3] == 'x';
	mmap->file_offset = strtoull(line + 5, &line, 16);
	mmap->device_major = strtoul(line, &line, 16);
	mmap->device_minor = strtoul(line + 1, &line, 16);
	mmap->inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	unescape(line);
	mmap->path = *line && strncmp(line, "[anon:", 6) != 0 ? line : "//anon";
	return true;
}

/* Sets `found` unless the thread has no address space, as when it has exited. */
static bool add_mappings(const struct pu_plan *plan, struct pu_outbox *outbox, int32_t pid,
			 int32_t tid, bool *found)
{
	char *text = pu_read_text("/proc/%d/task/%d/maps", pid, tid);
	bool added = text || errno != ENOMEM;

	*found = text && *text;
	for (char *rest = text; added && rest;) {
		struct pu_mmap mmap = { .pid = pid, .tid = tid };

		if (parse_mapping(strsep(&rest, "\n"), &mmap) &&
		    (mmap.is_executable || plan->tracking.mmap_data))
			added = add_mmap(plan, outbox, &mmap);
	}
	free(text);
	return added;
}

static bool add_named_thread(const struct pu_plan *plan, struct pu_outbox *outbox, int32_t pid,
			     int32_t tid)
{
	char *name = pu_read_text("/proc/%d/task/%d/comm", pid, tid);
	bool added = name || errno != ENOMEM;

	if (name && *name) {
		name[strlen(name) - 1] = '\0';
		added = add_thread(plan, outbox, pid, tid, name);
	}
	free(name);
	return added;
}

enum pu_status pu_describe_process(const struct pu_plan *plan, struct pu_outbox *outbox,
				   int32_t pid, struct pu_error *error)
{
	struct pu_numbers tids = {};
	enum pu_status status = pu_list_tasks(pid, &tids, error);
	bool added = true, found = false;

	for (size_t i = 0; added && i < tids.all.count; i++)
		added = add_named_thread(plan, outbox, pid, tids.all.items[i]);
	for (size_t i = 0; added && !found && i < tids.all.count; i++)
		added = add_mappings(plan, outbox, pid, tids.all.items[i], &found);
	pu_array_free(&tids.all);
	return added ? status : pu_fail_nomem(error);
}

enum pu_status pu_describe_all_processes(const struct pu_plan *plan, struct pu_outbox *outbox,
					 struct pu_error *error)
{
	struct pu_numbers pids = {};
	enum pu_status status = add_thread(plan, outbox, 0, 0, "swapper") ?
					pu_list_tasks(0, &pids, error) :
					pu_fail_nomem(error);

	for (size_t i = 0; !status && i < pids.all.count; i++)
		status = pu_describe_process(plan, outbox, pids.all.items[i], error);
	pu_array_free(&pids.all);
	return status;
}
