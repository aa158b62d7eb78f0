/*
 * Records in their final order, from when they are ready until their window comes back. Then their
 * space in a ring is released or, if they are of our own making, they are freed.
 */
#pragma once

#include "capture/ring.h"
#include "perfdata/source.h"

struct pu_outgoing {
	struct pu_record record; /* With NULL bytes it is not lent, but still holds its space. */
	struct pu_ring *ring;	 /* NULL if the bytes are from malloc(). */
	uint64_t end;		 /* The ring's position after it. */
};

/* All zeros, and a bound for windows, is an empty outbox. */
struct pu_outbox {
	PU_ARRAY(struct pu_outgoing) entries;
	size_t released, lent; /* The entries before these. */
	uint64_t dropped;      /* Entries that were before the array's first. */
	size_t windows_out;
	size_t window_bytes;
	uint64_t newest; /* The last entry's time. */
};

/* These return false if memory has run out. */
[[nodiscard]] bool pu_outbox_add(struct pu_outbox *outbox, const struct pu_outgoing *entry);
/* Takes the record's bytes, which are from malloc(), whatever the result. */
[[nodiscard]] bool pu_outbox_adopt(struct pu_outbox *outbox, const struct pu_record *record);
/* Leaves the window empty if there is nothing to lend. */
[[nodiscard]] bool pu_outbox_lend(struct pu_outbox *outbox, struct pu_window *window);

void pu_outbox_release(struct pu_outbox *outbox, const struct pu_window *window);
void pu_outbox_free(struct pu_outbox *outbox);
