/*
 * The code in an address space at one moment. Copies share their structure and never see each
 * other's changes, so a sample can hold the layout of its moment while the process moves on, and a
 * fork costs nothing. Any thread may read a layout; one thread at a time may copy, change or free
 * those that share structure. All zeros is an empty layout.
 */
#pragma once

#include "binary/binary.h"

struct pu_region {
	uint64_t start, end;
	uint64_t file_offset; /* For kernel and JIT code, the start. */
	struct pu_binary *binary;
};

struct pu_layout {
	struct pu_layout_node *root;
	uint64_t address_bits; /* The union of the bits of all addresses ever mapped. */
	/* While this stays the same, a mapped address keeps its meaning. */
	uint32_t epoch;
};

/* Hands out the epochs of all layouts that one trace cache may see. */
struct pu_epochs {
	atomic_uint_least32_t last;
};

/* The same moment of the same process. */
struct pu_layout pu_layout_copy(const struct pu_layout *layout);
/* The start of another process, which may map other things at the same addresses. */
struct pu_layout pu_layout_fork(const struct pu_layout *layout, struct pu_epochs *epochs);
void pu_layout_free(struct pu_layout *layout);

/*
 * Puts a region in place of whatever it overlaps. One with no binary leaves a hole. Returns false
 * if memory has run out, and other regions may then be lost.
 */
[[nodiscard]] bool pu_layout_map(struct pu_layout *layout, const struct pu_region *region,
				 struct pu_epochs *epochs);

/* The first region that ends after the address, or NULL. */
const struct pu_region *pu_layout_next(const struct pu_layout *layout, uint64_t address);

static inline const struct pu_region *pu_layout_find(const struct pu_layout *layout,
						     uint64_t address)
{
	const struct pu_region *region = pu_layout_next(layout, address);

	return region && region->start <= address ? region : nullptr;
}

static inline uint64_t pu_region_offset(const struct pu_region *region, uint64_t address)
{
	return address - region->start + region->file_offset;
}

/* The region of a range of addresses, cut short if it would wrap around. */
struct pu_region pu_region_of(uint64_t start, uint64_t length, uint64_t file_offset,
			      struct pu_binary *binary);
