#include "binary/kernel.h"

#include "base/cursor.h"
#include "binary/search.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

/* The kernel's first symbols lie within this much text, after any per-CPU variables. */
enum { KALLSYMS_HEAD_SIZE = 64 << 10, KALLSYMS_BLOCK_SIZE = 4 << 10 };

static struct pu_build_id id_in_notes(const char *path)
{
	char bytes[4096];
	size_t size = pu_read_system_file(bytes, sizeof(bytes), "%s", path);
	struct pu_cursor notes = pu_cursor_over(bytes, size, false);

	while (notes.left) {
		uint64_t name_size = pu_cursor_u32(&notes);
		uint64_t value_size = pu_cursor_u32(&notes);
		uint32_t type = pu_cursor_u32(&notes);
		const uint8_t *name = pu_cursor_take(&notes, (name_size + 3) & ~3ULL);
		const uint8_t *value = pu_cursor_take(&notes, (value_size + 3) & ~3ULL);

		if (name && value && type == NT_GNU_BUILD_ID && name_size == sizeof("GNU") &&
		    memcmp(name, "GNU", name_size) == 0)
			return pu_build_id_from(value, value_size);
	}
	return (struct pu_build_id){};
}

static struct pu_build_id running_kernel_id()
{
	return id_in_notes("/sys/kernel/notes");
}

/* Takes "[name]" or a path such as "/lib/modules/6.1/kernel/name.ko.xz". */
static struct pu_build_id running_module_id(const char *module)
{
	const char *name = pu_path_name(module) + (*module == '[');
	char path[128];

	snprintf(path, sizeof(path), "/sys/module/%.*s/notes/.note.gnu.build-id",
		 (int)strcspn(name, ".]"), name);
	for (char *dash = path; (dash = strchr(dash, '-')) && strchr(dash, '/');)
		*dash = '_';
	return id_in_notes(path);
}

struct pu_build_id pu_kernel_build_id(const struct pu_entry *entry)
{
	if (entry->identity.build_id.size)
		return entry->identity.build_id;
	if (entry->catalog->is_live && !entry->binary.is_kernel_function)
		return entry->binary.reference_symbol ? running_kernel_id() :
							running_module_id(entry->path);
	return pu_catalog_listing(entry->catalog, entry->path).id;
}

static const struct pu_entry *kernel_of(struct pu_catalog *catalog)
{
	const struct pu_entry *kernel;

	pthread_mutex_lock(&catalog->lock);
	kernel = catalog->kernel;
	pthread_mutex_unlock(&catalog->lock);
	return kernel;
}

static struct pu_build_id recorded_kernel_id(struct pu_catalog *catalog)
{
	const struct pu_entry *kernel = kernel_of(catalog);

	return kernel ? pu_kernel_build_id(kernel) : pu_catalog_listing(catalog, PU_KERNEL_NAME).id;
}

int64_t pu_boot_time()
{
	struct timespec now, uptime;

	clock_gettime(CLOCK_REALTIME, &now);
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	return pu_nanoseconds(now) - pu_nanoseconds(uptime);
}

static bool ended_in_this_boot(const struct pu_catalog *catalog)
{
	return pu_catalog_is_unfinished(catalog) || catalog->header->finished_at > pu_boot_time();
}

/*
 * The address of one of the kernel's first symbols, or with NULL of its first function. It is 0 if
 * there is none or addresses are hidden. Little is read, as each line of /proc/kallsyms is slow.
 */
static uint64_t early_address(int fd, const char *symbol)
{
	char text[KALLSYMS_HEAD_SIZE + 1];
	char *line = text;
	size_t size = 0;
	size_t count;

	while (size < KALLSYMS_HEAD_SIZE &&
	       (count = pu_read_at(fd, text + size, KALLSYMS_BLOCK_SIZE, size))) {
		size += count;
		text[size] = '\0';
		for (char *end; (end = strchr(line, '\n')); line = end + 1) {
			char *rest;
			uint64_t address;

			*end = '\0';
			address = strtoull(line, &rest, 16);
			if (end - rest > 3 && (symbol ? strcmp(rest + 3, symbol) == 0 :
							rest[1] == 'T' || rest[1] == 't'))
				return address;
		}
		if (count < KALLSYMS_BLOCK_SIZE)
			break;
	}
	return 0;
}

static int unless_hidden(int fd)
{
	if (fd < 0 || early_address(fd, nullptr))
		return fd;
	close(fd);
	return -1;
}

int pu_open_running_kallsyms()
{
	return unless_hidden(open("/proc/kallsyms", O_RDONLY | O_CLOEXEC));
}

/* Each boot puts the kernel at a random address, so the same address means the same boot. */
static bool is_at_recorded_address(struct pu_catalog *catalog, int fd)
{
	const struct pu_entry *kernel = kernel_of(catalog);

	return kernel && kernel->binary.reference_address &&
	       early_address(fd, kernel->binary.reference_symbol) ==
		       kernel->binary.reference_address;
}

