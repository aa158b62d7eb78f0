/* Writes a session's records to the target's files, and keeps the totals for the summary. */
#pragma once

#include "perfdata/record.h"
#include "recorder/recorder.h"
#include "recorder/target.h"

struct journal;

/* Begins the target's first file. Free the journal, even after a failure, before the session. */
enum pu_status journal_new(const struct recorder_options *options, struct pu_session *session,
			   struct target *target, struct journal **result, struct pu_error *error);
void journal_free(struct journal *journal);

enum pu_status journal_add(struct journal *journal, const struct pu_record *record,
			   const struct pu_sample *sample, struct pu_error *error);

/* Makes all so far readable, whatever becomes of us. */
enum pu_status journal_flush(struct journal *journal, struct pu_error *error);

/* Completes the file and begins the next. */
enum pu_status journal_rotate(struct journal *journal, struct pu_error *error);

/* Completes the last file and the build-id cache. Fills in the totals even after a failure. */
enum pu_status journal_finish(struct journal *journal, struct recorder_result *result,
			      struct pu_error *error);
