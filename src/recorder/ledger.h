/*
 * The threads and mappings that the records so far have left standing. Each file of a series begins
 * with them, and so is complete in itself. /proc would not do, as it is ahead of the records.
 */
#pragma once

#include "base/map.h"
#include "perfdata/record.h"

/* All zeros is an empty ledger. */
struct ledger {
	struct pu_map threads, processes;
};

/* These return false if memory has run out. */
[[nodiscard]] bool ledger_add_mmap(struct ledger *ledger, const struct pu_mmap *mmap);
/* Takes note of COMM, FORK and EXIT. */
[[nodiscard]] bool ledger_add_record(struct ledger *ledger, const struct pu_header *header,
				     const struct pu_record *record);

typedef enum pu_status ledger_write_fn(void *data, const struct pu_record *record,
				       struct pu_error *error);

/* Describes all that is there, in records with time 0. */
enum pu_status ledger_replay(struct ledger *ledger, const struct pu_header *header,
			     ledger_write_fn *write, void *data, struct pu_error *error);

void ledger_free(struct ledger *ledger);
