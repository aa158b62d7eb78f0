/* Finding separate debug files, in the places where distributions and gdb's manual put them. */
#include "base/cursor.h"
#include "binary/live.h"
#include "binary/search.h"

#include <libdeflate.h>
#include <stdio.h>

struct debug_search {
	struct pu_search search;
	const char *link; /* The name in .gnu_debuglink, or NULL. */
	uint32_t link_crc;
};

/* dwelf_elf_gnu_debuglink() would read through the handle, which sees only the headers. */
static void read_link(struct debug_search *wanted, struct pu_elf *elf)
{
	struct pu_section section;
	struct pu_cursor cursor;
	const char *name;

	if (!pu_elf_section(elf, ".gnu_debuglink", &section))
		return;
	cursor = pu_cursor_over(section.bytes, section.size, elf->swap);
	name = pu_cursor_string(&cursor);
	pu_cursor_take(&cursor, -(strlen(name) + 1) % 4);
	wanted->link_crc = pu_cursor_u32(&cursor);
	if (!cursor.failed)
		wanted->link = pu_path_name(name);
}

static bool adds_something(struct pu_search *search, struct pu_elf *elf)
{
	static const char *const sections[] = { ".debug_info", ".debug_frame", ".symtab" };
	const struct debug_search *wanted = PU_CONTAINER(search, struct debug_search, search);
	const uint8_t *bytes;
	bool adds = false;

	for (size_t i = 0; i < PU_COUNT(sections); i++)
		adds |= pu_elf_has_section(elf, sections[i]) &&
			!pu_elf_has_section(search->entry->elf, sections[i]);
	if (!adds || search->id.size)
		return adds;
	bytes = pu_image_range(&elf->image, 0, elf->image.size);
	return bytes && libdeflate_crc32(0, bytes, elf->image.size) == wanted->link_crc;
}

static void folder_of(const char *path, char folder[PATH_MAX])
{
	const char *name = pu_path_name(path);

	if (name == path)
		snprintf(folder, PATH_MAX, ".");
	else
		snprintf(folder, PATH_MAX, "%.*s", (int)(name - path - 1), path);
}

/* Tries `before`, the folder of the recorded path, `after` and a name, joined. */
static bool try_near(struct pu_search *search, const char *root, const char *before,
		     const char *after, const char *name)
{
	char folder[PATH_MAX];
	struct pu_file file;

	folder_of(search->entry->path, folder);
	return pu_file_open(&file, root, "%s%s%s/%s", before, folder, after, name) &&
	       pu_try_file(search, &file);
}

static bool try_root(struct debug_search *wanted, const char *root)
{
	struct pu_search *search = &wanted->search;

	return pu_try_id_tree(search, root, PU_SYSTEM_DEBUG_FOLDER) ||
	       (wanted->link && (try_near(search, root, "", "", wanted->link) ||
				 try_near(search, root, "", "/.debug", wanted->link) ||
				 try_near(search, root, PU_SYSTEM_DEBUG_FOLDER, "", wanted->link)));
}

/* The build id or the checksum proves a debug file right, so any root may be tried. */
static bool try_roots(struct debug_search *wanted)
{
	struct pu_entry *entry = wanted->search.entry;
	char root[PU_ROOT_SIZE];

	return try_root(wanted, entry->binary.context->options.symfs) ||
	       (pu_live_root(entry, root) && try_root(wanted, root));
}

static bool try_users_folders(struct debug_search *wanted)
{
	struct pu_search *search = &wanted->search;
	const char *const *folder = search->entry->binary.context->options.debug_dirs;

	for (; *folder; folder++)
		if (pu_try_id_tree(search, nullptr, *folder) ||
		    (wanted->link && try_near(search, *folder, "", "", wanted->link)))
			return true;
	return (wanted->link && pu_try_name(search, wanted->link)) || pu_try_folders(search);
}

static bool try_everywhere(struct debug_search *wanted)
{
	struct pu_search *search = &wanted->search;

	return try_roots(wanted) || pu_try_caches(search, "debug") ||
	       pu_try_caches(search, "elf") || try_users_folders(wanted) ||
	       pu_try_debuginfod(search);
}

struct pu_elf *pu_search_debug(struct pu_entry *entry)
{
	struct debug_search wanted = {
		.search = { entry, PU_WANT_DEBUG, entry->elf->build_id, adds_something, nullptr },
	};

	if (pu_elf_has_section(entry->elf, ".debug_info") &&
	    pu_elf_has_section(entry->elf, ".symtab"))
		return nullptr;
	read_link(&wanted, entry->elf);
	try_everywhere(&wanted);
	return wanted.search.found;
}

/* dwz names its file relative to the one that has the link. */
static bool try_beside_debug_file(struct pu_search *search, const char *path)
{
	struct pu_elf *debug = pu_binary_debug_elf(&search->entry->binary);
	const char *symfs = search->entry->binary.context->options.symfs;
	size_t root_length = symfs ? strlen(symfs) : 0;
	char folder[PATH_MAX];

	folder_of((debug ? debug : search->entry->elf)->path, folder);
	if (symfs && strncmp(folder, symfs, root_length) == 0)
		return pu_try_path(search, symfs, folder + root_length, path);
	return pu_try_path(search, nullptr, folder, path);
}

struct pu_elf *pu_search_companion(struct pu_entry *entry, const char *path,
				   const struct pu_build_id *id)
{
	struct debug_search wanted = { .search = { .entry = entry, .wanted = PU_WANT_DEBUG } };
	const char *symfs = entry->binary.context->options.symfs;
	struct pu_search *search = &wanted.search;

	if (id)
		search->id = *id;
	if (pu_try_path(search, symfs, nullptr, path) ||
	    (path[0] != '/' && try_beside_debug_file(search, path)) ||
	    try_near(search, symfs, "", "", pu_path_name(path)) || pu_try_name(search, path) ||
	    try_everywhere(&wanted))
		return search->found;
	return nullptr;
}
