#include "output/tree.h"

bool tree_init(struct tree *tree)
{
	*tree = (struct tree){};
	return pu_array_push(&tree->nodes, (struct tree_node){});
}

void tree_free(struct tree *tree)
{
	pu_array_free(&tree->nodes);
	pu_map_free(&tree->later_children);
}

static uint32_t add_child(struct tree *tree, uint32_t parent, uint32_t label)
{
	uint32_t child = tree->nodes.count;

	if (child == UINT32_MAX || !pu_array_reserve(&tree->nodes, 1) ||
	    (tree->nodes.items[parent].first_child &&
	     !pu_map_put(&tree->later_children, parent, label, child))) {
		tree->failed = true;
		return TREE_ROOT;
	}
	if (!tree->nodes.items[parent].first_child)
		tree->nodes.items[parent].first_child = child;
	tree->nodes.items[tree->nodes.count++] = (struct tree_node){ parent, label, 0 };
	return child;
}

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t label)
{
	uint32_t child = tree->nodes.items[parent].first_child;

	if (label == NO_LABEL)
		return parent;
	if (child && tree->nodes.items[child].label != label)
		child = pu_map_get(&tree->later_children, parent, label);
	return child ? child : add_child(tree, parent, label);
}

uint32_t tree_add_stack(struct tree *tree, uint32_t parent, uint32_t heading,
			const struct stack *stack)
{
	uint32_t node = tree_child(tree, parent, heading);

	for (size_t depth = stack->depth; depth--;)
		node = tree_child(tree, node, stack->frames[depth]);
	return node;
}
