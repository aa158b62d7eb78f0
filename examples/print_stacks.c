/* Prints the stack of each sample in a recording: print_stacks [FILE] */
#include <perfunwind.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	const char *path = argc > 1 ? argv[1] : "perf.data";
	struct pu_session *session = NULL;
	const struct pu_sample *sample;
	struct pu_error error;
	enum pu_status status = pu_session_open(path, NULL, &session, &error);

	while (status == PU_OK && (status = pu_session_next(session, &sample, &error)) == PU_OK) {
		printf("%s %d: %s\n", sample->comm, sample->tid, pu_stop_name(sample->stop));
		for (uint32_t i = 0; i < sample->frame_count; i++) {
			const char *symbol = sample->frames[i].location->name->symbol;

			printf("\t%s\n", symbol ? symbol : "[unknown]");
		}
	}
	if (status != PU_END)
		fprintf(stderr, "%s\n", error.message);
	pu_session_close(session);
	return status != PU_END;
}
