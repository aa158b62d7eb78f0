/*
 * The recorded machine as of the last record applied: its threads, their names, and the code of
 * each process and of the kernel. One thread at a time.
 */
#pragma once

#include "process/layout.h"

struct pu_machine;

/* A thread's surroundings at the time of one sample. Later records do not change it. */
struct pu_moment {
	const char *comm; /* It lasts as long as the machine. */
	struct pu_layout user, kernel;
	/* The process has called exec, and has not been seen in user mode since. */
	bool may_be_in_exec;
	struct pu_layout before_exec;
};

/* Returns NULL if memory has run out. The header and the catalog must outlive the machine. */
struct pu_machine *pu_machine_new(const struct pu_header *header, struct pu_catalog *catalog);
void pu_machine_free(struct pu_machine *machine);

/* Applies a record other than a sample. Fails with PU_ERR_NOMEM or PU_ERR_MALFORMED. */
enum pu_status pu_machine_apply(struct pu_machine *machine, const struct pu_record *record);

/* Returns false if memory has run out. Freeing a moment counts as a use of the machine. */
[[nodiscard]] bool pu_machine_moment(struct pu_machine *machine, const struct pu_record *sample,
				     struct pu_moment *moment);
void pu_moment_free(struct pu_moment *moment);

/* Whether user registers with this PC are still those of the program that called exec. */
bool pu_moment_is_in_exec(const struct pu_moment *moment, uint64_t pc);
