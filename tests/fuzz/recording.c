/* The input is perf.data. It goes through a session and the writer, and must then read back. */
#include "fuzz.h"
#include "perfdata/file.h"
#include "perfdata/writer.h"
#include "pipeline/session.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* Inputs of odd size come through a pipe, if they fit in it. */
static int descriptor_for(const uint8_t *data, size_t size)
{
	int ends[2];

	if (size % 2 && size <= 64 << 10) {
		REQUIRE(!pipe(ends) && pu_write_all(ends[1], data, size));
		close(ends[1]);
		return ends[0];
	}
	ends[0] = memfd_create("input", 0);
	REQUIRE(pu_write_all(ends[0], data, size) && !lseek(ends[0], 0, SEEK_SET));
	return ends[0];
}

/* Returns whether the writer took everything. */
static bool convert(struct pu_session *session, int output, size_t choice)
{
	const struct pu_writer_options options = { .name = "output",
						   .is_pipe = choice & 2,
						   .keeps_stacks = choice & 4 };
	struct pu_writer *writer = nullptr;
	const struct pu_record *record;
	const struct pu_sample *sample;
	bool ok = !pu_writer_open(output, pu_session_header(session), &options, &writer, nullptr);

	while (ok && !pu_session_next_record(session, &record, &sample, nullptr)) {
		if (sample)
			hash_sample(0, sample);
		ok = !pu_writer_add(writer, record, sample, nullptr);
	}
	ok = ok && !pu_writer_flush(writer, nullptr);
	pu_writer_free(writer);
	return ok;
}

static void read_back(int fd)
{
	const struct pu_options options = confined_options();
	const struct pu_sample *sample;
	struct pu_session *session;

	REQUIRE(!lseek(fd, 0, SEEK_SET) && !pu_session_open_fd(fd, &options, &session, nullptr));
	while (!pu_session_next(session, &sample, nullptr))
		hash_sample(0, sample);
	pu_session_close(session);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct pu_options options = confined_options();
	int input = descriptor_for(data, size), output = memfd_create("output", 0);
	struct pu_session *session;

	if (!pu_session_open_fd(input, &options, &session, nullptr)) {
		if (convert(session, output, size))
			read_back(output);
		pu_session_close(session);
	}
	close(input);
	close(output);
	return 0;
}
