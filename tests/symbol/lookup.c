/*
 * Usage: lookup DETAIL THREADS FILE [SYMFS] < ADDRESSES
 *
 * DETAIL is "symbols", "inlines", "lines", or "mangled" for lines without demangling.
 *
 * Names hexadecimal addresses through the public symbolizer. For each it prints a line
 * "FUNCTION\tFILE\tLINE" for each scope, and then "+OFFSET". The threads share one symbolizer and
 * start at different addresses, and it is a failure if they are not given the same names.
 */
#include "base/array.h"
#include "perfunwind.h"

#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { MAX_THREADS = 16 };

struct job {
	struct pu_symbolizer *symbolizer;
	const char *path;
	PU_ARRAY(uint64_t) addresses;
};

struct worker {
	const struct job *job;
	size_t first;
	const struct pu_name **names;
	pthread_t thread;
};

static void *name_all(void *data)
{
	struct worker *worker = data;
	const struct job *job = worker->job;
	struct pu_error error;

	for (size_t done = 0; done < job->addresses.count; done++) {
		size_t i = (worker->first + done) % job->addresses.count;

		if (pu_symbolizer_lookup(job->symbolizer, job->path, job->addresses.items[i],
					 &worker->names[i], &error) != PU_OK)
			errx(1, "status %d: %s", error.status, error.message);
	}
	return nullptr;
}

static void print_name(const struct pu_name *name)
{
	for (size_t i = 0; i < name->scope_count; i++) {
		const struct pu_scope *scope = &name->scopes[i];

		printf("%s\t%s\t%" PRIu32 "\n", scope->function ? scope->function : "",
		       scope->file ? scope->file : "", scope->line);
	}
	printf("+%" PRIu64 "\n", name->symbol_offset);
}

static void run_job(const struct job *job, size_t thread_count)
{
	struct worker workers[MAX_THREADS];
	size_t count = job->addresses.count;

	for (size_t i = 0; i < thread_count; i++) {
		workers[i] = (struct worker){ .job = job,
					      .first = i * count / thread_count,
					      .names = calloc(count + 1, sizeof(void *)) };
		if (!workers[i].names ||
		    pthread_create(&workers[i].thread, nullptr, name_all, &workers[i]))
			errx(1, "cannot start a thread");
	}
	for (size_t i = 0; i < thread_count; i++) {
		pthread_join(workers[i].thread, nullptr);
		if (memcmp(workers[i].names, workers[0].names, count * sizeof(void *)) != 0)
			errx(1, "threads disagree");
	}
	for (size_t i = 0; i < count; i++)
		print_name(workers[0].names[i]);
	for (size_t i = 0; i < thread_count; i++)
		free(workers[i].names);
}

static void log_message(void *data, enum pu_log_level, const char *message)
{
	fprintf(data, "%s\n", message);
}

int main(int argc, char **argv)
{
	struct pu_options options = { .size = sizeof(options),
				      .log = log_message,
				      .log_data = stderr };
	size_t thread_count = argc > 3 ? strtoul(argv[2], nullptr, 10) : 0;
	struct pu_error error;
	struct job job = {};
	char line[32];

	if (!thread_count || thread_count > MAX_THREADS)
		errx(2, "usage: lookup DETAIL THREADS FILE [SYMFS] < ADDRESSES");
	options.detail = !strcmp(argv[1], "symbols") ? PU_DETAIL_SYMBOLS :
			 !strcmp(argv[1], "inlines") ? PU_DETAIL_INLINES :
						       PU_DETAIL_LINES;
	options.flags = !strcmp(argv[1], "mangled") ? PU_NO_DEMANGLE : 0;
	options.symfs = argv[4];
	job.path = argv[3];
	while (fgets(line, sizeof(line), stdin))
		if (!pu_array_push(&job.addresses, strtoull(line, nullptr, 16)))
			errx(1, "out of memory");
	if (pu_symbolizer_new(&options, &job.symbolizer, &error) != PU_OK)
		errx(1, "%s", error.message);
	run_job(&job, thread_count);
	pu_symbolizer_free(job.symbolizer);
	pu_array_free(&job.addresses);
	return 0;
}
