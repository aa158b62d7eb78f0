/* A tree of labels. Node 0 is the root, and every other node comes after its parent. */
#pragma once

#include "output/profile.h"

enum { TREE_ROOT = 0 };

struct tree_node {
	uint32_t parent, label;
	uint32_t first_child; /* 0 if there is none. */
};

/* Failure is sticky: once memory has run out, every new node is the root. */
struct tree {
	PU_ARRAY(struct tree_node) nodes;
	struct pu_map later_children; /* Most nodes have only one, which then costs no lookup. */
	bool failed;
};

/* Returns false if memory has run out. */
bool tree_init(struct tree *tree);
void tree_free(struct tree *tree);

/* These find or add a node. A label of NO_LABEL is skipped. */
uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t label);
/* The heading, and then the stack's frames from the outermost. */
uint32_t tree_add_stack(struct tree *tree, uint32_t parent, uint32_t heading,
			const struct stack *stack);
