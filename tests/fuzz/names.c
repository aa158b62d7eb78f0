/* The input is the jitdump, the perf map and the kallsyms of a fixed recording, all at once. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pu_options options = confined_options();
	const struct pu_sample *sample;
	struct pu_session *session;
	enum pu_status status;
	/* The other two are links to it. */
	FILE *file = fopen("root/jit-7.dump", "w");

	REQUIRE(file && fwrite(data, 1, size, file) == size && !fclose(file));
	options.kallsyms = "root/kallsyms";
	REQUIRE(!pu_session_open("names.data", &options, &session, nullptr));
	while (!(status = pu_session_next(session, &sample, nullptr)))
		hash_sample(0, sample);
	REQUIRE(status == PU_END);
	pu_session_close(session);
	return 0;
}
