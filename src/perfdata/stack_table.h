/*
 * hiperf's --dedup_stack leaves a sample's call chain empty, and ends the record with the id of a
 * node in a table. Each node has an address and the id of its caller's node.
 */
#pragma once

#include "perfdata/record.h"

/* The chains that samples have asked for so far. All zeros is empty. */
struct pu_table_chains {
	struct pu_map by_id;
	struct pu_arena arena;
	size_t size;
};

/* Takes the feature's payload. Returns false if memory has run out. */
[[nodiscard]] bool pu_stack_table_read(struct pu_header *header, struct pu_cursor payload);

/* Gives a sample its chain as if that had been deferred. It lasts as long as `chains`. */
enum pu_status pu_table_chains_attach(struct pu_table_chains *chains,
				      const struct pu_header *header, struct pu_record *record,
				      struct pu_error *error);
void pu_table_chains_free(struct pu_table_chains *chains);
