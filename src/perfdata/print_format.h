/*
 * libtraceevent takes a tracepoint's format, and the lengths in its samples, to be the kernel's own
 * word. Ours come from a file, so it is given only what it can handle without harm.
 */
#pragma once

#include "perfdata/header.h"

struct tep_event;

enum {
	PU_MAX_FORMAT_SIZE = 32 << 10,
	/* No tamed format reads further than this from the start of a sample's raw data. */
	PU_FORMAT_REACH = 4 << 16,
};

/* Whether the text is fit for libtraceevent's parser. */
bool pu_format_can_be_parsed(struct pu_bytes text);

/*
 * Bounds the offsets, lengths and indexes in a parsed format. If its "print fmt" has anything that
 * cannot be made safe, the fields will be printed one by one instead.
 */
void pu_format_tame(struct tep_event *format);
