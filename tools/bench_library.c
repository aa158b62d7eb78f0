/*
 * Times levels 1 and 3 of the library on a recording, for tools/bench. It prints the milliseconds
 * of a session at each detail, then the nanoseconds of a symbolizer's lookup, when new and when
 * known.
 */
#include <err.h>
#include <perfunwind.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MAX_LOCATIONS = 1 << 22 };

static double now()
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1e9 + time.tv_nsec;
}

/* Goes through all samples, and lists the locations of their frames by id. */
static struct pu_session *read_all(const char *path, enum pu_detail detail,
				   const struct pu_location **locations)
{
	const struct pu_options options = { .size = sizeof(options), .detail = detail };
	const struct pu_sample *sample;
	struct pu_session *session;
	struct pu_error error;
	enum pu_status status = pu_session_open(path, &options, &session, &error);

	while (status == PU_OK && (status = pu_session_next(session, &sample, &error)) == PU_OK)
		for (size_t i = 0; locations && i < sample->frame_count; i++)
			locations[sample->frames[i].location->id % MAX_LOCATIONS] =
				sample->frames[i].location;
	if (status != PU_END)
		errx(EXIT_FAILURE, "%s", error.message);
	return session;
}

static double time_session(const char *path, enum pu_detail detail)
{
	double start = now();

	pu_session_close(read_all(path, detail, nullptr));
	return (now() - start) / 1e6;
}

static double time_lookups(struct pu_symbolizer *symbolizer, const struct pu_location **locations,
			   size_t count)
{
	const struct pu_name *name;
	double start = now();

	for (size_t i = 0; i < count; i++)
		pu_symbolizer_lookup(symbolizer, locations[i]->module->path,
				     locations[i]->elf_vaddr, &name, nullptr);
	return (now() - start) / count;
}

int main(int argc, char **argv)
{
	static const enum pu_detail details[] = { PU_DETAIL_ADDRESSES, PU_DETAIL_SYMBOLS,
						  PU_DETAIL_INLINES, PU_DETAIL_LINES };
	static const struct pu_location *locations[MAX_LOCATIONS];
	struct pu_symbolizer *symbolizer;
	struct pu_session *session;
	size_t count = 0;

	if (argc != 2)
		errx(2, "usage: bench_library FILE");
	session = read_all(argv[1], PU_DETAIL_ADDRESSES, locations);
	for (size_t i = 0; i < MAX_LOCATIONS; i++)
		if (locations[i] && locations[i]->module->kind == PU_MODULE_FILE)
			locations[count++] = locations[i];
	for (size_t i = 0; i < sizeof(details) / sizeof(details[0]); i++)
		printf("%.1f ", time_session(argv[1], details[i]));
	if (!count || pu_symbolizer_new(nullptr, &symbolizer, nullptr) != PU_OK)
		errx(EXIT_FAILURE, "cannot time the symbolizer");
	printf("%.1f ", time_lookups(symbolizer, locations, count));
	printf("%.1f\n", time_lookups(symbolizer, locations, count));
	pu_symbolizer_free(symbolizer);
	pu_session_close(session);
	return EXIT_SUCCESS;
}
