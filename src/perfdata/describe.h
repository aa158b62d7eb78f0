/*
 * Building a header from the parts of a file that describe the recording. A damaged feature costs
 * only what it would have said. Those that return a bool return false if memory has run out.
 */
#pragma once

#include "perfdata/header.h"

/* Limits on what the header may hold. */
enum { PU_MAX_FEATURE_SIZE = 64 << 20, PU_MAX_EVENT_IDS = 1 << 22 };

enum pu_status pu_describe_event(struct pu_header *header, struct pu_cursor attr,
				 struct pu_cursor ids, struct pu_error *error);

bool pu_feature_is_wanted(uint64_t feature);
[[nodiscard]] bool pu_describe_feature(struct pu_header *header, uint64_t feature,
				       struct pu_cursor payload);

/* Takes the body of any record of perf's own. Most say nothing that the header holds. */
enum pu_status pu_describe_record(struct pu_header *header, uint32_t type, struct pu_cursor body,
				  struct pu_error *error);
