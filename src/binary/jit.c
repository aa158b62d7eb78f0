#include "binary/jit.h"

#include "binary/jit_files.h"
#include "binary/search.h"

#include <string.h>
#include <time.h>

#define SECOND 1000000000ULL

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
		jit->looked_at = 0;
		if (jit->catalog->is_live)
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
	if (!is_convertible || !jit->announced_at)
		return UINT64_MAX;
	/* V8 and CPython put the time of day in the header, so there the first record must do. */
	started_at = dump->first_time - dump->header_time < 3600 * SECOND ? dump->header_time :
									    dump->first_time;
	return started_at + (time - PU_MIN(time, jit->announced_at));
}

static const struct pu_jit_code *look_up(const struct pu_jit *jit, uint64_t address, uint64_t time,
					 bool *is_timeless)
{
	const struct pu_jit_function *function =
		pu_jit_index_find(&jit->dump.functions, address, dump_time(jit, time), is_timeless);
	bool is_only;

	if (!function)
		function = pu_jit_index_find(&jit->map.functions, address, 0, &is_only);
	*is_timeless &= !pu_jit_may_grow(jit);
	return function ? &function->code : NULL;
}

/* Growing files are looked at once per tick of the kernel's clock, and others only once. */
static bool catch_up(struct pu_jit *jit)
{
	struct timespec now = { .tv_sec = 1 };

	if (pu_jit_may_grow(jit))
		clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	if (jit->looked_at == pu_nanoseconds(now))
		return false;
	jit->looked_at = pu_nanoseconds(now);
	pu_jit_open_files(jit);
	pu_jit_read(jit);
	return true;
}

const struct pu_jit_code *pu_jit_find(struct pu_binary *binary, uint64_t address, uint64_t time,
				      bool *is_timeless)
{
	struct pu_jit *jit = pu_entry_of(binary)->jit;
	const struct pu_jit_code *code;
	bool is_fresh;

	pthread_mutex_lock(&jit->lock);
	is_fresh = catch_up(jit);
	code = look_up(jit, address, time, is_timeless);
	if (!code && !is_fresh) {
		pu_jit_read(jit);
		code = look_up(jit, address, time, is_timeless);
	}
	pthread_mutex_unlock(&jit->lock);
	return code;
}