static bool has_first_file(struct pu_catalog *catalog)
{
	const struct pu_entry *first;
	struct pu_file file;
	bool is_same;

	pthread_mutex_lock(&catalog->lock);
	first = catalog->first_file;
	pthread_mutex_unlock(&catalog->lock);
	if (!first || !pu_file_open(&file, nullptr, "%s", first->path))
		return false;
	is_same = pu_is_same_inode(&first->identity, &file);
	pu_file_close(&file);
	return is_same;
}

/* A killed perf names neither its machine nor its kernel, but its inodes and addresses are ours. */
static bool looks_like_this_boot(struct pu_catalog *catalog)
{
	const struct pu_entry *kernel = kernel_of(catalog);
	bool is_same;
	int fd;

	if (!ended_in_this_boot(catalog) || !has_first_file(catalog))
		return false;
	if (!kernel || !kernel->binary.reference_address)
		return true;
	fd = pu_open_running_kallsyms();
	is_same = fd >= 0 && is_at_recorded_address(catalog, fd);
	if (fd >= 0)
		close(fd);
	return is_same;
}

bool pu_is_running_kernel(struct pu_catalog *catalog)
{
	struct pu_build_id recorded, running;
	const char *release;
	struct utsname host;

	if (!catalog->header || catalog->is_live)
		return true;
	recorded = recorded_kernel_id(catalog);
	running = running_kernel_id();
	if (recorded.size && running.size)
		return pu_build_id_equal(&recorded, &running);
	release = catalog->header->public.os_release;
	if (!release || !*release)
		return !catalog->is_other_machine && looks_like_this_boot(catalog);
	return !catalog->is_other_machine && uname(&host) == 0 &&
	       strcmp(release, host.release) == 0;
}

/* The copy that --kallsyms names, or else the one under --symfs. */
static int open_users_copy(struct pu_catalog *catalog)
{
	const struct pu_options *options = &catalog->context->options;
	struct pu_file file;

	if (!options->kallsyms)
		return options->symfs && pu_file_open(&file, options->symfs, "/proc/kallsyms") ?
			       unless_hidden(file.fd) :
			       -1;
	if (pu_file_open(&file, nullptr, "%s", options->kallsyms))
		return file.fd;
	if (strcmp(options->kallsyms, "/proc/kallsyms") == 0)
		return pu_open_running_kallsyms();
	pu_log(catalog->context, PU_LOG_WARNING, "%s: %s", file.path, pu_file_error(errno));
	return -1;
}

static int open_cached_copy(struct pu_catalog *catalog, bool is_running)
{
	struct pu_build_id id = recorded_kernel_id(catalog);
	struct pu_file file;

	if (!id.size && is_running)
		id = running_kernel_id();
	for (const char *const *cache = catalog->caches; *cache; cache++)
		if (pu_open_cached(&file, catalog, *cache, &id, "kallsyms") &&
		    unless_hidden(file.fd) >= 0)
			return file.fd;
	return -1;
}

static void report_no_kallsyms(struct pu_catalog *catalog, bool is_running)
{
	if (is_running)
		pu_log(catalog->context, PU_LOG_WARNING,
		       "kernel frames have no names, as /proc/kallsyms hides its addresses: run as "
		       "root, or see kernel.kptr_restrict and kernel.perf_event_paranoid");
	else
		pu_log(catalog->context, PU_LOG_WARNING,
		       "kernel frames have no names, as the recording is not of the running kernel: "
		       "give a copy of its /proc/kallsyms with --kallsyms");
}

static int find_kallsyms(struct pu_catalog *catalog, bool needs_modules)
{
	bool is_running = pu_is_running_kernel(catalog);
	int fd = -1;

	/* A cached copy is the quicker to read, but it may be older than a module. */
	if (needs_modules && is_running && !catalog->is_other_machine &&
	    ended_in_this_boot(catalog))
		fd = pu_open_running_kallsyms();
	if (fd < 0)
		fd = open_cached_copy(catalog, is_running);
	if (fd < 0 && is_running)
		fd = pu_open_running_kallsyms();
	if (fd < 0 && !atomic_exchange(&catalog->has_told_of_kallsyms, true))
		report_no_kallsyms(catalog, is_running);
	return fd;
}

static void note_reader(struct pu_catalog *catalog, struct pu_binary *binary)
{
	pthread_mutex_lock(&catalog->lock);
	if (!catalog->kallsyms_reader || !binary->reference_symbol)
		catalog->kallsyms_reader = binary;
	pthread_mutex_unlock(&catalog->lock);
}

int pu_binary_open_kallsyms(struct pu_binary *binary, bool *same_boot)
{
	struct pu_catalog *catalog = pu_entry_of(binary)->catalog;
	const char *named = catalog->context->options.kallsyms;
	int fd = open_users_copy(catalog);
	bool is_users = fd >= 0;

	if (!is_users && !named)
		fd = find_kallsyms(catalog, !binary->reference_symbol);
	note_reader(catalog, binary);
	*same_boot = fd >= 0 && is_at_recorded_address(catalog, fd);
	if (is_users && !*same_boot && !atomic_exchange(&catalog->has_told_of_kallsyms, true))
		pu_log(catalog->context, PU_LOG_NOTE,
		       "trusting %s to be of the recorded kernel, which its addresses do not prove",
		       named ? named : "the kallsyms under --symfs");
	return fd;
}
