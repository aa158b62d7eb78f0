/* Each file goes where the searches look for it under --symfs. */
#include "binary/archive.h"

#include "base/error.h"
#include "binary/cache.h"
#include "binary/jit_files.h"
#include "binary/search.h"
#include "binary/store.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct archive {
	struct pu_store store;
	struct pu_archive_totals *totals;
	struct pu_error *error;
	enum pu_status status; /* After a failure nothing more is written. */
	struct pu_pool paths;  /* Of the binaries. */
	struct pu_map uses; /* From an index in `paths` to the number of binaries that have it. */
	struct pu_pool written;
};

static bool is_new(struct archive *archive, const char *path)
{
	size_t count = archive->written.entries.count;

	if (archive->status == PU_OK && !pu_pool_string(&archive->written, path))
		archive->status = pu_fail_nomem(archive->error);
	archive->totals->files = archive->written.entries.count;
	return archive->written.entries.count > count;
}

static void put(struct archive *archive, const char *path, struct pu_contents contents)
{
	if (is_new(archive, path))
		archive->status =
			pu_store_put(&archive->store, &contents, archive->error, "%s", path);
}

static void put_cached(struct archive *archive, const char *path, const char *name,
		       struct pu_elf *elf)
{
	struct pu_contents contents = pu_contents_of_elf(elf);
	char hex[PU_BUILD_ID_HEX_SIZE];

	pu_build_id_hex(&elf->build_id, hex);
	if (is_new(archive, hex))
		archive->status =
			pu_store_put_cached(&archive->store, ".debug", path, &elf->build_id, name,
					    &contents, archive->error);
}

/* Counts `more` binaries as having the entry's path, and returns how many do. */
static uint64_t count_uses(struct archive *archive, const struct pu_entry *entry, unsigned more)
{
	char path[PATH_MAX];
	uint64_t uses;
	uint32_t index;

	pu_strip_deleted(entry->path, path);
	index = pu_pool_add(&archive->paths, path, strlen(path));
	uses = pu_map_get(&archive->uses, index, 0) + more;
	if (index == PU_POOL_FAILED || !pu_map_put(&archive->uses, index, 0, uses))
		archive->status = pu_fail_nomem(archive->error);
	return uses;
}

/* A path that several files had is left empty, or the file there would be trusted for them all. */
static void put_binary(struct archive *archive, struct pu_entry *entry)
{
	char path[PATH_MAX], versioned[PATH_MAX + PU_VERSION_SUFFIX_SIZE];
	char suffix[PU_VERSION_SUFFIX_SIZE];

	pu_strip_deleted(pu_binary_listed_path(&entry->binary), path);
	if (entry->identity.kind == PU_MODULE_VDSO && entry->build_id.size) {
		put_cached(archive, path, "vdso", entry->elf);
	} else if (count_uses(archive, entry, 0) == 1) {
		put(archive, path, pu_contents_of_elf(entry->elf));
	} else if (entry->is_found_by_id) {
		put_cached(archive, path, "elf", entry->elf);
	} else {
		pu_version_suffix(&entry->identity, suffix);
		snprintf(versioned, sizeof(versioned), "%s%s", path, suffix);
		put(archive, versioned, pu_contents_of_elf(entry->elf));
	}
}

/* By its build id if it was sought by one, and otherwise by a name beside the binary. */
static void put_debug(struct archive *archive, const struct pu_entry *entry, struct pu_elf *elf,
		      bool by_id, const char *name)
{
	char hex[PU_BUILD_ID_HEX_SIZE], path[PATH_MAX];

	pu_build_id_hex(&elf->build_id, hex);
	if (by_id)
		snprintf(path, sizeof(path), PU_SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", hex,
			 hex + 2);
	else
		snprintf(path, sizeof(path), "%.*s.debug/%s",
			 (int)(pu_path_name(entry->path) - entry->path), entry->path,
			 pu_path_name(name));
	put(archive, path, pu_contents_of_elf(elf));
}

static void put_files(struct archive *archive, struct pu_entry *entry)
{
	struct pu_elf *debug = pu_binary_debug_elf(&entry->binary);

	put_binary(archive, entry);
	if (debug)
		put_debug(archive, entry, debug, entry->build_id.size, debug->path);
	for (const struct pu_companion *each = entry->companions; each; each = each->next)
		if (each->elf && each->has_id)
			put_debug(archive, entry, each->elf, true, each->path);
		else if (each->elf)
			put(archive, each->path, pu_contents_of_elf(each->elf));
}

/* Only what was read is copied, and only from the file whose owner was checked. */
static void put_jit_file(struct archive *archive, const char *path, const struct pu_jit_file *read)
{
	struct pu_file file;

	if (!read->functions.count || archive->status != PU_OK)
		return;
	if (pu_file_open(&file, nullptr, "%s", read->path) && file.status.st_ino == read->inode &&
	    file.status.st_dev == read->device)
		put(archive, path,
		    (struct pu_contents){ read->path, nullptr, file.fd, read->offset });
	else
		archive->status = pu_fail(archive->error, PU_ERR_IO,
					  "%s changed before it could be copied", read->path);
	pu_file_close(&file);
}

static void put_kallsyms(struct archive *archive, struct pu_binary *reader)
{
	bool same_boot;
	int fd = reader ? pu_binary_open_kallsyms(reader, &same_boot) : -1;

	if (fd < 0)
		return;
	put(archive, "/proc/kallsyms", (struct pu_contents){ "kallsyms", nullptr, fd, UINT64_MAX });
	close(fd);
}

static void put_entry(struct archive *archive, struct pu_entry *entry)
{
	if (entry->elf) {
		put_files(archive, entry);
	} else if (entry->jit) {
		put_jit_file(archive, entry->path, &entry->jit->map);
		put_jit_file(archive, entry->jit->dump_path, &entry->jit->dump);
	}
	archive->totals->missing += !entry->elf && entry->problem;
}

enum pu_status pu_catalog_archive(struct pu_catalog *catalog, const char *folder,
				  struct pu_archive_totals *totals, struct pu_error *error)
{
	struct archive archive = { .store.root = folder, .totals = totals, .error = error };

	*totals = (struct pu_archive_totals){};
	if (mkdir(folder, 0777) != 0 && access(folder, W_OK | X_OK) != 0)
		return pu_fail_errno(error, "cannot write %s", folder);
	for (const struct pu_entry *entry = catalog->newest; entry; entry = entry->older)
		if (entry->search.done)
			count_uses(&archive, entry, 1);
	for (struct pu_entry *entry = catalog->newest; entry; entry = entry->older)
		put_entry(&archive, entry);
	put_kallsyms(&archive, catalog->kallsyms_reader);
	pu_pool_free(&archive.paths);
	pu_map_free(&archive.uses);
	pu_pool_free(&archive.written);
	return archive.status != PU_OK ? archive.status :
					 pu_context_status(catalog->context, error);
}
