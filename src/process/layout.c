/*
 * A treap with counted nodes. A change copies only the shared nodes on its path, so it takes
 * logarithmic time however many samples hold earlier versions.
 */
#include "process/layout.h"

#include <stdlib.h>

struct pu_layout_node {
	struct pu_region region;
	struct pu_layout_node *lower, *higher;
	uint32_t priority, references;
};

static struct pu_layout_node *retain(struct pu_layout_node *node)
{
	if (node)
		node->references++;
	return node;
}

static void release(struct pu_layout_node *node)
{
	if (!node || --node->references)
		return;
	release(node->lower);
	release(node->higher);
	pu_binary_release(node->region.binary);
	free(node);
}

/* Each of these takes over the references that it is given, and sets *failed if it drops nodes. */

static struct pu_layout_node *new_node(const struct pu_region *region, bool *failed)
{
	struct pu_layout_node *node = malloc(sizeof(*node));
	/* The heap's addresses are random enough that no input can make the tree deep. */
	uint64_t noise = ((uintptr_t)node ^ region->start) * 0x9e3779b97f4a7c15;

	if (!node) {
		*failed = true;
		return nullptr;
	}
	*node = (struct pu_layout_node){
		.region = *region,
		.priority = (noise ^ noise >> 32) * 0xd6e8feb86659fd93 >> 32,
		.references = 1,
	};
	pu_binary_retain(region->binary);
	return node;
}

static struct pu_layout_node *make_own(struct pu_layout_node *node, bool *failed)
{
	struct pu_layout_node *copy;

	if (!node || node->references == 1)
		return node;
	node->references--;
	copy = new_node(&node->region, failed);
	if (copy) {
		copy->priority = node->priority;
		copy->lower = retain(node->lower);
		copy->higher = retain(node->higher);
	}
	return copy;
}

/* Leaves in *tree the regions that start below the address, and returns the others. */
static struct pu_layout_node *split(struct pu_layout_node **tree, uint64_t address, bool *failed)
{
	struct pu_layout_node *node = *tree = make_own(*tree, failed);

	if (!node)
		return nullptr;
	if (node->region.start < address)
		return split(&node->higher, address, failed);
	*tree = node->lower;
	node->lower = split(tree, address, failed);
	return node;
}

static struct pu_layout_node *join(struct pu_layout_node *low, struct pu_layout_node *high,
				   bool *failed)
{
	if (!low || !high)
		return low ? low : high;
	if (low->priority > high->priority) {
		low = make_own(low, failed);
		if (!low)
			return high;
		low->higher = join(low->higher, high, failed);
		return low;
	}
	high = make_own(high, failed);
	if (!high)
		return low;
	high->lower = join(low, high->lower, failed);
	return high;
}

struct pu_layout pu_layout_copy(const struct pu_layout *layout)
{
	retain(layout->root);
	return *layout;
}

struct pu_layout pu_layout_fork(const struct pu_layout *layout, struct pu_epochs *epochs)
{
	struct pu_layout child = pu_layout_copy(layout);

	child.epoch = ++epochs->last;
	return child;
}

void pu_layout_free(struct pu_layout *layout)
{
	release(layout->root);
	*layout = (struct pu_layout){};
}

const struct pu_region *pu_layout_next(const struct pu_layout *layout, uint64_t address)
{
	const struct pu_region *next = nullptr;

	for (const struct pu_layout_node *node = layout->root; node;) {
		if (node->region.end <= address) {
			node = node->higher;
			continue;
		}
		next = &node->region;
		if (next->start <= address)
			break;
		node = node->lower;
	}
	return next;
}

struct pu_region pu_region_of(uint64_t start, uint64_t length, uint64_t file_offset,
			      struct pu_binary *binary)
{
	struct pu_region region = { start, start + PU_MIN(length, UINT64_MAX - start), start,
				    binary };

	if (binary && binary->module.kind == PU_MODULE_FILE)
		region.file_offset = file_offset;
	else if (binary && binary->module.kind == PU_MODULE_VDSO)
		region.file_offset = 0; /* Some kernels record an address there. */
	return region;
}

/* A node for the part of a region between two addresses, or NULL if there is no such part. */
static struct pu_layout_node *new_part(const struct pu_region *region, uint64_t start, uint64_t end,
				       bool *failed)
{
	struct pu_region part;

	if (!region || !region->binary)
		return nullptr;
	part = *region;
	part.start = PU_MAX(start, region->start);
	part.end = PU_MIN(end, region->end);
	part.file_offset = pu_region_offset(region, part.start);
	return part.start < part.end ? new_node(&part, failed) : nullptr;
}

static bool repeats(const struct pu_region *region, const struct pu_region *old)
{
	return old->binary == region->binary && old->start <= region->start &&
	       old->end >= region->end &&
	       pu_region_offset(old, region->start) == region->file_offset;
}

bool pu_layout_map(struct pu_layout *layout, const struct pu_region *region,
		   struct pu_epochs *epochs)
{
	const struct pu_region *first = pu_layout_next(layout, region->start);
	bool overlaps = first && first->start < region->end;
	struct pu_layout_node *before, *middle, *after, *higher;
	bool failed = false;
	uint64_t cut;

	if (region->start == region->end || (overlaps ? repeats(region, first) : !region->binary))
		return true;
	if (overlaps || !layout->root)
		layout->epoch = ++epochs->last;
	if (region->binary)
		layout->address_bits |= region->end - 1;

	cut = overlaps ? PU_MIN(first->start, region->start) : region->start;
	before = new_part(first, 0, region->start, &failed);
	middle = new_part(region, 0, UINT64_MAX, &failed);
	after = new_part(pu_layout_find(layout, region->end - 1), region->end, UINT64_MAX, &failed);
	higher = split(&layout->root, region->end, &failed);
	release(split(&layout->root, cut, &failed));

	middle = join(join(before, middle, &failed), after, &failed);
	layout->root = join(join(layout->root, middle, &failed), higher, &failed);
	if (failed)
		layout->epoch = ++epochs->last;
	return !failed;
}
