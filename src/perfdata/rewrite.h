/* Turning samples with registers and stacks into samples with call chains. */
#pragma once

#include "perfdata/encoder.h"
#include "perfdata/writer.h"

/* Makes an event's attributes describe its samples as they are written. */
void pu_rewrite_attr(struct perf_event_attr *attr, const struct pu_writer_options *options);

/*
 * Appends a sample record. `sample` may be NULL. Returns false, and appends nothing, if the record
 * is malformed or has no room for a call chain.
 */
bool pu_rewrite_sample(struct pu_encoder *out, const struct pu_header *header,
		       const struct pu_record *record, const struct pu_sample *sample,
		       const struct pu_writer_options *options);
