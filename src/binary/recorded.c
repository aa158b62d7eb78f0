/*
 * Finding the file that a recording mapped, and no other. A build id settles it, and so does the
 * recorder's stamp for its own copy. Otherwise the file at the recorded path is refused on any
 * evidence that it is another, and a copy that the user points to is trusted.
 */
#include "arch/arch.h"
#include "binary/search.h"
#include "binary/stamp.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

enum { MIN_PAGE_SIZE = 4 << 10, MAX_PAGE_SIZE = 64 << 10 };

struct file_search {
	struct pu_search search;
	struct pu_listing listing; /* Empty if the mapping has its own build id. */
	bool is_deleted;
	bool is_id_misleading;
	char path[PATH_MAX];
};

bool pu_strip_deleted(const char *recorded, char path[PATH_MAX])
{
	static const char mark[] = " (deleted)";
	size_t length = strlen(recorded);
	bool is_deleted =
		length > strlen(mark) && strcmp(recorded + length - strlen(mark), mark) == 0;

	snprintf(path, PATH_MAX, "%.*s", (int)(length - (is_deleted ? strlen(mark) : 0)), recorded);
	return is_deleted;
}

void pu_version_suffix(const struct pu_identity *identity, char suffix[PU_VERSION_SUFFIX_SIZE])
{
	snprintf(suffix, PU_VERSION_SUFFIX_SIZE, "@%x.%x-%" PRIx64 ".%" PRIx64,
		 identity->device_major, identity->device_minor, identity->inode,
		 identity->generation);
}

bool pu_is_same_inode(const struct pu_identity *identity, const struct pu_file *file)
{
	long room = 0; /* The request is declared with a long, but file systems store an int. */
	uint32_t generation;

	if (!identity->inode || identity->inode != file->status.st_ino)
		return false;
	/* `perf inject --jit` makes up the generation 1. */
	if ((uint32_t)identity->generation <= 1 || ioctl(file->fd, FS_IOC_GETVERSION, &room) != 0)
		return true;
	memcpy(&generation, &room, sizeof(generation));
	return !generation || generation == (uint32_t)identity->generation;
}

bool pu_is_other_inode(const struct pu_identity *identity, const struct pu_file *file)
{
	/* Overlays, btrfs and reboots all change device numbers, so another one proves nothing. */
	return identity->inode && identity->device_major == major(file->status.st_dev) &&
	       identity->device_minor == minor(file->status.st_dev) &&
	       !pu_is_same_inode(identity, file);
}

bool pu_runs_on_recorded_machine(const struct pu_catalog *catalog, const struct pu_elf *elf)
{
	const char *name = catalog->context->options.arch;
	const struct pu_arch *arch;

	if (!catalog->header)
		return true;
	if (!name)
		name = catalog->header->public.arch;
	arch = name ? pu_arch_by_name(name) : nullptr;
	/* `linux32 perf record` names the narrow architecture, whatever its tasks are. */
	return !arch || elf->machine == arch->elf_machine ||
	       (arch->narrow && elf->machine == arch->narrow->elf_machine) ||
	       (arch->wide && elf->machine == arch->wide->elf_machine);
}

static bool is_plausible(struct pu_search *search, struct pu_elf *elf)
{
	return search->id.size || pu_runs_on_recorded_machine(search->entry->catalog, elf);
}

/* A loader maps the pages of one segment, or first reserves the span of them all. */
static bool fits_mapping(const struct pu_entry *entry, const struct pu_elf *elf, uint64_t page_size)
{
	uint64_t mask = page_size - 1;
	uint64_t span_start = UINT64_MAX;
	uint64_t span_end = 0;

	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct pu_segment *segment = &elf->segments[i];
		uint64_t end = (segment->file_offset + segment->file_size + mask) & ~mask;

		if (segment->type != PT_LOAD)
			continue;
		if ((segment->file_offset & ~mask) == entry->mapped_offset &&
		    end - entry->mapped_offset == entry->mapped_length)
			return true;
		span_start = PU_MIN(span_start, segment->vaddr & ~mask);
		span_end = (segment->vaddr + segment->memory_size + mask) & ~mask;
	}
	return !entry->mapped_offset && span_end - span_start == entry->mapped_length;
}

static const char *evidence_in_contents(const struct pu_entry *entry, const struct pu_elf *elf,
					bool is_same_inode)
{
	if (!pu_runs_on_recorded_machine(entry->catalog, elf))
		return "it is for another architecture";
	if (is_same_inode || !entry->catalog->is_other_machine)
		return nullptr;
	for (uint64_t page_size = MIN_PAGE_SIZE; page_size <= MAX_PAGE_SIZE; page_size *= 4)
		if (fits_mapping(entry, elf, page_size))
			return nullptr;
	return "its segments differ from those on the recorded machine";
}

