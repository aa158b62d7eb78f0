/* The inner side of the catalog and its binaries, for this folder alone. */
#pragma once

#include "base/once.h"
#include "base/pool.h"
#include "binary/binary.h"

#define PU_KERNEL_NAME "[kernel.kallsyms]"
#define PU_VDSO_NAME "[vdso]"
#define PU_VDSO32_NAME "[vdso32]"

enum { PU_MAX_IDLE_FILES = 16 };

enum pu_origin : uint8_t {
	PU_ORIGIN_MAPPING,
	PU_ORIGIN_KSYMBOL,
	PU_ORIGIN_MEMORY, /* The caller's image, whose address and size stand for the inode's. */
};

/* What tells one recorded file from another of the same path. 0 is unknown. It has no padding. */
struct pu_identity {
	uint64_t inode, generation;
	int64_t modified_at; /* Known only if there is no recording. */
	uint32_t device_major, device_minor;
	struct pu_build_id build_id;
	uint8_t kind;	   /* An enum pu_module_kind. */
	uint8_t word_size; /* Of a vdso. */
	enum pu_origin origin;
};

/* What the recording's table of build ids says of a path. */
struct pu_listing {
	struct pu_build_id id;
	bool is_repeated; /* Several files had this path. */
	bool is_disputed; /* And their ids differ. */
};

struct pu_companion {
	const char *path;
	struct pu_elf *elf; /* NULL if there is none. */
	bool has_id;
	struct pu_companion *next;
};

struct pu_entry {
	struct pu_binary binary;
	struct pu_catalog *catalog;
	struct pu_identity identity;
	uint64_t mapped_offset, mapped_length; /* Of the first mapping. */
	struct pu_entry *older, *newer;
	uint64_t keys[2]; /* In by_identity, until a newer file takes its place there. */

	struct pu_once search, debug_search, mini_debug_search, symtab_reading;
	struct pu_elf *elf, *debug_elf, *mini_debug_elf;
	struct pu_symtab *symtab;
	struct pu_jit *jit;
	enum pu_binary_state state;
	bool is_found_by_id;
	char *problem;
	struct pu_build_id build_id; /* The recording's or else the file's, after the search. */
	char build_id_text[2][PU_BUILD_ID_HEX_SIZE]; /* Before and after the search. */

	pthread_mutex_t companions_lock;
	struct pu_companion *companions;

	/* If the catalog holds files, under its lock: */
	struct pu_elf *held; /* Opened through its process. The search makes it `elf`. */
	int32_t pid;	     /* Of the last process to map it. */
	atomic_size_t mappings;
	bool is_open, is_idle, is_searched;

	char path[];
};

struct pu_catalog {
	struct pu_context *context;
	const struct pu_header *header; /* May be NULL. */
	bool is_live;
	bool holds_files;	   /* Each is opened when its mapping is seen: see live.h. */
	bool is_this_machine;	   /* The recording was made here. */
	bool is_other_machine;	   /* It says that it was not. Both may be false. */
	const char *caches[3];	   /* The roots of build-id caches, ended by NULL. */
	const char *default_cache; /* The one of them that the user did not name, or NULL. */
	atomic_uint messages[4];   /* Counted by enum pu_binary_state. */

	atomic_bool has_told_of_kallsyms;
	atomic_int spare_descriptors; /* That may yet be kept for good. It goes below 0. */

	struct pu_once indexing;
	struct pu_folder_index *folder_index;

	pthread_mutex_t lock; /* For all that follows. */
	struct pu_map by_identity;
	struct pu_entry *newest;
	struct pu_entry *kernel;
	struct pu_entry *first_file;	   /* That was mapped with its inode's numbers. */
	struct pu_binary *kallsyms_reader; /* One that has asked for them: a module, if any has. */
	struct pu_pool listed_paths;
	PU_ARRAY(struct pu_listing) listings; /* By index in listed_paths. */
	struct pu_arena strings;
	struct pu_entry *idle[PU_MAX_IDLE_FILES];
	size_t next_idle, open_files, max_open_files;
};

static inline struct pu_entry *pu_entry_of(struct pu_binary *binary)
{
	return PU_CONTAINER(binary, struct pu_entry, binary);
}

/* Whether the recorded programs may still be running: in a capture, a pipe or no recording. */
static inline bool pu_catalog_is_unfinished(const struct pu_catalog *catalog)
{
	return !catalog->header || !catalog->header->finished_at;
}

static inline bool pu_catalog_may_keep_descriptor(struct pu_catalog *catalog)
{
	return atomic_fetch_sub(&catalog->spare_descriptors, 1) > 0;
}

/* Its id has the size 0 if the path is not listed. */
struct pu_listing pu_catalog_listing(struct pu_catalog *catalog, const char *path);

/* Logs what was decided about a file, unless there have been too many messages of the kind. */
void pu_catalog_report(struct pu_catalog *catalog, enum pu_binary_state state, const char *message);

/* Sets the state of a binary that has no usable file, and the sentence that explains it. */
PU_PRINTF(3, 4)
void pu_entry_fail(struct pu_entry *entry, enum pu_binary_state state, const char *format, ...);

/* Takes a binary out of the catalog and frees it. The caller holds the lock. */
void pu_entry_free(struct pu_entry *entry);
