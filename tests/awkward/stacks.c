/* Prints a line for each sample: its thread, its stop, and its user frames, outermost first. */
#include "perfunwind.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void print_sample(const struct pu_sample *sample)
{
	printf("%s\t%s", sample->comm, pu_stop_name(sample->stop));
	for (size_t i = sample->frame_count; i-- > sample->kernel_frame_count;) {
		const struct pu_location *location = sample->frames[i].location;

		printf("\t%s|%s|%" PRIx64 "|%s", pu_method_name(sample->frames[i].method),
		       location->module->path, location->elf_vaddr,
		       location->name->symbol ? location->name->symbol : "?");
	}
	putchar('\n');
}

int main(int argc, char **argv)
{
	struct pu_options options = { .size = sizeof(options), .detail = PU_DETAIL_SYMBOLS };
	const struct pu_sample *sample;
	struct pu_session *session;
	struct pu_error error;
	enum pu_status status;

	if (argc == 3 && strcmp(argv[2], "--full-cfi-only") == 0)
		options.flags = PU_FULL_CFI_ONLY;
	else if (argc != 2)
		errx(2, "usage: stacks FILE [--full-cfi-only]");
	if (pu_session_open(argv[1], &options, &session, &error) != PU_OK)
		errx(1, "%s", error.message);
	while ((status = pu_session_next(session, &sample, &error)) == PU_OK)
		print_sample(sample);
	if (status != PU_END)
		errx(1, "%s", error.message);
	pu_session_close(session);
	return 0;
}
