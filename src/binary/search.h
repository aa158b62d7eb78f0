/*
 * Looking for an ELF file in one place after another. A search says what it wants, and each attempt
 * returns true once it has it, so that a search order reads as a chain of ||.
 */
#pragma once

#include "binary/catalog.h"

#define PU_SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

enum { PU_VERSION_SUFFIX_SIZE = 64 };

enum pu_wanted { PU_WANT_CODE, PU_WANT_DEBUG };

struct pu_search {
	struct pu_entry *entry;
	enum pu_wanted wanted;
	struct pu_build_id id; /* Any will do if its size is 0. */
	/* A further test, or NULL. */
	bool (*accepts)(struct pu_search *search, struct pu_elf *elf);
	struct pu_elf *found;
};

/* As pu_elf_open(), and makes a mirror where the file may well change while it is in use. */
struct pu_elf *pu_open_elf(struct pu_catalog *catalog, struct pu_file *file);

/* Takes over an ELF file, which may be NULL, or an open file. */
bool pu_try_elf(struct pu_search *search, struct pu_elf *elf);
bool pu_try_file(struct pu_search *search, struct pu_file *file);

/* Tries `folder`/`name`, under a root as pu_file_open() has it. The folder may be NULL. */
bool pu_try_path(struct pu_search *search, const char *root, const char *folder, const char *name);

/* Tries a name in each of the user's folders. */
bool pu_try_name(struct pu_search *search, const char *name);

/* These look by build id, and fail if the search has none. */
bool pu_try_caches(struct pu_search *search, const char *name);
bool pu_try_id_tree(struct pu_search *search, const char *root, const char *folder);
bool pu_try_folders(struct pu_search *search);
bool pu_try_debuginfod(struct pu_search *search);

/* Where a cache is, as a folder under a root that its paths may not leave, or under NULL. */
const char *pu_cache_folder(const struct pu_catalog *catalog, const char *cache, const char **root);

/* Opens the file of a cache that has a build id and a name such as "elf". */
bool pu_open_cached(struct pu_file *file, const struct pu_catalog *catalog, const char *cache,
		    const struct pu_build_id *id, const char *name);

/* Whether the recorded machine could have run this file. */
bool pu_runs_on_recorded_machine(const struct pu_catalog *catalog, const struct pu_elf *elf);

/* Tells the user that a copy is used unchecked. */
void pu_report_trusted(const struct pu_entry *entry, const struct pu_elf *elf);

/* Copies a recorded path, less the " (deleted)" that the kernel may have put after it. */
bool pu_strip_deleted(const char *recorded, char path[PATH_MAX]);

/* What an archive puts after a path that several files with no build id had. */
void pu_version_suffix(const struct pu_identity *identity, char suffix[PU_VERSION_SUFFIX_SIZE]);

/* Whether the recording's inode numbers are a file's, or those of another on the same device. */
bool pu_is_same_inode(const struct pu_identity *identity, const struct pu_file *file);
bool pu_is_other_inode(const struct pu_identity *identity, const struct pu_file *file);

/* The whole searches. The first two leave the reason for a failure in the entry. */
struct pu_elf *pu_search_binary(struct pu_entry *entry);
struct pu_elf *pu_search_vdso(struct pu_entry *entry);
struct pu_elf *pu_search_debug(struct pu_entry *entry);
struct pu_elf *pu_search_companion(struct pu_entry *entry, const char *path,
				   const struct pu_build_id *id);
