/*
 * Files of running processes. Each is opened when its mapping is seen, through the process, since
 * later it may be deleted, replaced, or in a container that is gone. It stays open while it is
 * mapped and for a short while after, as programs tend to be run again.
 */
#pragma once

#include "binary/catalog.h"

enum { PU_ROOT_SIZE = 32 };

/*
 * Returns false if the file has been overwritten since it was last mapped, so that it needs a new
 * entry. The caller holds the catalog's lock.
 */
bool pu_live_hold(struct pu_entry *entry, const struct pu_mmap *mmap);

/* The file that is held, which then lasts as long as the entry, or NULL. */
struct pu_elf *pu_live_claim(struct pu_entry *entry);

/* The root of a process that maps the file. False unless the capture is live. */
bool pu_live_root(struct pu_entry *entry, char root[PU_ROOT_SIZE]);

void pu_process_root(int32_t pid, char root[PU_ROOT_SIZE]);
