#include "binary/live.h"

#include "binary/jit_files.h"
#include "binary/search.h"
#include "binary/vdso.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The ways to a mapped file, best first. */
enum route { THROUGH_ROOT, THROUGH_MAP_FILES, THROUGH_EXE, THROUGH_OWN_ROOT, ROUTE_COUNT };

void pu_process_root(int32_t pid, char root[PU_ROOT_SIZE])
{
	snprintf(root, PU_ROOT_SIZE, "/proc/%d/root", pid);
}

static bool open_route(struct pu_file *file, enum route route, const struct pu_mmap *mmap)
{
	char root[PU_ROOT_SIZE];

	switch (route) {
	case THROUGH_ROOT:
		pu_process_root(mmap->pid, root);
		return pu_file_open(file, root, "%s", mmap->path);
	case THROUGH_MAP_FILES: /* This needs CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE. */
		return pu_file_open(file, nullptr, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
				    mmap->pid, mmap->start, mmap->start + mmap->length);
	case THROUGH_EXE:
		return pu_file_open(file, nullptr, "/proc/%d/exe", mmap->pid);
	default:
		return pu_file_open(file, nullptr, "%s", mmap->path);
	}
}

/* The process may have moved on to other files, so only its own root is believed without proof. */
static bool could_be_mapped(const struct pu_entry *entry, const struct pu_file *file,
			    enum route route)
{
	const struct pu_identity *identity = &entry->identity;

	return identity->build_id.size || pu_is_same_inode(identity, file) ||
	       (route == THROUGH_ROOT && !pu_is_other_inode(identity, file));
}

static void count_open(struct pu_entry *entry, bool is_open)
{
	entry->catalog->open_files += is_open - entry->is_open;
	entry->is_open = is_open;
}

/* No frame is in a file that was never searched for, so nothing points to its entry. */
static void let_go(struct pu_entry *entry)
{
	if (entry->jit)
		pu_jit_close_files(entry->jit);
	if (entry->is_open)
		pu_image_hold(&entry->held->image, -1);
	count_open(entry, false);
	if (entry->jit ? !entry->jit->first_look_at :
			 entry->identity.kind == PU_MODULE_FILE && !entry->is_searched)
		pu_entry_free(entry);
}

static void make_idle(struct pu_entry *entry)
{
	struct pu_catalog *catalog = entry->catalog;
	struct pu_entry **slot = &catalog->idle[catalog->next_idle % PU_MAX_IDLE_FILES];
	struct pu_entry *oldest = *slot;

	if (entry->is_idle)
		return;
	catalog->next_idle++;
	*slot = entry;
	entry->is_idle = true;
	if (!oldest)
		return;
	oldest->is_idle = false;
	if (!oldest->mappings)
		let_go(oldest);
}

/* Later reads go by the recorded path, which outlasts the routes through /proc. */
static bool hold_first(struct pu_entry *entry, struct pu_file *file)
{
	const struct pu_build_id *id = &entry->identity.build_id;
	struct pu_elf *elf;

	snprintf(file->path, sizeof(file->path), "%s", entry->path);
	elf = pu_elf_open(entry->binary.context, file, true);
	if (!elf || (id->size && !pu_build_id_equal(id, &elf->build_id))) {
		pu_elf_close(elf);
		return false;
	}
	entry->held = elf;
	return true;
}

static bool hold_again(struct pu_entry *entry, struct pu_file *file)
{
	if (!pu_image_is_current(&entry->held->image, file->fd)) {
		pu_file_close(file);
		return false;
	}
	pu_image_hold(&entry->held->image, file->fd);
	return true;
}

static bool hold_file(struct pu_entry *entry, const struct pu_mmap *mmap)
{
	enum route first = entry->catalog->is_live ? THROUGH_ROOT : THROUGH_OWN_ROOT;
	bool is_overwritten = false;
	struct pu_file file;

	if (entry->is_open)
		return entry->identity.modified_at || pu_image_is_current(&entry->held->image, -1);
	/* Past our share of descriptors, a file is opened by its path each time that it is read. */
	if (entry->catalog->open_files >= entry->catalog->max_open_files)
		return true;
	if (entry->is_searched && !entry->held)
		return true;
	for (enum route route = first; route < ROUTE_COUNT; route++) {
		if (!open_route(&file, route, mmap))
			continue;
		if (!could_be_mapped(entry, &file, route)) {
			pu_file_close(&file);
		} else if (entry->held ? hold_again(entry, &file) : hold_first(entry, &file)) {
			count_open(entry, true);
			return true;
		} else {
			is_overwritten |= entry->held && route == first;
		}
	}
	return !is_overwritten;
}

bool pu_live_hold(struct pu_entry *entry, const struct pu_mmap *mmap)
{
	entry->pid = mmap->pid;
	if (entry->identity.kind == PU_MODULE_FILE)
		return hold_file(entry, mmap);
	if (!entry->held && !entry->is_searched && entry->identity.word_size != sizeof(void *) &&
	    strcmp(entry->path, PU_VDSO_NAME) == 0)
		entry->held = pu_vdso_of_process(entry->binary.context, mmap->pid, mmap->start,
						 mmap->length);
	return true;
}

struct pu_elf *pu_live_claim(struct pu_entry *entry)
{
	struct pu_elf *held;

	pthread_mutex_lock(&entry->catalog->lock);
	entry->is_searched = true;
	held = entry->held;
	pthread_mutex_unlock(&entry->catalog->lock);
	return held;
}

bool pu_live_root(struct pu_entry *entry, char root[PU_ROOT_SIZE])
{
	if (!entry->catalog->is_live)
		return false;
	pthread_mutex_lock(&entry->catalog->lock);
	pu_process_root(entry->pid, root);
	pthread_mutex_unlock(&entry->catalog->lock);
	return true;
}

void pu_binary_retain(struct pu_binary *binary)
{
	struct pu_entry *entry = pu_entry_of(binary);

	if (entry->catalog->holds_files)
		entry->mappings++;
}

/* The last count falls under the lock, or another thread could free the entry in between. */
void pu_binary_release(struct pu_binary *binary)
{
	struct pu_entry *entry = binary ? pu_entry_of(binary) : nullptr;
	struct pu_catalog *catalog = entry ? entry->catalog : nullptr;

	if (!entry || !catalog->holds_files)
		return;
	for (size_t count = entry->mappings; count > 1;)
		if (atomic_compare_exchange_weak(&entry->mappings, &count, count - 1))
			return;
	pthread_mutex_lock(&catalog->lock);
	if (!--entry->mappings)
		make_idle(entry);
	pthread_mutex_unlock(&catalog->lock);
}
