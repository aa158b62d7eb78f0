#include "processes.h"

#include <err.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

void need_memory(bool succeeded)
{
	if (!succeeded)
		errx(EXIT_FAILURE, "out of memory");
}

struct process *processes_get(struct processes *processes, int32_t pid)
{
	struct process *process = pu_map_get_pointer(&processes->by_pid, pid, 0);

	if (!process) {
		process = calloc(1, sizeof(*process));
		need_memory(process && pu_map_put_pointer(&processes->by_pid, pid, 0, process));
		process->pid = pid;
	}
	return process;
}

static const char *path_of_copy(struct processes *processes, struct pu_elf *elf)
{
	char *path = pu_map_get_pointer(&processes->copies, (uintptr_t)elf, 0);
	size_t size = elf->image.size;
	const uint8_t *image;
	int fd;

	if (path)
		return path;
	image = pu_image_range(&elf->image, 0, size);
	fd = memfd_create("image", MFD_CLOEXEC);
	if (!image || fd < 0 || write(fd, image, size) != (ssize_t)size)
		err(EXIT_FAILURE, "cannot copy %s", elf->path);
	need_memory(asprintf(&path, "/proc/self/fd/%d", fd) > 0 &&
		    pu_map_put_pointer(&processes->copies, (uintptr_t)elf, 0, path));
	return path;
}

/* A mapping's first page may begin in another segment, which has other addresses. */
static bool find_bias(const struct pu_elf *elf, const struct pu_mmap *mmap, uint64_t *bias)
{
	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct pu_segment *segment = &elf->segments[i];

		if (segment->type == PT_LOAD && segment->flags & PF_X &&
		    segment->file_offset < mmap->file_offset + mmap->length &&
		    segment->file_offset + segment->file_size > mmap->file_offset) {
			*bias = mmap->start - mmap->file_offset + segment->file_offset -
				segment->vaddr;
			return true;
		}
	}
	return false;
}

void processes_map(struct processes *processes, const struct pu_mmap *mmap)
{
	struct mapping mapping = {
		.start = mmap->start,
		.end = mmap->start + mmap->length,
		.file_offset = mmap->file_offset,
		.path = "//anon",
	};
	struct process *process = processes_get(processes, mmap->pid);

	if (!pu_mmap_is_anonymous(mmap)) {
		struct pu_binary *binary = pu_catalog_mapped(processes->catalog, mmap);
		struct pu_elf *elf;

		need_memory(binary);
		elf = pu_binary_elf(binary);
		mapping.path = "/"; /* No unwinder may take another file for it. */
		if (elf && find_bias(elf, mmap, &mapping.bias)) {
			mapping.elf = elf;
			mapping.path =
				elf->path[0] == '[' ? path_of_copy(processes, elf) : elf->path;
		}
	}
	need_memory(pu_array_push(&process->mappings, mapping));
}

void process_inherit(struct process *child, const struct process *parent)
{
	child->mappings.count = 0;
	for (size_t i = 0; i < parent->mappings.count; i++)
		need_memory(pu_array_push(&child->mappings, parent->mappings.items[i]));
}

const struct mapping *process_find(const struct process *process, uint64_t address)
{
	for (size_t i = process->mappings.count; i--;) {
		const struct mapping *mapping = &process->mappings.items[i];

		if (address >= mapping->start && address < mapping->end)
			return mapping;
	}
	return nullptr;
}

void processes_destroy(struct processes *processes)
{
	struct process *process;
	char *path;

	for (size_t at = 0; (process = pu_map_next_pointer(&processes->by_pid, &at));) {
		pu_array_free(&process->mappings);
		free(process);
	}
	for (size_t at = 0; (path = pu_map_next_pointer(&processes->copies, &at));)
		free(path);
	pu_map_free(&processes->by_pid);
	pu_map_free(&processes->copies);
}