static bool was_modified_since(const struct pu_catalog *catalog, const struct pu_file *file)
{
	/* An mtime can be set to the future, and a ctime changes with a mere chmod or link. */
	int64_t modified_at =
		PU_MIN(pu_nanoseconds(file->status.st_mtim), pu_nanoseconds(file->status.st_ctim));
	int64_t finished_at;

	if (pu_catalog_is_unfinished(catalog))
		return false;
	finished_at = catalog->header->finished_at;
	/* scp and tar round the recording's time down to seconds, and zip to every other one. */
	return modified_at - (finished_at % PU_SECOND ? 0 : 2 * PU_SECOND) > finished_at;
}

static bool has_other_stamp(const struct pu_identity *identity, const struct pu_file *file)
{
	return pu_is_stamped(identity->generation) && identity->inode == file->status.st_ino &&
	       identity->generation != pu_stamp_generation(identity->generation, &file->status);
}

static const char *evidence_in_inode(const struct file_search *wanted, const struct pu_file *file)
{
	const struct pu_entry *entry = wanted->search.entry;
	const struct pu_catalog *catalog = entry->catalog;

	if (wanted->is_deleted)
		return "that was deleted, and this has taken its place";
	if (was_modified_since(catalog, file))
		return "it was modified after the recording";
	if (!catalog->is_other_machine && pu_is_other_inode(&entry->identity, file))
		return "it has been replaced since it was mapped";
	if (has_other_stamp(&entry->identity, file))
		return "it has been modified since it was mapped";
	if ((wanted->listing.is_disputed || catalog->is_live) && entry->identity.inode &&
	    !pu_is_same_inode(&entry->identity, file))
		return "the process had another file at this path";
	return nullptr;
}

static bool was_made_while_recording(const struct pu_catalog *catalog, const struct pu_file *file)
{
	struct statx times;
	int64_t made_at;

	if (pu_catalog_is_unfinished(catalog) || !catalog->header->started_at ||
	    statx(file->fd, "", AT_EMPTY_PATH, STATX_BTIME, &times) != 0 ||
	    !(times.stx_mask & STATX_BTIME))
		return false;
	made_at = pu_nanoseconds(
		(struct timespec){ times.stx_btime.tv_sec, times.stx_btime.tv_nsec });
	return made_at > catalog->header->started_at && made_at <= catalog->header->finished_at;
}

/*
 * perf reads the ids for its table as it ends, by path. So if a file was replaced while it ran, it
 * lists the id of the replacement: twice, if that was sampled too.
 */
static bool was_replaced_while_recording(const struct file_search *wanted,
					 const struct pu_file *file)
{
	const struct pu_entry *entry = wanted->search.entry;

	return wanted->listing.id.size && entry->catalog->is_this_machine &&
	       pu_is_other_inode(&entry->identity, file) &&
	       (wanted->listing.is_repeated || was_made_while_recording(entry->catalog, file));
}

static const char *remedy(const struct pu_entry *entry)
{
	if (entry->catalog->is_live)
		return "; its process's own was out of reach";
	return entry->catalog->header ?
		       "; give a copy of the recorded file with --binary-dir or --symfs" :
		       "";
}

static bool refuse(struct pu_entry *entry, const struct pu_elf *elf, const char *evidence)
{
	pu_entry_fail(entry, PU_BINARY_CHANGED, "%s is not the recorded file: %s%s", elf->path,
		      evidence, remedy(entry));
	return false;
}

static bool check_build_id(struct file_search *wanted, const struct pu_elf *elf, bool was_replaced)
{
	char ours[PU_BUILD_ID_HEX_SIZE], theirs[PU_BUILD_ID_HEX_SIZE];
	char evidence[4 * PU_BUILD_ID_HEX_SIZE];

	if (pu_build_id_equal(&elf->build_id, &wanted->search.id)) {
		wanted->is_id_misleading = was_replaced;
		return !was_replaced ||
		       refuse(wanted->search.entry, elf, "it was replaced during the recording");
	}
	pu_build_id_hex(&elf->build_id, ours);
	pu_build_id_hex(&wanted->search.id, theirs);
	snprintf(evidence, sizeof(evidence), "its build id is %s, not %s", *ours ? ours : "absent",
		 theirs);
	return refuse(wanted->search.entry, elf, evidence);
}

static void report_missing(struct file_search *wanted, const char *path, int os_errno)
{
	struct pu_entry *entry = wanted->search.entry;
	char hex[PU_BUILD_ID_HEX_SIZE];

	pu_build_id_hex(&wanted->search.id, hex);
	entry->binary.os_errno = os_errno == ENODEV ? 0 : os_errno;
	pu_entry_fail(entry, PU_BINARY_MISSING, "%s%s%s%s: %s%s", path, *hex ? " (build id " : "",
		      hex, *hex ? ")" : "", pu_file_error(os_errno), remedy(entry));
}

