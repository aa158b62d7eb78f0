#include "symbol/calls.h"

#include <dwarf.h>

/* From a call to the abstract instance, to the declaration, and more under LTO; or in a circle. */
enum { MAX_REFERENCES = 16 };

/* The inlined calls of one function. Those of one depth do not overlap. */
struct call_tree {
	PU_ARRAY(struct pu_inlined_call) calls;
	PU_ARRAY(struct pu_range_map) by_depth; /* To indexes in `calls`. */
};

/* Goes through the entries below one, in the order in which they are stored. */
struct walk {
	const struct pu_dwarf_view *view;
	Dwarf_Die die;
	size_t level; /* 1 for a child of the entry at which the walk began. */
};

/* The calls that enclose a walk's entry, outermost first. */
struct call_stack {
	struct {
		size_t index, level;
	} open[PU_MAX_INLINE_DEPTH];
	size_t depth;
};

struct name_search {
	struct pu_entry next; /* Without a unit once the search is over. */
	const char *name;
};

/*
 * Asking libdw for a parent's sibling would read all of its children again, once for each level. So
 * we go on from the null entries that end them, where dwarf_siblingof() has stopped.
 */
static bool leave_children(struct walk *walk, const void *end)
{
	struct pu_cursor bytes = pu_dwarf_view_bytes_at(walk->view, end);

	while (bytes.left && !*bytes.next && --walk->level)
		pu_cursor_u8(&bytes);
	return walk->level && bytes.left &&
	       dwarf_offdie(walk->view->dwarf, walk->view->info.left - bytes.left, &walk->die);
}

static bool walk_on(struct walk *walk, bool into_children)
{
	Dwarf_Die next;
	int outcome;

	if (into_children && !dwarf_child(&walk->die, &next)) {
		walk->die = next;
		walk->level++;
		return true;
	}
	if (!walk->level)
		return false;
	outcome = dwarf_siblingof(&walk->die, &next);
	if (outcome == 0)
		walk->die = next;
	return outcome == 0 || (outcome == 1 && next.addr && leave_children(walk, next.addr));
}

/* Most functions are only declared, and this tells without reading their attributes. */
static bool has_code(Dwarf_Die *die)
{
	return dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges);
}

static void index_functions(struct pu_unit *unit, struct pu_function_index *index, bool everywhere)
{
	struct walk walk = { unit->entries, unit->entries_root, 0 };

	for (bool enter = true; walk_on(&walk, enter);) {
		int tag = dwarf_tag(&walk.die);

		if (tag == DW_TAG_subprogram && has_code(&walk.die))
			pu_unit_add_ranges(unit, &walk.die, dwarf_dieoffset(&walk.die),
					   &index->offsets);
		enter = everywhere || tag == DW_TAG_namespace || tag == DW_TAG_module;
	}
	pu_range_map_finish(&index->offsets);
	index->is_read = true;
}

/* Few functions are nested in a type or a function, so the search for those is put off. */
static bool find_function(struct pu_unit *unit, uint64_t vaddr, uint64_t *offset)
{
	if (!unit->outer_functions.is_read)
		index_functions(unit, &unit->outer_functions, false);
	if (pu_range_map_find(&unit->outer_functions.offsets, vaddr, offset))
		return true;
	if (!unit->all_functions.is_read)
		index_functions(unit, &unit->all_functions, true);
	return pu_range_map_find(&unit->all_functions.offsets, vaddr, offset);
}

static bool add_call(struct pu_unit *unit, struct walk *walk, struct call_stack *stack,
		     struct call_tree *tree)
{
	size_t index = tree->calls.count;
	struct pu_inlined_call call = {
		.offset = dwarf_dieoffset(&walk->die),
		.to_caller = stack->depth ? index - stack->open[stack->depth - 1].index : 0,
	};

	if (!pu_array_push(&tree->calls, call) ||
	    (stack->depth == tree->by_depth.count &&
	     !pu_array_push(&tree->by_depth, (struct pu_range_map){})))
		return pu_out_of_memory(unit->context);
	pu_unit_add_ranges(unit, &walk->die, index, &tree->by_depth.items[stack->depth]);
	stack->open[stack->depth].index = index;
	stack->open[stack->depth++].level = walk->level;
	return true;
}

