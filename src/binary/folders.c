#include "binary/folders.h"

#include "binary/vdso.h"

#include <errno.h>
#include <fts.h>
#include <string.h>

enum { MAX_FILES = 200000 };

struct pu_folder_index {
	PU_ARRAY(struct pu_indexed_file) files;
	struct pu_arena paths;
	size_t seen;
};

static bool add_file(struct pu_folder_index *index, struct pu_context *context, const char *path)
{
	struct pu_indexed_file indexed;
	struct pu_file file;
	struct pu_elf *elf;

	/* A mirror reads only the headers, and the folder may be one that a build is writing. */
	if (!pu_file_open(&file, nullptr, "%s", path) || !(elf = pu_elf_open(context, &file, true)))
		return true;
	indexed = (struct pu_indexed_file){ pu_arena_strdup(&index->paths, path), elf->build_id,
					    pu_elf_is_vdso(elf) };
	pu_elf_close(elf);
	return indexed.path && pu_array_push(&index->files, indexed);
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool add_folders(struct pu_folder_index *index, struct pu_context *context,
			const char *const *folders)
{
	bool is_added = true;
	FTSENT *found;
	FTS *walk;

	if (!*folders)
		return true;
	walk = fts_open((char *const *)folders,
			FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, compare_names);
	if (!walk)
		return errno != ENOMEM;
	while (is_added && index->seen++ < MAX_FILES && (found = fts_read(walk)))
		if (found->fts_info != FTS_D && found->fts_info != FTS_DP)
			is_added = add_file(index, context, found->fts_path);
	fts_close(walk);
	return is_added;
}

static struct pu_folder_index *read_folders(struct pu_context *context)
{
	struct pu_folder_index *index = calloc(1, sizeof(*index));

	if (!index || !add_folders(index, context, context->options.binary_dirs) ||
	    !add_folders(index, context, context->options.debug_dirs))
		pu_out_of_memory(context);
	else if (index->seen > MAX_FILES)
		pu_log(context, PU_LOG_WARNING,
		       "only the first %d files of --binary-dir and --debug-dir are searched",
		       MAX_FILES);
	return index;
}

const struct pu_indexed_file *pu_folders_next(struct pu_catalog *catalog,
					      const struct pu_indexed_file *previous)
{
	const struct pu_folder_index *index;
	size_t next;

	if (pu_once_begin(&catalog->indexing)) {
		catalog->folder_index = read_folders(catalog->context);
		pu_once_end(&catalog->indexing);
	}
	index = catalog->folder_index;
	if (!index)
		return nullptr;
	next = previous ? previous - index->files.items + 1 : 0;
	return next < index->files.count ? &index->files.items[next] : nullptr;
}

void pu_folder_index_free(struct pu_folder_index *index)
{
	if (!index)
		return;
	pu_array_free(&index->files);
	pu_arena_free(&index->paths);
	free(index);
}
