/* Sums up results in a number, so that one run can be compared with another. */
#pragma once

#include <perfunwind.h>

/* A recording of two architectures and its binaries, which the build unpacks. */
#define FIXTURE_ROOT "tests/library/recording"
#define FIXTURE FIXTURE_ROOT "/perf.data"

void digest_number(uint64_t *digest, uint64_t number);
void digest_name(uint64_t *digest, const struct pu_name *name);

/* Takes every sample that is at hand. Returns the first status that is not PU_OK. */
enum pu_status digest_session(uint64_t *digest, struct pu_session *session);

/* Opens, reads and closes a recording. Returns PU_OK if it was read to its end. */
enum pu_status digest_recording(uint64_t *digest, const char *path,
				const struct pu_options *options);

static inline struct pu_options fixture_options(uint32_t jobs)
{
	return (struct pu_options){ .size = sizeof(struct pu_options),
				    .symfs = FIXTURE_ROOT,
				    .jobs = jobs };
}
