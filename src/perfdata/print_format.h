/*
 * libtraceevent takes a tracepoint's format, and the lengths in its samples, to be the kernel's own
 * word. Ours come from a file, so it is given only what it can handle without harm.
 */
#pragma once

#include "perfdata/header.h"

struct tep_handle;

/* No format that was added reads further than this from the start of a sample's raw data. */
enum { PU_FORMAT_REACH = 4 << 16 };

/*
 * A format is left out if its fields are malformed. If its "print fmt" has anything that cannot be
 * made safe, the fields are printed one by one instead. If memory runs out, errno says so.
 */
void pu_format_add(struct tep_handle *tep, struct pu_bytes format);
