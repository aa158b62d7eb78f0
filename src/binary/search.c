#include "binary/search.h"

#include "binary/folders.h"

#include <elfutils/libdwfl.h>
#include <stdio.h>
#include <string.h>

enum { MAX_CHEAP_MIRROR_SIZE = 1 << 20 };

static bool is_wanted(struct pu_search *search, struct pu_elf *elf)
{
	if (search->id.size && !pu_build_id_equal(&search->id, &elf->build_id))
		return false;
	if (search->wanted == PU_WANT_CODE && !pu_elf_has_code(elf))
		return false;
	return !search->accepts || search->accepts(search, elf);
}

bool pu_try_elf(struct pu_search *search, struct pu_elf *elf)
{
	if (!elf || !is_wanted(search, elf)) {
		pu_elf_close(elf);
		return false;
	}
	if (search->entry->catalog->holds_files) /* There the mappings decide what stays open. */
		pu_image_hold(&elf->image, -1);
	search->found = elf;
	return true;
}

struct pu_elf *pu_open_elf(struct pu_catalog *catalog, struct pu_file *file)
{
	/* A finished recording is read in moments, too few to be worth copying a large file. */
	bool wants_mirror =
		pu_catalog_is_unfinished(catalog) || file->status.st_size <= MAX_CHEAP_MIRROR_SIZE;

	return pu_elf_open(catalog->context, file,
			   catalog->holds_files ||
				   (wants_mirror && pu_catalog_may_keep_descriptor(catalog)));
}

bool pu_try_file(struct pu_search *search, struct pu_file *file)
{
	return pu_try_elf(search, pu_open_elf(search->entry->catalog, file));
}

bool pu_try_path(struct pu_search *search, const char *root, const char *folder, const char *name)
{
	struct pu_file file;

	return pu_file_open(&file, root, "%s%s%s", folder ? folder : "", folder ? "/" : "", name) &&
	       pu_try_file(search, &file);
}

bool pu_try_name(struct pu_search *search, const char *name)
{
	const struct pu_options *options = &search->entry->binary.context->options;
	const char *const *lists[] = { options->binary_dirs, options->debug_dirs };

	for (size_t i = 0; i < (search->wanted == PU_WANT_DEBUG ? 2 : 1); i++)
		for (const char *const *folder = lists[i]; *folder; folder++)
			if (pu_try_path(search, nullptr, *folder, pu_path_name(name)))
				return true;
	return false;
}

static bool open_by_id(struct pu_file *file, const char *root, const char *folder,
		       struct pu_build_id id, const char *separator, const char *suffix)
{
	char hex[PU_BUILD_ID_HEX_SIZE];

	/* Old perf pads ids with zeros, and linkers make them of 8, 16 or 20 bytes. */
	for (; id.size; id.size -= 4) {
		pu_build_id_hex(&id, hex);
		if (pu_file_open(file, root, "%s/.build-id/%.2s/%s%s%s", folder, hex, hex + 2,
				 separator, suffix))
			return true;
		if (id.size < 12 || memcmp(id.bytes + id.size - 4, "\0\0\0", 4) != 0)
			break;
	}
	return false;
}

const char *pu_cache_folder(const struct pu_catalog *catalog, const char *cache, const char **root)
{
	*root = cache == catalog->caches[0] ? catalog->context->options.symfs : nullptr;
	return *root ? ".debug" : cache;
}

bool pu_open_cached(struct pu_file *file, const struct pu_catalog *catalog, const char *cache,
		    const struct pu_build_id *id, const char *name)
{
	const char *root;
	const char *folder = pu_cache_folder(catalog, cache, &root);

	/* Before Linux 4.8, perf's link led to the file itself and not to a folder. */
	return open_by_id(file, root, folder, *id, "/", name) ||
	       (strcmp(name, "debug") != 0 && open_by_id(file, root, folder, *id, "", ""));
}

bool pu_try_caches(struct pu_search *search, const char *name)
{
	const struct pu_catalog *catalog = search->entry->catalog;
	struct pu_file file;

	for (const char *const *cache = catalog->caches; *cache; cache++)
		if (pu_open_cached(&file, catalog, *cache, &search->id, name) &&
		    pu_try_file(search, &file))
			return true;
	return false;
}

bool pu_try_id_tree(struct pu_search *search, const char *root, const char *folder)
{
	const char *suffix = search->wanted == PU_WANT_DEBUG ? ".debug" : "";
	struct pu_file file;

	return open_by_id(&file, root, folder, search->id, "", suffix) &&
	       pu_try_file(search, &file);
}

bool pu_try_folders(struct pu_search *search)
{
	struct pu_catalog *catalog = search->entry->catalog;
	const struct pu_indexed_file *file = nullptr;

	while (search->id.size && (file = pu_folders_next(catalog, file)))
		if (pu_build_id_equal(&file->id, &search->id) &&
		    pu_try_path(search, nullptr, nullptr, file->path))
			return true;
	return false;
}

/* libdwfl loads libdebuginfod only now, which spares every other run the start-up of libcurl. */
static int download(Dwfl *dwfl, const struct pu_search *search)
{
	Dwfl_Module *module = dwfl_report_module(dwfl, "", 0, 1);
	char *name = nullptr;
	Elf *elf = nullptr;
	int fd;

	if (!module ||
	    dwfl_module_report_build_id(module, search->id.bytes, search->id.size, 0) != 0)
		return -1;
	if (search->wanted == PU_WANT_CODE)
		fd = dwfl_build_id_find_elf(module, nullptr, "", 0, &name, &elf);
	else
		fd = dwfl_standard_find_debuginfo(module, nullptr, "", 0, nullptr, nullptr, 0,
						  &name);
	elf_end(elf);
	free(name);
	return fd;
}

bool pu_try_debuginfod(struct pu_search *search)
{
	const char *servers = secure_getenv("DEBUGINFOD_URLS");
	/* libdwfl searches only the absolute folders of its path, and so none. */
	char *no_folders = (char[]){ "" };
	Dwfl_Callbacks callbacks = { .debuginfo_path = &no_folders };
	struct pu_file file;
	Dwfl *dwfl;
	int fd;

	/* A capture would lose samples while it waited for a download. */
	if (!search->id.size || !servers || !*servers || search->entry->catalog->is_live)
		return false;
	dwfl = dwfl_begin(&callbacks);
	if (!dwfl)
		return pu_out_of_memory(search->entry->binary.context);
	fd = download(dwfl, search);
	dwfl_end(dwfl);
	return pu_file_adopt(&file, fd) && pu_try_file(search, &file);
}
