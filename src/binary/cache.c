#include "binary/cache.h"

#include "binary/kernel.h"
#include "binary/search.h"
#include "binary/stamp.h"
#include "binary/store.h"

#include <string.h>
#include <unistd.h>

struct pu_build_id pu_binary_build_id(struct pu_binary *binary)
{
	struct pu_entry *entry = pu_entry_of(binary);
	struct pu_build_id id;

	if (entry->identity.kind != PU_MODULE_FILE)
		pu_binary_elf(binary);
	if (entry->search.done)
		return entry->build_id;
	/* A search would keep the file's headers for good, and most files are never sampled. */
	pthread_mutex_lock(&entry->catalog->lock);
	id = entry->held ? entry->held->build_id : entry->identity.build_id;
	pthread_mutex_unlock(&entry->catalog->lock);
	return id;
}

uint64_t pu_binary_generation(struct pu_binary *binary)
{
	struct pu_entry *entry = pu_entry_of(binary);
	uint64_t generation = entry->identity.generation;

	pthread_mutex_lock(&entry->catalog->lock);
	if (entry->held && entry->identity.kind == PU_MODULE_FILE)
		generation = pu_stamp_generation(generation, &entry->held->image.status);
	pthread_mutex_unlock(&entry->catalog->lock);
	return generation;
}

const char *pu_binary_listed_path(struct pu_binary *binary)
{
	const struct pu_entry *entry = pu_entry_of(binary);
	bool is_narrow = entry->identity.word_size && entry->identity.word_size < sizeof(void *);

	return is_narrow && strcmp(entry->path, PU_VDSO_NAME) == 0 ? PU_VDSO32_NAME : entry->path;
}

/*
 * perf makes a hard link where it can, which `cp` onto the original then changes too; and a smaller
 * file with the same id is a stripped one. Neither will do.
 */
static bool is_cached(struct pu_catalog *catalog, const char *cache, const char *name,
		      const struct pu_elf *elf)
{
	struct pu_file file;
	struct pu_elf *copy;
	bool is_good;

	if (!pu_open_cached(&file, catalog, cache, &elf->build_id, name))
		return false;
	copy = pu_elf_open(catalog->context, &file, true);
	is_good = copy && pu_build_id_equal(&copy->build_id, &elf->build_id) &&
		  copy->image.size >= elf->image.size && file.status.st_nlink == 1;
	pu_elf_close(copy);
	return is_good;
}

static enum pu_status cache_elf(const struct pu_store *store, struct pu_entry *entry,
				const char *name, struct pu_elf *elf, struct pu_error *error)
{
	struct pu_contents contents = pu_contents_of_elf(elf);
	char path[PATH_MAX];

	if (is_cached(entry->catalog, store->root, name, elf))
		return PU_OK;
	pu_strip_deleted(pu_binary_listed_path(&entry->binary), path);
	return pu_store_put_cached(store, "", path, &elf->build_id, name, &contents, error);
}

static enum pu_status cache_by_stamp(const struct pu_store *store, struct pu_entry *entry,
				     struct pu_error *error)
{
	uint64_t inode = entry->identity.inode, generation = pu_binary_generation(&entry->binary);
	struct pu_contents contents;
	char path[PATH_MAX];
	struct pu_file copy;

	if (!pu_is_stamped(generation))
		return PU_OK;
	pu_strip_deleted(entry->path, path);
	if (pu_file_open(&copy, nullptr, PU_STAMPED_COPY_FORMAT, store->root, path, inode,
			 generation)) {
		pu_file_close(&copy);
		return PU_OK;
	}
	contents = pu_contents_of_elf(entry->elf);
	return pu_store_put(store, &contents, error, PU_STAMPED_COPY_FORMAT, "", path, inode,
			    generation);
}

/* One of this boot is made even if there is an older one, for the sake of the modules. */
static enum pu_status cache_kallsyms(const struct pu_store *store, struct pu_entry *kernel,
				     struct pu_error *error)
{
	struct pu_contents contents = { .name = "/proc/kallsyms", .size = UINT64_MAX };
	enum pu_status status;
	struct pu_file file;

	if (pu_open_cached(&file, kernel->catalog, store->root, &kernel->build_id, "kallsyms")) {
		pu_file_close(&file);
		if (pu_nanoseconds(file.status.st_mtim) > pu_boot_time())
			return PU_OK;
	}
	contents.fd = pu_open_running_kallsyms();
	if (contents.fd < 0)
		return PU_OK;
	status = pu_store_put_cached(store, "", PU_KERNEL_NAME, &kernel->build_id, "kallsyms",
				     &contents, error);
	close(contents.fd);
	return status;
}

/* A distribution's debug files are large and can be had again; a build's own are overwritten. */
static bool is_own_debug_file(const struct pu_store *store, const struct pu_elf *debug)
{
	return debug && !strstr(debug->path, PU_SYSTEM_DEBUG_FOLDER "/") &&
	       !strstr(debug->path, "/debuginfod_client/") &&
	       strncmp(debug->path, store->root, strlen(store->root)) != 0;
}

enum pu_status pu_binary_cache(struct pu_binary *binary, struct pu_error *error)
{
	struct pu_entry *entry = pu_entry_of(binary);
	const char *named = binary->context->options.buildid_dir;
	struct pu_store store = { named ? named : entry->catalog->default_cache, true };
	struct pu_elf *elf = pu_binary_elf(binary);
	enum pu_status status;

	if (!store.root)
		return PU_OK;
	if (!entry->build_id.size)
		return cache_by_stamp(&store, entry, error);
	if (binary->reference_symbol)
		return cache_kallsyms(&store, entry, error);
	if (!elf)
		return PU_OK;
	if (binary->module.kind == PU_MODULE_VDSO)
		return cache_elf(&store, entry, "vdso", elf, error);
	status = cache_elf(&store, entry, "elf", elf, error);
	if (status == PU_OK && is_own_debug_file(&store, pu_binary_debug_elf(binary)))
		status = cache_elf(&store, entry, "debug", entry->debug_elf, error);
	return status;
}
