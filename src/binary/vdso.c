#include "binary/vdso.h"

#include "base/cursor.h"
#include "binary/folders.h"
#include "binary/kernel.h"
#include "binary/search.h"

#include <dirent.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>

enum { MAX_VDSO_SIZE = 1 << 20 };

/* The kernel's version, as major << 16 | minor << 8 | patch, or 0 if the file is no vdso. */
static uint32_t kernel_version(struct pu_elf *elf)
{
	static const char owner[8] = "Linux";
	struct pu_section notes;
	const uint8_t *name;

	if (elf->image.size > MAX_VDSO_SIZE || !pu_elf_segment(elf, PT_NOTE, &notes))
		return 0;
	for (size_t at = sizeof(Elf32_Nhdr); at + sizeof(owner) + 4 <= notes.size; at += 4) {
		name = notes.bytes + at;
		if (memcmp(name, owner, sizeof(owner)) == 0 && !pu_load_u32(name - 4, elf->swap))
			return pu_load_u32(name + sizeof(owner), elf->swap);
	}
	return 0;
}

bool pu_elf_is_vdso(struct pu_elf *elf)
{
	return kernel_version(elf);
}

static struct pu_elf *from_copy(struct pu_context *context, void *copy, size_t size)
{
	struct pu_image image = { .kind = PU_IMAGE_ALLOCATED, .bytes = copy, .size = size };

	return pu_elf_from_image(context, PU_VDSO_NAME, image);
}

static struct pu_elf *own_vdso(struct pu_context *context)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	size_t size = header ? header->e_shoff + header->e_shnum * sizeof(ElfW(Shdr)) : 0;
	void *copy;

	if (!size)
		return nullptr;
	copy = malloc(size);
	return copy ? from_copy(context, memcpy(copy, header, size), size) :
		      pu_out_of_memory(context);
}

struct pu_elf *pu_vdso_of_process(struct pu_context *context, int32_t pid, uint64_t start,
				  uint64_t length)
{
	struct pu_elf *elf;
	void *copy;

	if (!length || length > MAX_VDSO_SIZE)
		return nullptr;
	copy = malloc(length);
	if (!copy)
		return pu_out_of_memory(context);
	elf = from_copy(context, copy, pu_read_process(pid, copy, length, start));
	if (!elf || pu_elf_is_vdso(elf))
		return elf;
	pu_elf_close(elf);
	return nullptr;
}

static bool has_right_class(struct pu_search *search, struct pu_elf *elf)
{
	return elf->word_size == search->entry->identity.word_size &&
	       pu_runs_on_recorded_machine(search->entry->catalog, elf);
}

static bool try_running(struct pu_search *search)
{
	struct pu_entry *entry = search->entry;

	if (entry->identity.word_size == sizeof(void *))
		return pu_try_elf(search, own_vdso(entry->binary.context));
	return entry->identity.word_size == 4 && pu_is_running_kernel(entry->catalog) &&
	       pu_try_elf(search, pu_vdso_narrow(entry->binary.context));
}

static bool try_id(struct pu_search *search, struct pu_build_id id)
{
	search->id = id;
	return search->id.size && (pu_try_caches(search, "vdso") || try_running(search) ||
				   pu_try_folders(search) || pu_try_debuginfod(search));
}

/* Distributions keep a kernel's first two numbers in its release, but not always the third. */
static bool has_right_version(struct pu_search *search, struct pu_elf *elf)
{
	const struct pu_header *header = search->entry->catalog->header;
	const char *release = header ? header->public.os_release : nullptr;
	uint32_t version = kernel_version(elf);
	char prefix[32];
	int length = snprintf(prefix, sizeof(prefix), "%u.%u.", version >> 16, version >> 8 & 0xff);

	return has_right_class(search, elf) &&
	       (!release || !*release || strncmp(release, prefix, length) == 0);
}

/* Of the copies that the user points to, one is used only if no other could as well be right. */
struct candidates {
	struct pu_search search;
	struct pu_elf *only;
	bool are_several;
};

static void consider(struct candidates *candidates, const char *root, const char *folder,
		     const char *name)
{
	struct pu_elf *elf;

	if (!pu_try_path(&candidates->search, root, folder, name))
		return;
	elf = candidates->search.found;
	if (!candidates->only) {
		candidates->only = elf;
		return;
	}
	candidates->are_several |= !pu_build_id_equal(&elf->build_id, &candidates->only->build_id);
	pu_elf_close(elf);
}

static void consider_cache(struct candidates *candidates, const char *cache, const char *name)
{
	const char *root;
	const char *within = pu_cache_folder(candidates->search.entry->catalog, cache, &root);
	char path[PATH_MAX];
	struct dirent *found;
	DIR *folder;

	snprintf(path, sizeof(path), "%s/%s", cache, name);
	folder = opendir(path);
	if (!folder)
		return;
	while ((found = readdir(folder))) {
		snprintf(path, sizeof(path), "%s/%s/%s", within, name, found->d_name);
		consider(candidates, root, path, "vdso");
	}
	closedir(folder);
}

static bool try_users_copies(struct pu_search *search)
{
	struct candidates candidates = {
		.search = { .entry = search->entry, .accepts = has_right_version },
	};
	struct pu_catalog *catalog = search->entry->catalog;

	for (const char *const *cache = catalog->caches; *cache; cache++)
		if (*cache != catalog->default_cache) {
			consider_cache(&candidates, *cache, PU_VDSO_NAME);
			consider_cache(&candidates, *cache, PU_VDSO32_NAME);
		}
	for (const struct pu_indexed_file *file = nullptr; (file = pu_folders_next(catalog, file));)
		if (file->is_vdso)
			consider(&candidates, nullptr, nullptr, file->path);
	if (!candidates.only || candidates.are_several) {
		pu_elf_close(candidates.only);
		return false;
	}
	pu_report_trusted(search->entry, candidates.only);
	search->found = candidates.only;
	return true;
}

struct pu_elf *pu_search_vdso(struct pu_entry *entry)
{
	struct pu_search search = { .entry = entry, .accepts = has_right_class };
	struct pu_build_id listed = pu_catalog_listing(entry->catalog, PU_VDSO_NAME).id;

	/* The id listed for "[vdso]" is of perf's own word size, which need not be the task's. */
	if (!entry->build_id.size)
		entry->build_id = entry->identity.word_size == 8 ?
					  listed :
					  pu_catalog_listing(entry->catalog, PU_VDSO32_NAME).id;
	if (try_id(&search, entry->build_id.size ? entry->build_id : listed))
		return search.found;
	search.id.size = 0;
	if (!entry->build_id.size &&
	    ((pu_is_running_kernel(entry->catalog) && try_running(&search)) ||
	     try_users_copies(&search)))
		return search.found;
	pu_entry_fail(entry, PU_BINARY_MISSING,
		      "the recorded kernel's %d-bit vdso is not here; give the recording machine's "
		      "build-id cache with --buildid-dir, or a copy with --binary-dir",
		      8 * entry->identity.word_size);
	return nullptr;
}
