/* The code that each process has mapped, kept apart from the library's own model of it. */
#pragma once

#include "arch/arch.h"
#include "base/array.h"
#include "base/map.h"
#include "binary/binary.h"

enum { PEER_COUNT = 2 };

struct mapping {
	uint64_t start, end, file_offset;
	uint64_t bias;	    /* From the file's addresses to those at run time. */
	const char *path;   /* That the file can be opened by. */
	struct pu_elf *elf; /* NULL for JIT code, and for a file that was not found. */
};

struct process {
	int32_t pid;
	PU_ARRAY(struct mapping) mappings; /* Later ones hide earlier ones. */
	/* The unwinders' views of the mappings, made on demand. */
	struct pu_space *space;
	void *peers[PEER_COUNT];
};

struct processes {
	struct pu_catalog *catalog;
	struct pu_map by_pid;
	struct pu_map
		copies; /* From a file that has no path, such as the vdso, to a copy's path. */
};

/* These exit if memory has run out. */
struct process *processes_get(struct processes *processes, int32_t pid);
void processes_map(struct processes *processes, const struct pu_mmap *mmap);
void process_inherit(struct process *child, const struct process *parent);
void processes_destroy(struct processes *processes);

const struct mapping *process_find(const struct process *process, uint64_t address);

/* Exits unless `succeeded`. */
void need_memory(bool succeeded);
