#include "capture/compose.h"

#include "capture/layout.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>

struct mmap2_body {
	int32_t pid, tid;
	uint64_t start, length, file_offset;
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, generation;
		} file;
		struct {
			uint8_t size, reserved[3], bytes[PU_BUILD_ID_MAX];
		} build_id;
	};
	uint32_t protection, flags;
};

/* Joins a header, a body, text padded to 8 bytes unless it is NULL, and a trailer. */
static bool compose(struct pu_record *record, const void *body, size_t body_size, const char *text)
{
	size_t length = text ? strnlen(text, PATH_MAX) : 0;
	size_t trailer =
		sizeof(struct perf_event_header) + body_size + (text ? (length + 8) & ~7U : 0);
	struct perf_event_header header = { record->type, record->misc,
					    trailer + pu_trailer_size(record->event) };
	uint8_t *bytes = calloc(1, header.size);

	if (!bytes)
		return false;
	memcpy(bytes, &header, sizeof(header));
	memcpy(bytes + sizeof(header), body, body_size);
	if (text)
		memcpy(bytes + sizeof(header) + body_size, text, length);
	/* The id stays 0, which every reader takes for the first event. */
	memcpy(bytes + trailer,
	       &(struct pu_trailer_start){ record->pid, record->tid, record->time },
	       sizeof(struct pu_trailer_start));
	record->bytes = bytes;
	record->size = header.size;
	return true;
}

static void label(struct pu_record *record, uint32_t type, uint16_t misc, int32_t pid, int32_t tid)
{
	record->type = type;
	record->misc = misc;
	record->pid = pid;
	record->tid = tid;
}

bool pu_compose_mmap(struct pu_record *record, const struct pu_mmap *mmap)
{
	uint16_t misc = mmap->is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	struct mmap2_body body = {
		.pid = mmap->pid,
		.tid = mmap->tid,
		.start = mmap->start,
		.length = mmap->length,
		.file_offset = mmap->file_offset,
		.protection = PROT_READ | (mmap->is_executable ? PROT_EXEC : 0),
		.flags = MAP_PRIVATE | (mmap->is_huge_tlb ? MAP_HUGETLB : 0),
	};

	if (!mmap->is_executable)
		misc |= PERF_RECORD_MISC_MMAP_DATA;
	if (mmap->build_id.size) {
		misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		body.build_id.size = mmap->build_id.size;
		memcpy(body.build_id.bytes, mmap->build_id.bytes, PU_BUILD_ID_MAX);
	} else {
		body.file.major = mmap->device_major;
		body.file.minor = mmap->device_minor;
		body.file.inode = mmap->inode;
		body.file.generation = mmap->inode_generation;
	}
	label(record, PERF_RECORD_MMAP2, misc, mmap->pid, mmap->tid);
	return compose(record, &body, sizeof(body), mmap->path);
}

bool pu_compose_comm(struct pu_record *record, int32_t pid, int32_t tid, const char *name)
{
	const int32_t body[] = { pid, tid };

	label(record, PERF_RECORD_COMM, 0, pid, tid);
	return compose(record, body, sizeof(body), name);
}

bool pu_compose_fork(struct pu_record *record, int32_t pid, int32_t tid)
{
	int32_t parent = tid == pid ? 0 : pid;
	const struct {
		int32_t pid, parent_pid, tid, parent_tid;
		uint64_t time;
	} body = { pid, parent, tid, parent, record->time };

	label(record, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC, pid, tid);
	return compose(record, &body, sizeof(body), nullptr);
}

bool pu_compose_lost(struct pu_record *record, uint64_t count)
{
	const struct pu_lost_body body = { .count = count };

	label(record, PERF_RECORD_LOST, 0, -1, -1);
	return compose(record, &body, sizeof(body), nullptr);
}
