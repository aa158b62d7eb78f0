#include "binary/catalog.h"

#include "binary/folders.h"
#include "binary/jit_files.h"
#include "binary/live.h"
#include "binary/symtab.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <xxhash.h>

enum { MAX_MESSAGES_OF_A_KIND = 5, MAX_KEPT_DESCRIPTORS = 256 };

static_assert(sizeof(struct pu_identity) == 56, "an identity is hashed, so it has no padding");

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *cache_under(struct pu_catalog *catalog, const char *folder)
{
	size_t size = strlen(folder) + sizeof("/.debug");
	char *path = pu_arena_alloc(&catalog->strings, size);

	if (path)
		snprintf(path, size, "%s/.debug", folder);
	return path;
}

static bool choose_caches(struct pu_catalog *catalog)
{
	const struct pu_options *options = &catalog->context->options;
	const char *home = secure_getenv("HOME");
	const char **next = catalog->caches;

	if (options->symfs && !(*next++ = cache_under(catalog, options->symfs)))
		return false;
	if (options->buildid_dir)
		*next = options->buildid_dir;
	else if (home && *home)
		return (*next = catalog->default_cache = cache_under(catalog, home));
	return true;
}

static void compare_machines(struct pu_catalog *catalog)
{
	const char *recorded = catalog->header ? catalog->header->public.hostname : nullptr;
	struct utsname host;

	if (!catalog->header || catalog->is_live) {
		catalog->is_this_machine = true;
	} else if (recorded && *recorded && uname(&host) == 0) {
		catalog->is_this_machine = strcmp(recorded, host.nodename) == 0;
		catalog->is_other_machine = !catalog->is_this_machine;
	}
}

static void share_descriptors(struct pu_catalog *catalog)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) != 0)
		return;
	catalog->max_open_files = PU_MIN(files.rlim_cur / (catalog->is_live ? 2 : 4), SIZE_MAX);
	catalog->spare_descriptors = PU_MIN(files.rlim_cur / 8, MAX_KEPT_DESCRIPTORS);
}

/* A misspelt folder would otherwise look like one that lacks the files. */
static void check_folder(struct pu_context *context, const char *path)
{
	struct stat status;
	int failure = stat(path, &status) != 0 ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;

	if (failure)
		pu_log(context, PU_LOG_WARNING, "cannot search %s: %s", path, strerror(failure));
}

static void check_folders(struct pu_context *context)
{
	const struct pu_options *options = &context->options;

	if (options->symfs)
		check_folder(context, options->symfs);
	for (const char *const *folder = options->binary_dirs; *folder; folder++)
		check_folder(context, *folder);
	for (const char *const *folder = options->debug_dirs; *folder; folder++)
		check_folder(context, *folder);
}

struct pu_catalog *pu_catalog_new(struct pu_context *context, const struct pu_header *header,
				  bool is_live)
{
	struct pu_catalog *catalog = calloc(1, sizeof(*catalog));
	bool is_ready;

	if (!catalog)
		return nullptr;
	catalog->context = context;
	catalog->header = header;
	catalog->is_live = is_live;
	catalog->holds_files = (is_live || !header) && !context->options.symfs;
	check_folders(context);
	share_descriptors(catalog);
	compare_machines(catalog);
	is_ready = choose_caches(catalog);
	for (size_t i = 0; is_ready && header && i < header->build_ids.count; i++)
		is_ready = pu_catalog_note_build_id(catalog, &header->build_ids.items[i]);
	if (is_ready)
		return catalog;
	pu_catalog_free(catalog);
	return nullptr;
}

void pu_entry_free(struct pu_entry *entry)
{
	struct pu_map *by_identity = &entry->catalog->by_identity;

	if (pu_map_get_pointer(by_identity, entry->keys[0], entry->keys[1]) == entry)
		pu_map_remove(by_identity, entry->keys[0], entry->keys[1]);
	*(entry->newer ? &entry->newer->older : &entry->catalog->newest) = entry->older;
	if (entry->older)
		entry->older->newer = entry->newer;
	pu_symtab_free(entry->symtab);
	pu_jit_free(entry->jit);
	while (entry->companions) {
		struct pu_companion *companion = entry->companions;

		entry->companions = companion->next;
		pu_elf_close(companion->elf);
		free(companion);
	}
	if (entry->held != entry->elf)
		pu_elf_close(entry->held);
	pu_elf_close(entry->elf);
	pu_elf_close(entry->debug_elf);
	pu_elf_close(entry->mini_debug_elf);
	free(entry->problem);
	free(entry);
}

void pu_catalog_free(struct pu_catalog *catalog)
{
	if (!catalog)
		return;
	for (struct pu_entry *entry = catalog->newest, *older; entry; entry = older) {
		older = entry->older;
		pu_entry_free(entry);
	}
	pu_folder_index_free(catalog->folder_index);
	pu_map_free(&catalog->by_identity);
	pu_pool_free(&catalog->listed_paths);
	pu_array_free(&catalog->listings);
	pu_arena_free(&catalog->strings);
	free(catalog);
}

/* The caller holds the lock. */
static struct pu_listing *listing_of(struct pu_catalog *catalog, const char *path)
{
	uint32_t index;

