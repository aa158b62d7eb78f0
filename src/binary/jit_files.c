#include "binary/jit_files.h"

#include "binary/kernel.h"
#include "binary/live.h"
#include "binary/search.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A block grows until it holds one whole line or record. */
enum { BLOCK_SIZE = 4 << 20, MAX_BLOCK_SIZE = 256 << 20 };
static constexpr uint64_t MAX_FILE_SIZE = 4ULL << 30;

/* What /proc says of the process, if it is the recorded one and is still there. */
struct process {
	char root[PU_ROOT_SIZE]; /* "" if it is not. */
	int32_t own_pid;	 /* In its own PID namespace. */
	uid_t user;
};

struct pu_jit *pu_jit_new(struct pu_catalog *catalog, int32_t pid)
{
	struct pu_jit *jit = malloc(sizeof(*jit));

	if (jit)
		*jit = (struct pu_jit){
			.catalog = catalog, .pid = pid, .map.fd = -1, .dump.fd = -1
		};
	return jit;
}

static void finish(struct pu_jit_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	file->fd = -1;
	file->is_finished = true;
}

static void destroy(struct pu_jit_file *file)
{
	finish(file);
	for (size_t i = 0; i < file->blocks.count; i++)
		free(file->blocks.items[i]);
	pu_array_free(&file->blocks);
	pu_jit_index_free(&file->functions);
	free(file->path);
}

void pu_jit_free(struct pu_jit *jit)
{
	if (!jit)
		return;
	destroy(&jit->map);
	destroy(&jit->dump);
	pu_jit_index_free(&jit->twins);
	pu_map_free(&jit->parser.by_code_index);
	free(jit->dump_path);
	free(jit);
}

/* A process that started after the recording only has the recorded one's number. */
static bool started_in_time(const struct pu_jit *jit)
{
	enum { START_TIME_FIELD = 22, NAME_FIELD = 2 };
	const struct pu_header *header = jit->catalog->header;
	const char *field;
	char text[1024];

	if (pu_catalog_is_unfinished(jit->catalog))
		return true;
	pu_read_system_file(text, sizeof(text), "/proc/%d/stat", jit->pid);
	field = strrchr(text, ')');
	for (int i = NAME_FIELD; field && i < START_TIME_FIELD; i++)
		field = strchr(field + 1, ' ');
	return field &&
	       pu_boot_time() + strtoll(field, nullptr, 10) * (PU_SECOND / sysconf(_SC_CLK_TCK)) <=
		       header->finished_at;
}

static struct process look_up_process(const struct pu_jit *jit)
{
	const struct pu_header *header = jit->catalog->header;
	struct process process = { .own_pid = jit->pid, .user = header ? header->owner : 0 };
	char text[8192];
	char *field;

	if (!jit->catalog->is_this_machine || jit->catalog->context->options.symfs ||
	    !pu_read_system_file(text, sizeof(text), "/proc/%d/status", jit->pid) ||
	    !started_in_time(jit))
		return process;
	pu_process_root(jit->pid, process.root);
	if ((field = strstr(text, "\nUid:")) && pu_catalog_is_unfinished(jit->catalog)) {
		strtoul(field + strlen("\nUid:"), &field, 10); /* The real user precedes. */
		process.user = strtoul(field, nullptr, 10);
	}
	if ((field = strstr(text, "\nNSpid:")))
		for (field += strlen("\nNSpid:"); *field == '\t';)
			process.own_pid = strtol(field + 1, &field, 10);
	return process;
}

/* Whether a user whom we do not trust owns the file, or the link that leads to it. */
static bool find_stranger(const struct process *process, const struct pu_file *found,
			  uid_t *stranger)
{
	struct stat link;
	uid_t owners[] = { found->status.st_uid, lstat(found->path, &link) == 0 ? link.st_uid : 0 };

	for (size_t i = 0; i < PU_COUNT(owners); i++) {
		*stranger = owners[i];
		if (*stranger && *stranger != geteuid() && *stranger != process->user)
			return true;
	}
	return false;
}

/* Anyone can make a file in /tmp, and so put names of their choice in another user's profile. */
static bool is_trusted(const struct pu_jit *jit, const struct process *process,
		       const struct pu_file *found, const char *root)
{
	struct pu_context *context = jit->catalog->context;
	uid_t stranger;

	if (context->options.flags & PU_ANY_OWNER || !find_stranger(process, found, &stranger) ||
	    !pu_file_is_in_shared_folder(found, root ? strlen(root) : 0))
		return true;
	pu_log(context, PU_LOG_WARNING,
	       "%s is not used, as it is in a shared folder and belongs to another user (%u); "
	       "--force accepts it",
	       found->path, stranger);
	return false;
}

/* Tells the folder of the process or of the user that the file is under, or NULL. */
static bool find_file(const struct pu_options *options, const struct process *process,
		      const char *path, const char *own_path, struct pu_file *found,
		      const char **root)
{
	*root = process->root;
	if (**root && pu_file_open(found, *root, "%s", own_path))
		return true;
	*root = options->symfs;
	if (pu_file_open(found, *root, "%s", path))
		return true;
	for (const char *const *folder = options->binary_dirs; (*root = *folder); folder++)
		if (pu_file_open(found, nullptr, "%s/%s", *folder, pu_path_name(path)))
			return true;
	return false;
}

