#include "capture/tracefs.h"

#include "base/error.h"
#include "capture/system.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *events_folder()
{
	static const char inside_debugfs[] = "/sys/kernel/debug/tracing/events";
	static const char usual[] = "/sys/kernel/tracing/events";

	return access(usual, F_OK) && !access(inside_debugfs, F_OK) ? inside_debugfs : usual;
}

static int system_length(const char *name)
{
	return strcspn(name, ":");
}

static char *read_event_file(const char *name, const char *file)
{
	const char *event = name + system_length(name) + 1;

	return pu_read_text("%s/%.*s/%.*s/%s", events_folder(), system_length(name), name,
			    (int)strcspn(event, ":"), event, file);
}

enum pu_status pu_tracefs_id(const char *name, uint64_t *id, struct pu_error *error)
{
	char *text = read_event_file(name, "id");

	if (text) {
		*id = strtoull(text, nullptr, 10);
		free(text);
		return PU_OK;
	}
	if (errno == EACCES || errno == EPERM)
		return pu_fail(
			error, PU_ERR_DENIED,
			"cannot look up tracepoint %s: tracefs is not readable. Run as root, or: sudo mount -o remount,mode=755,gid=%u /sys/kernel/tracing",
			name, getegid());
	if (access(events_folder(), F_OK))
		return pu_fail(
			error, PU_ERR_DENIED,
			"cannot look up tracepoint %s: tracefs is not mounted. Run: sudo mount -t tracefs nodev /sys/kernel/tracing",
			name);
	return pu_fail(error, PU_ERR_INVALID,
		       "unknown tracepoint '%s'. To list them: perf list tracepoint", name);
}

static void put_u32(FILE *out, uint32_t value)
{
	fwrite(&value, sizeof(value), 1, out);
}

/* Frees the text. Returns false if it is NULL. */
static bool put_text(FILE *out, char *text)
{
	uint64_t size = text ? strlen(text) : 0;

	if (!text)
		return false;
	fwrite(&size, sizeof(size), 1, out);
	fputs(text, out);
	free(text);
	return true;
}

static bool put_header_file(FILE *out, const char *name)
{
	fwrite(name, strlen(name) + 1, 1, out);
	return put_text(out, pu_read_text("%s/%s", events_folder(), name));
}

/* Each tracepoint is listed as a system of its own, which readers accept. */
static bool put_description(FILE *out, const struct pu_header *header, uint32_t count)
{
	static const char magic_and_version[] = "\027\010\104tracing0.5";

	fwrite(magic_and_version, sizeof(magic_and_version), 1, out);
	fputc(PU_HOST_IS_BIG_ENDIAN, out);
	fputc(sizeof(long), out);
	put_u32(out, getpagesize());
	if (!put_header_file(out, "header_page") || !put_header_file(out, "header_event"))
		return false;
	put_u32(out, 0); /* ftrace's own formats. */
	put_u32(out, count);
	for (size_t i = 0; i < header->events.count; i++) {
		const char *name = header->events.items[i]->public.name;

		if (header->events.items[i]->attr.type != PERF_TYPE_TRACEPOINT)
			continue;
		fprintf(out, "%.*s%c", system_length(name), name, '\0');
		put_u32(out, 1);
		if (!put_text(out, read_event_file(name, "format")))
			return false;
	}
	put_u32(out, 0); /* kallsyms. */
	put_u32(out, 0); /* printk formats. */
	return !ferror(out);
}

enum pu_status pu_tracefs_describe(struct pu_header *header, struct pu_error *error)
{
	struct pu_bytes *feature = &header->features[PU_FEATURE_TRACING_DATA];
	enum pu_status status = PU_OK;
	uint32_t count = 0;
	char *data = nullptr;
	FILE *out;

	for (size_t i = 0; i < header->events.count; i++)
		count += header->events.items[i]->attr.type == PERF_TYPE_TRACEPOINT;
	if (!count)
		return PU_OK;
	out = open_memstream(&data, &feature->size);
	if (!out)
		return pu_fail_nomem(error);
	if (!put_description(out, header, count))
		status = pu_fail_errno(error, "cannot read the formats in %s", events_folder());
	if (fclose(out) == 0 && data)
		feature->start = pu_arena_copy(&header->arena, data, feature->size);
	free(data);
	return status || feature->start ? status : pu_fail_nomem(error);
}
