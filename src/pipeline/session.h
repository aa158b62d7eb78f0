/* A session's inner side, for the writers and diagnostics that need records as well as stacks. */
#pragma once

#include "binary/binary.h"
#include "perfdata/source.h"
#include "unwind/walker.h"

/*
 * Like pu_session_next(), but returns every record, which lasts until the next call. `sample` is
 * NULL unless the record is a sample, and a group read comes once, as its leader's. Use one of the
 * two functions throughout a session.
 */
enum pu_status pu_session_next_record(struct pu_session *session, const struct pu_record **record,
				      const struct pu_sample **sample, struct pu_error *error);

/* What the walker was given for the last sample returned. No `arch` if it was not walked. */
struct pu_walk_input pu_session_walk_input(struct pu_session *session);

const struct pu_header *pu_session_header(const struct pu_session *session);
struct pu_catalog *pu_session_catalog(const struct pu_session *session);
struct pu_sites *pu_session_sites(const struct pu_session *session);
struct pu_context *pu_session_context(struct pu_session *session);