/* `own_path` is what the process calls the file. */
static void open_file(struct pu_jit *jit, struct pu_jit_file *file, const struct process *process,
		      const char *path, const char *own_path)
{
	struct pu_file found;
	const char *root;

	if (!find_file(&jit->catalog->context->options, process, path, own_path, &found, &root))
		return;
	file->fd = found.fd;
	file->device = found.status.st_dev;
	file->inode = found.status.st_ino;
	if (!is_trusted(jit, process, &found, root))
		finish(file);
	else if (!(file->path = strdup(found.path)))
		pu_out_of_memory(jit->catalog->context);
}

static bool is_sought(const struct pu_jit_file *file)
{
	return file->fd < 0 && !file->is_finished;
}

void pu_jit_open_files(struct pu_jit *jit)
{
	bool seeks_dump = jit->dump_path && is_sought(&jit->dump);
	char path[32], own_path[32];
	struct process process;

	if (!seeks_dump && !is_sought(&jit->map))
		return;
	process = look_up_process(jit);
	if (seeks_dump)
		open_file(jit, &jit->dump, &process, jit->dump_path, jit->dump_path);
	snprintf(path, sizeof(path), PU_PERF_MAP_FORMAT, jit->pid);
	snprintf(own_path, sizeof(own_path), PU_PERF_MAP_FORMAT, process.own_pid);
	if (jit->pid > 0 && is_sought(&jit->map))
		open_file(jit, &jit->map, &process, path, own_path);
}

static enum pu_status parse(struct pu_jit *jit, struct pu_jit_file *file, void *block, size_t size,
			    bool is_at_end, size_t *used)
{
	static const struct pu_time_conversion none;
	const struct pu_header *header = jit->catalog->header;

	if (file == &jit->map)
		return pu_perf_map_parse(&file->functions, block, size, is_at_end && jit->is_final,
					 used);
	return pu_jitdump_parse(&jit->parser, &file->functions,
				header ? &header->time_conversion : &none, block, size, used);
}

/* The file is copied and not mapped, as its runtime may truncate it. */
static enum pu_status read_block(struct pu_jit *jit, struct pu_jit_file *file, size_t size,
				 bool is_at_end, size_t *used)
{
	enum pu_status status;
	void *block;

	if (!pu_array_reserve(&file->blocks, 1) || !(block = malloc(size + 1)))
		return PU_ERR_NOMEM;
	size = pu_read_at(file->fd, block, size, file->offset);
	status = parse(jit, file, block, size, is_at_end, used);
	if (*used)
		file->blocks.items[file->blocks.count++] = block;
	else
		free(block);
	file->offset += *used;
	return status;
}

static enum pu_status read_news(struct pu_jit *jit, struct pu_jit_file *file)
{
	enum pu_status status = PU_OK;
	size_t block_size = BLOCK_SIZE;
	struct stat now;

	if (fstat(file->fd, &now) != 0)
		return PU_OK;
	while (status == PU_OK && file->offset < (uint64_t)now.st_size) {
		uint64_t left = now.st_size - file->offset;
		size_t used = 0;

		if (file->offset > MAX_FILE_SIZE || block_size > MAX_BLOCK_SIZE)
			return PU_ERR_UNSUPPORTED;
		status = read_block(jit, file, PU_MIN(left, block_size), left <= block_size, &used);
		if (left <= block_size)
			break;
		block_size = used ? BLOCK_SIZE : block_size * 4;
	}
	return status;
}

static bool may_read_again(struct pu_jit *jit, struct pu_jit_file *file)
{
	if (file->fd < 0) /* It may yet be announced. */
		return true;
	if (jit->is_final)
		return false;
	/* Only a catalog that holds files learns when to close it. */
	file->is_kept = file->is_kept || jit->catalog->holds_files ||
			pu_catalog_may_keep_descriptor(jit->catalog);
	return file->is_kept;
}

static void read_file(struct pu_jit *jit, struct pu_jit_file *file)
{
	struct pu_context *context = jit->catalog->context;
	enum pu_status status = file->fd >= 0 ? read_news(jit, file) : PU_OK;

	if (status == PU_ERR_NOMEM)
		pu_out_of_memory(context);
	else if (status != PU_OK && file->path)
		pu_log(context, PU_LOG_WARNING,
		       "%s is used only up to byte %" PRIu64 ", where it %s", file->path,
		       file->offset,
		       status == PU_ERR_MALFORMED ? "is damaged" : "passes a limit on size");
	if (status != PU_OK || !may_read_again(jit, file))
		finish(file);
}

void pu_jit_read(struct pu_jit *jit)
{
	read_file(jit, &jit->map);
	read_file(jit, &jit->dump);
}

void pu_jit_close_files(struct pu_jit *jit)
{
	pthread_mutex_lock(&jit->lock);
	finish(&jit->map);
	finish(&jit->dump);
	pthread_mutex_unlock(&jit->lock);
}