	if (!pu_array_reserve(&catalog->listings, 1))
		return nullptr;
	index = pu_pool_add(&catalog->listed_paths, path, strlen(path));
	if (index == PU_POOL_FAILED)
		return nullptr;
	if (index == catalog->listings.count)
		catalog->listings.items[catalog->listings.count++] = (struct pu_listing){};
	return &catalog->listings.items[index];
}

bool pu_catalog_note_build_id(struct pu_catalog *catalog, const struct pu_listed_build_id *listed)
{
	static const struct pu_build_id none;
	/* perf lists the kernel by the path of its vmlinux, if it found one. */
	bool is_kernel = listed->is_kernel && (starts_with(listed->path, PU_KERNEL_NAME) ||
					       starts_with(pu_path_name(listed->path), "vmlinux"));
	struct pu_listing *listing;

	if (pu_build_id_equal(&listed->id, &none))
		return true;
	pthread_mutex_lock(&catalog->lock);
	listing = listing_of(catalog, is_kernel ? PU_KERNEL_NAME : listed->path);
	if (listing && listing->id.size) {
		listing->is_repeated = true;
		listing->is_disputed |= !pu_build_id_equal(&listing->id, &listed->id);
	} else if (listing) {
		listing->id = listed->id;
	}
	pthread_mutex_unlock(&catalog->lock);
	return listing;
}

struct pu_listing pu_catalog_listing(struct pu_catalog *catalog, const char *path)
{
	struct pu_listing copy = {};
	const struct pu_listing *listing;

	pthread_mutex_lock(&catalog->lock);
	listing = listing_of(catalog, path);
	if (listing)
		copy = *listing;
	else
		pu_out_of_memory(catalog->context);
	pthread_mutex_unlock(&catalog->lock);
	return copy;
}

void pu_catalog_report(struct pu_catalog *catalog, enum pu_binary_state state, const char *message)
{
	static const char *const kinds[] = {
		[PU_BINARY_FOUND] = "taken on trust",
		[PU_BINARY_MISSING] = "missing",
		[PU_BINARY_CHANGED] = "not the recorded ones",
		[PU_BINARY_DAMAGED] = "damaged",
	};
	enum pu_log_level level = state == PU_BINARY_FOUND ? PU_LOG_NOTE : PU_LOG_WARNING;
	unsigned earlier = catalog->messages[state]++;

	if (earlier < MAX_MESSAGES_OF_A_KIND)
		pu_log(catalog->context, level, "%s", message);
	else if (earlier == MAX_MESSAGES_OF_A_KIND)
		pu_log(catalog->context, level, "more files are %s%s", kinds[state],
		       state == PU_BINARY_FOUND ? "" : "; `perfunwind explain` lists them");
}

/* The caller holds the lock. */
static struct pu_entry *add_entry(struct pu_catalog *catalog, const char *path,
				  const struct pu_identity *identity)
{
	size_t path_size = strlen(path) + 1;
	struct pu_entry *entry = calloc(1, sizeof(*entry) + path_size);

	if (!entry)
		return nullptr;
	memcpy(entry->path, path, path_size);
	pu_build_id_hex(&identity->build_id, entry->build_id_text[0]);
	entry->binary = (struct pu_binary){
		.module = { entry->path, entry->build_id_text[0], identity->kind },
		.context = catalog->context,
		.is_kernel_function = identity->origin == PU_ORIGIN_KSYMBOL,
	};
	entry->catalog = catalog;
	entry->identity = *identity;
	entry->older = catalog->newest;
	if (entry->older)
		entry->older->newer = entry;
	return catalog->newest = entry;
}

/*
 * The entry for a path and an identity, which is new if there is none or it is `outdated`. The
 * caller holds the lock.
 */
static struct pu_entry *intern(struct pu_catalog *catalog, const char *path,
			       const struct pu_identity *identity, const struct pu_entry *outdated)
{
	uint64_t path_hash = XXH3_64bits(path, strlen(path));
	uint64_t key = XXH3_64bits(identity, sizeof(*identity));
	struct pu_entry *entry;

	while ((entry = pu_map_get_pointer(&catalog->by_identity, path_hash, key)) &&
	       (strcmp(entry->path, path) != 0 ||
		memcmp(&entry->identity, identity, sizeof(*identity)) != 0))
		key++;
	if (entry && entry != outdated)
		return entry;
	entry = add_entry(catalog, path, identity);
	if (!entry || !pu_map_put_pointer(&catalog->by_identity, path_hash, key, entry))
		return nullptr;
	entry->keys[0] = path_hash;
	entry->keys[1] = key;
	return entry;
}

static struct pu_binary *unlock_with(struct pu_catalog *catalog, struct pu_entry *entry)
{
	if (entry)
		pu_binary_retain(&entry->binary);
	pthread_mutex_unlock(&catalog->lock);
	return entry ? &entry->binary : nullptr;
}

