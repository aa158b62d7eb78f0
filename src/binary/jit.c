#include "binary/jit.h"

#include "binary/jit_files.h"
#include "binary/search.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <time.h>

static constexpr int64_t MAX_SEARCH_INTERVAL = PU_SECOND / 4;

bool pu_mmap_is_jitdump(const struct pu_mmap *mmap)
{
	const char *name = pu_path_name(mmap->path);
	const char *extension;

	if (strncmp(name, "jit-", strlen("jit-")) != 0)
		return false;
	extension = strrchr(name, '.');
	return extension &&
	       (strcmp(extension, ".dump") == 0 || strcmp(extension, ".dump (deleted)") == 0);
}

bool pu_jit_attach_dump(struct pu_binary *binary, const struct pu_mmap *mmap, uint64_t time)
{
	struct pu_jit *jit = pu_entry_of(binary)->jit;
	char path[PATH_MAX];
	bool is_attached;

	pu_strip_deleted(mmap->path, path);
	pthread_mutex_lock(&jit->lock);
	if (!jit->dump_path) {
		jit->dump_path = strdup(path);
		jit->announced_at = time;
		jit->last_look_at = jit->next_search_at = 0;
		if (jit->catalog->holds_files)
			pu_jit_open_files(jit);
	}
	is_attached = jit->dump_path;
	pthread_mutex_unlock(&jit->lock);
	return is_attached;
}

/*
 * A time of the recording on the jitdump's clock. Without `perf record -k 1` the two clocks differ,
 * but they tick alike, and a runtime starts its file within moments of announcing it.
 */
static uint64_t dump_time(const struct pu_jit *jit, uint64_t time)
{
	const struct pu_header *header = jit->catalog->header;
	const struct pu_jitdump *dump = &jit->parser;
	bool is_convertible, is_same_clock;
	uint64_t started_at;

	if (!header || !time)
		return UINT64_MAX;
	is_convertible = !dump->has_counter_times || header->time_conversion.multiplier;
	is_same_clock = header->clock_id == (dump->has_counter_times ? -1 : CLOCK_MONOTONIC);
	if (is_convertible && is_same_clock)
		return time;
	if (!is_convertible)
		return UINT64_MAX;
	/* For a process that was already running, all we know is that both count from the boot. */
	if (!jit->announced_at)
		return time < dump->first_time ? UINT64_MAX : time;
	/* V8 and CPython put the time of day in the header, so there the first record must do. */
	started_at = dump->first_time - dump->header_time < 3600 * PU_SECOND ? dump->header_time :
									       dump->first_time;
	return started_at + (time - PU_MIN(time, jit->announced_at));
}

static struct pu_jit_function *look_up(const struct pu_jit *jit, uint64_t address, uint64_t time,
				       bool *is_timeless)
{
	struct pu_jit_function *function =
		pu_jit_index_find(&jit->dump.functions, address, dump_time(jit, time), is_timeless);
	bool is_only;

	if (!function)
		function = pu_jit_index_find(&jit->map.functions, address, 0, &is_only);
	if (!function)
		function = pu_jit_index_find(&jit->twins, address, 0, &is_only);
	*is_timeless &= jit->is_final;
	return function;
}

static bool is_running(const struct pu_jit *jit)
{
	return pu_catalog_is_unfinished(jit->catalog) && jit->catalog->is_this_machine &&
	       jit->pid > 0 && (kill(jit->pid, 0) == 0 || errno == EPERM);
}

/*
 * The files of a running process are read once per tick of the kernel's clock, and those that it
 * lacks are searched for ever less often. Returns whether there can be no news just now.
 */
static bool catch_up(struct pu_jit *jit)
{
	struct timespec clock;
	int64_t now;

	if (jit->is_final && jit->last_look_at)
		return true;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &clock);
	now = pu_nanoseconds(clock);
	if (now == jit->last_look_at)
		return false;
	jit->last_look_at = now;
	if (!jit->first_look_at)
		jit->first_look_at = now;
	jit->is_final = jit->is_final || !is_running(jit);
	if (jit->is_final || now >= jit->next_search_at) {
		jit->next_search_at = now + PU_MIN(now - jit->first_look_at, MAX_SEARCH_INTERVAL);
		pu_jit_open_files(jit);
	}
	pu_jit_read(jit);
	return true;
}

void pu_jit_expect_news(struct pu_binary *binary)
{
	struct pu_jit *jit = pu_entry_of(binary)->jit;

	pthread_mutex_lock(&jit->lock);
	jit->last_look_at = jit->next_search_at = 0;
	pthread_mutex_unlock(&jit->lock);
}

const struct pu_jit_code *pu_jit_find(struct pu_binary *binary, uint64_t address, uint64_t time,
				      bool *is_timeless)
{
	struct pu_jit *jit = pu_entry_of(binary)->jit;
	struct pu_jit_function *function;
	bool is_fresh;

	pthread_mutex_lock(&jit->lock);
	is_fresh = catch_up(jit);
	function = look_up(jit, address, time, is_timeless);
	if (!function && !is_fresh) {
		pu_jit_read(jit);
		function = look_up(jit, address, time, is_timeless);
	}
	if (jit->catalog->is_live) {
		if (function)
			pu_jit_copy_code(jit, function);
		else
			function = pu_jit_find_twin(jit, address);
	}
	pthread_mutex_unlock(&jit->lock);
	return function ? &function->code : nullptr;
}
