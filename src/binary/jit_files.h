/* A process's perf map and jitdump, which grow while it runs. For this folder alone. */
#pragma once

#include "binary/catalog.h"
#include "binary/jit_index.h"

#define PU_PERF_MAP_FORMAT "/tmp/perf-%d.map"

/* What has been read of one file. Functions point into its blocks. */
struct pu_jit_file {
	char *path; /* Where it was found, or NULL. */
	dev_t device;
	ino_t inode;
	int fd; /* -1 if closed. */
	uint64_t offset;
	bool is_kept;	  /* Open, for what its runtime will add. */
	bool is_finished; /* It is refused, damaged or read to its end for good. */
	PU_ARRAY(void *) blocks;
	struct pu_jit_index functions;
};

/* The state of a jitdump's parser between blocks. */
struct pu_jitdump {
	bool has_header, swap, has_counter_times;
	uint64_t header_time, first_time;
	struct pu_jit_function next; /* What has been said of the next function to be loaded. */
	const struct pu_jit_function *latest; /* To have been loaded, or NULL. */
	struct pu_map by_code_index;
};

struct pu_jit {
	struct pu_catalog *catalog;
	int32_t pid;
	pthread_mutex_t lock;
	struct pu_jit_file map, dump;
	struct pu_jitdump parser;
	char *dump_path;       /* As it was announced, or NULL. */
	uint64_t announced_at; /* On the recording's clock; 0 if that was before the recording. */

	/* While the process runs, its files appear and grow. Times are on the monotonic clock. */
	bool is_final;
	int64_t first_look_at, last_look_at, next_search_at; /* 0 before the first look. */
	struct pu_jit_index twins; /* Nameless copies of a function that the jitdump has. */
};

/*
 * Each parses the whole lines or records at the start of a block, which must last, and says how
 * many bytes they took. With `is_last`, no more will follow.
 */
enum pu_status pu_perf_map_parse(struct pu_jit_index *functions, char *text, size_t size,
				 bool is_last, size_t *used);
enum pu_status pu_jitdump_parse(struct pu_jitdump *dump, struct pu_jit_index *functions,
				const struct pu_time_conversion *conversion, const uint8_t *bytes,
				size_t size, size_t *used);

/* For its PC-relative pointers, a function's table lies after its code, padded to 8 bytes. */
static inline uint64_t pu_jit_eh_frame_address(const struct pu_jit_code *code)
{
	return code->start + ((code->size + 7) & ~7ULL);
}

/* Returns NULL if memory has run out. */
struct pu_jit *pu_jit_new(struct pu_catalog *catalog, int32_t pid);
void pu_jit_free(struct pu_jit *jit);

/* One opens the files that have appeared, and one reads what is new. The caller holds the lock. */
void pu_jit_open_files(struct pu_jit *jit);
void pu_jit_read(struct pu_jit *jit);

/*
 * In a live capture, these read from the process what its files do not yet say. The first gives a
 * function of the perf map its code. The second returns NULL if there is no twin at the address.
 */
void pu_jit_copy_code(struct pu_jit *jit, struct pu_jit_function *function);
struct pu_jit_function *pu_jit_find_twin(struct pu_jit *jit, uint64_t address);

/* For when the process has gone. */
void pu_jit_close_files(struct pu_jit *jit);