static bool try_recorded_path(struct file_search *wanted)
{
	struct pu_entry *entry = wanted->search.entry;
	struct pu_catalog *catalog = entry->catalog;
	const char *symfs = catalog->context->options.symfs;
	bool is_same_inode, was_replaced, is_right;
	const char *evidence = nullptr;
	struct pu_file file;
	struct pu_elf *elf;

	if (!pu_file_open(&file, symfs, "%s", wanted->path)) {
		report_missing(wanted, file.path, errno);
		return false;
	}
	if (!wanted->search.id.size && !symfs)
		evidence = evidence_in_inode(wanted, &file);
	is_same_inode = entry->identity.inode == file.status.st_ino;
	was_replaced = !symfs && was_replaced_while_recording(wanted, &file);
	elf = pu_open_elf(catalog, &file);
	if (!elf || !pu_elf_has_code(elf)) {
		pu_entry_fail(entry, PU_BINARY_DAMAGED, "%s %s", file.path,
			      elf ? "is a debug file, with no code" : "is not a sound ELF file");
		is_right = false;
	} else if (wanted->search.id.size) {
		is_right = check_build_id(wanted, elf, was_replaced);
	} else {
		if (!evidence)
			evidence = evidence_in_contents(entry, elf, is_same_inode || symfs);
		is_right = !evidence || refuse(entry, elf, evidence);
	}
	if (!is_right)
		pu_elf_close(elf);
	return is_right && pu_try_elf(&wanted->search, elf);
}

static bool try_copy_by_name(struct file_search *wanted)
{
	return pu_try_name(&wanted->search, wanted->path);
}

static bool try_by_build_id(struct file_search *wanted)
{
	struct pu_search *search = &wanted->search;

	if (try_recorded_path(wanted))
		return true;
	if (wanted->is_id_misleading)
		return false;
	return pu_try_caches(search, "elf") || try_copy_by_name(wanted) || pu_try_folders(search) ||
	       pu_try_debuginfod(search);
}

void pu_report_trusted(const struct pu_entry *entry, const struct pu_elf *elf)
{
	char message[2 * PATH_MAX];

	snprintf(message, sizeof(message),
		 "trusting %s to be %s, as the recording has no build id to check it by", elf->path,
		 entry->path);
	pu_catalog_report(entry->catalog, PU_BINARY_FOUND, message);
}

static bool try_archived_version(struct file_search *wanted, const char *symfs)
{
	char suffix[PU_VERSION_SUFFIX_SIZE];
	struct pu_file file;

	pu_version_suffix(&wanted->search.entry->identity, suffix);
	return pu_file_open(&file, symfs, "%s%s", wanted->path, suffix) &&
	       pu_try_file(&wanted->search, &file);
}

static bool try_stamped_copy(struct file_search *wanted)
{
	const struct pu_entry *entry = wanted->search.entry;
	struct pu_file file;

	if (!pu_is_stamped(entry->identity.generation))
		return false;
	for (const char *const *cache = entry->catalog->caches; *cache; cache++) {
		const char *root, *folder = pu_cache_folder(entry->catalog, *cache, &root);

		if (pu_file_open(&file, root, PU_STAMPED_COPY_FORMAT, folder, wanted->path,
				 entry->identity.inode, entry->identity.generation) &&
		    pu_try_file(&wanted->search, &file))
			return true;
	}
	return false;
}

/* Returns whether what it found is a copy that the user pointed to. */
static bool try_without_build_id(struct file_search *wanted)
{
	const struct pu_catalog *catalog = wanted->search.entry->catalog;
	const char *symfs = catalog->context->options.symfs;

	if (try_stamped_copy(wanted))
		return false;
	if (symfs)
		return try_archived_version(wanted, symfs) || try_recorded_path(wanted) ||
		       try_copy_by_name(wanted);
	if (catalog->is_this_machine)
		return !try_recorded_path(wanted) && try_copy_by_name(wanted);
	/* The user's copy is likelier than a file of another machine that shares the path. */
	if (try_copy_by_name(wanted))
		return true;
	try_recorded_path(wanted);
	return false;
}

struct pu_elf *pu_search_binary(struct pu_entry *entry)
{
	struct file_search wanted = { .search = { .entry = entry, .accepts = is_plausible } };
	bool is_trusted = false;

	wanted.is_deleted = pu_strip_deleted(entry->path, wanted.path);
	if (!entry->build_id.size) {
		wanted.listing = pu_catalog_listing(entry->catalog, entry->path);
		if (!wanted.listing.is_disputed)
			entry->build_id = wanted.listing.id;
	}
	wanted.search.id = entry->build_id;
	if (entry->build_id.size)
		entry->is_found_by_id = try_by_build_id(&wanted);
	else
		is_trusted = try_without_build_id(&wanted);
	if (wanted.is_id_misleading) {
		entry->build_id = wanted.search.id = (struct pu_build_id){};
		is_trusted = try_copy_by_name(&wanted);
	}
	if (is_trusted && entry->catalog->header)
		pu_report_trusted(entry, wanted.search.found);
	return wanted.search.found;
}