static void read_call_tree(struct pu_unit *unit, uint64_t offset, struct call_tree *tree)
{
	struct walk walk = { .view = unit->entries };
	struct call_stack stack;

	stack.depth = 0;
	if (!dwarf_offdie(walk.view->dwarf, offset, &walk.die))
		return;
	for (bool enter = true; walk_on(&walk, enter);) {
		int tag = dwarf_tag(&walk.die);

		while (stack.depth && stack.open[stack.depth - 1].level >= walk.level)
			stack.depth--;
		if (tag == DW_TAG_inlined_subroutine)
			enter = stack.depth < PU_MAX_INLINE_DEPTH &&
				add_call(unit, &walk, &stack, tree);
		else
			enter = tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
				tag == DW_TAG_catch_block;
	}
	for (size_t depth = 0; depth < tree->by_depth.count; depth++)
		pu_range_map_finish(&tree->by_depth.items[depth]);
}

static const struct call_tree *call_tree_of(struct pu_unit *unit, uint64_t offset)
{
	struct call_tree *tree = pu_map_get_pointer(&unit->call_trees, offset, 0);

	if (tree)
		return tree;
	tree = pu_arena_alloc(&unit->arena, sizeof(*tree));
	if (!tree || !pu_map_put_pointer(&unit->call_trees, offset, 0, tree))
		return pu_out_of_memory(unit->context);
	read_call_tree(unit, offset, tree);
	return tree;
}

struct pu_inlined_call *pu_unit_find_call(struct pu_unit *unit, uint64_t vaddr)
{
	const struct call_tree *tree;
	uint64_t offset, index;

	tree = find_function(unit, vaddr, &offset) ? call_tree_of(unit, offset) : nullptr;
	for (size_t depth = tree ? tree->by_depth.count : 0; depth; depth--)
		if (pu_range_map_find(&tree->by_depth.items[depth - 1], vaddr, &index))
			return &tree->calls.items[index];
	return nullptr;
}

/* A linkage name has the namespace and the class, so it is worth following references for. */
static void search_entry(struct pu_unit *unit, void *data)
{
	struct name_search *search = data;
	const char *linkage_name;
	Dwarf_Die die;

	if (!dwarf_offdie(unit->entries->dwarf, search->next.offset, &die))
		return;
	linkage_name = pu_unit_text(unit, &die, DW_AT_linkage_name);
	if (!linkage_name)
		linkage_name = pu_unit_text(unit, &die, DW_AT_MIPS_linkage_name);
	if (linkage_name) {
		search->name = linkage_name;
		return;
	}
	if (!search->name)
		search->name = pu_unit_text(unit, &die, DW_AT_name);
	if (!pu_unit_follow(unit, &die, DW_AT_abstract_origin, &search->next))
		pu_unit_follow(unit, &die, DW_AT_specification, &search->next);
}

const char *pu_inlined_function(struct pu_unit *unit, struct pu_inlined_call *call)
{
	struct name_search search = { { unit, call->offset }, call->function };

	if (search.name)
		return search.name;
	for (size_t i = 0; i < MAX_REFERENCES && search.next.unit; i++) {
		unit = search.next.unit;
		search.next.unit = nullptr;
		pu_unit_visit(unit, search_entry, &search);
	}
	call->function = search.name;
	return search.name;
}

void pu_unit_free_calls(struct pu_unit *unit)
{
	struct call_tree *tree;

	for (size_t i = 0; (tree = pu_map_next_pointer(&unit->call_trees, &i));) {
		for (size_t depth = 0; depth < tree->by_depth.count; depth++)
			pu_array_free(&tree->by_depth.items[depth].ranges);
		pu_array_free(&tree->by_depth);
		pu_array_free(&tree->calls);
	}
	pu_map_free(&unit->call_trees);
	pu_array_free(&unit->outer_functions.offsets.ranges);
	pu_array_free(&unit->all_functions.offsets.ranges);
}
