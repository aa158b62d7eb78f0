/* A perf_event_attr in a file, and what perf calls the event that it describes. */
#pragma once

#include "base/cursor.h"
#include "perfdata/format.h"

#include <linux/perf_event.h>

/* Takes all of `bytes`, which may be shorter or longer than our struct. */
void pu_attr_read(struct pu_cursor bytes, struct perf_event_attr *attr);

/* For flags that are newer than the host's linux/perf_event.h. */
static inline uint8_t pu_attr_flag_mask(unsigned bit)
{
	return 1 << (PU_HOST_IS_BIG_ENDIAN ? 7 - bit % 8 : bit % 8);
}

static inline bool pu_attr_flag(const struct perf_event_attr *attr, unsigned bit)
{
	return ((const uint8_t *)attr)[PU_ATTR_FLAGS_OFFSET + bit / 8] & pu_attr_flag_mask(bit);
}

static inline void pu_attr_clear_flag(struct perf_event_attr *attr, unsigned bit)
{
	((uint8_t *)attr)[PU_ATTR_FLAGS_OFFSET + bit / 8] &= ~pu_attr_flag_mask(bit);
}

/* From either byte order to the other. */
void pu_attr_swap(struct perf_event_attr *attr);

/* The name of a hardware or software event, such as "cycles"; NULL past the last `config`. */
const char *pu_generic_event_name(uint32_t type, uint64_t config);

enum { PU_ATTR_NAME_SIZE = 64 };

/* Such as "cycles:u". */
void pu_attr_name(const struct perf_event_attr *attr, char name[PU_ATTR_NAME_SIZE]);