bool pu_mmap_is_anonymous(const struct pu_mmap *mmap)
{
	static const char *const prefixes[] = {
		"//anon", "/dev/zero", "/anon_hugepage", "/SYSV",	"[heap]",
		"[stack", "[anon",     "/dev/ashmem",	 "/memfd:jit-", "/memfd:doublemapper",
	};

	if (mmap->is_kernel)
		return false;
	for (size_t i = 0; i < PU_COUNT(prefixes); i++)
		if (starts_with(mmap->path, prefixes[i]))
			return true;
	return mmap->is_huge_tlb || !*mmap->path;
}

static struct pu_entry *map_kernel(struct pu_catalog *catalog, const struct pu_mmap *mmap)
{
	struct pu_identity identity = { .kind = PU_MODULE_KERNEL, .build_id = mmap->build_id };
	struct pu_entry *entry;
	const char *symbol;

	if (!starts_with(mmap->path, PU_KERNEL_NAME))
		return intern(catalog, mmap->path, &identity, nullptr);
	entry = intern(catalog, PU_KERNEL_NAME, &identity, nullptr);
	if (!entry || entry->binary.reference_symbol)
		return entry;
	symbol = mmap->path + strlen(PU_KERNEL_NAME);
	entry->binary.reference_symbol =
		*symbol ? pu_arena_strdup(&catalog->strings, symbol) : "_text";
	entry->binary.reference_address = *symbol ? mmap->file_offset : 0;
	if (!catalog->kernel)
		catalog->kernel = entry;
	return entry->binary.reference_symbol ? entry : nullptr;
}

static struct pu_identity identity_of(const struct pu_mmap *mmap)
{
	/* Both vdsos have one name, but no kernel puts the 64-bit one in the first 4 GiB. */
	if (mmap->path[0] == '[')
		return (struct pu_identity){ .kind = PU_MODULE_VDSO,
					     .word_size = mmap->start >> 32 ? 8 : 4,
					     .build_id = mmap->build_id };
	return (struct pu_identity){
		.kind = PU_MODULE_FILE,
		.inode = mmap->inode,
		.generation = mmap->inode_generation,
		.device_major = mmap->device_major,
		.device_minor = mmap->device_minor,
		.build_id = mmap->build_id,
	};
}

/* With no recording to say which file is meant, it is the one that has the path just now. */
static void identify_by_path(struct pu_identity *identity, const char *path)
{
	struct stat status;

	if (identity->kind != PU_MODULE_FILE || stat(path, &status) != 0)
		return;
	identity->inode = status.st_ino;
	identity->modified_at = pu_nanoseconds(status.st_mtim);
	identity->device_major = major(status.st_dev);
	identity->device_minor = minor(status.st_dev);
}

static struct pu_entry *map_user(struct pu_catalog *catalog, const struct pu_mmap *mmap,
				 const struct pu_identity *identity)
{
	struct pu_entry *entry = intern(catalog, mmap->path, identity, nullptr);

	if (entry && catalog->holds_files && !pu_live_hold(entry, mmap)) {
		entry = intern(catalog, mmap->path, identity, entry);
		if (entry)
			pu_live_hold(entry, mmap);
	}
	if (!catalog->first_file && identity->inode && !catalog->holds_files)
		catalog->first_file = entry;
	if (entry && !entry->mapped_length && mmap->length) {
		entry->mapped_offset = mmap->file_offset;
		entry->mapped_length = mmap->length;
	}
	return entry;
}

struct pu_binary *pu_catalog_mapped(struct pu_catalog *catalog, const struct pu_mmap *mmap)
{
	struct pu_identity identity = identity_of(mmap);

	if (!catalog->header && catalog->holds_files)
		identify_by_path(&identity, mmap->path);
	pthread_mutex_lock(&catalog->lock);
	return unlock_with(catalog, mmap->is_kernel ? map_kernel(catalog, mmap) :
						      map_user(catalog, mmap, &identity));
}

struct pu_binary *pu_catalog_kernel_function(struct pu_catalog *catalog, const char *name)
{
	struct pu_identity identity = { .kind = PU_MODULE_KERNEL, .origin = PU_ORIGIN_KSYMBOL };

	pthread_mutex_lock(&catalog->lock);
	return unlock_with(catalog, intern(catalog, name, &identity, nullptr));
}

struct pu_binary *pu_catalog_image(struct pu_catalog *catalog, const char *name, const void *image,
				   size_t size)
{
	struct pu_identity identity = { .kind = PU_MODULE_FILE,
					.inode = (uintptr_t)image,
					.generation = size,
					.origin = PU_ORIGIN_MEMORY };

	pthread_mutex_lock(&catalog->lock);
	return unlock_with(catalog, intern(catalog, name, &identity, nullptr));
}

struct pu_binary *pu_catalog_jit(struct pu_catalog *catalog, int32_t pid)
{
	struct pu_identity identity = { .kind = PU_MODULE_JIT };
	struct pu_entry *entry;
	char path[32];

	snprintf(path, sizeof(path), PU_PERF_MAP_FORMAT, pid);
	pthread_mutex_lock(&catalog->lock);
	entry = add_entry(catalog, path, &identity);
	if (entry)
		entry->jit = pu_jit_new(catalog, pid);
	return unlock_with(catalog, entry && entry->jit ? entry : nullptr);
}
