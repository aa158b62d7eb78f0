/*
 * The files and units of a binary's DWARF. A unit is opened when it is first needed, and has its
 * own views and its own lock. No thread holds two units at once, so they cannot deadlock.
 */
#pragma once

#include "base/map.h"
#include "base/once.h"
#include "binary/binary.h"
#include "symbol/line_table.h"
#include "symbol/view.h"

/* The binary's own DWARF, or the part that dwz has moved out of it. */
struct pu_dwarf_file {
	struct pu_dwarf *owner;
	struct pu_dwarf_sections sections;
	pthread_mutex_t lock;
	struct pu_map units; /* By offset, under the lock. */
	struct pu_once starts_listed;
	PU_ARRAY(uint64_t) starts; /* The offsets of all units. */
};

struct pu_dwarf {
	struct pu_context *context;
	struct pu_binary *binary;
	struct pu_elf *elf;	  /* The file with the code. */
	struct pu_elf *debug_elf; /* The one with the DWARF, which may be the same. */
	struct pu_dwarf_file main, supplement;
	struct pu_elf *package; /* The .dwp file. */
	struct pu_once supplement_sought, package_sought;
	struct pu_range_map listed_units; /* To offsets, from .debug_aranges. */
	struct pu_map is_listed;	  /* By offset. */
	struct pu_once others_sought;
	struct pu_range_map other_units; /* Those that it leaves out. */
	atomic_bool has_warned;
};

/* The functions of a unit that have code. */
struct pu_function_index {
	bool is_read;
	struct pu_range_map offsets; /* To those of their entries. */
};

struct pu_unit {
	struct pu_context *context;
	struct pu_dwarf_file *file;
	uint64_t offset;
	pthread_mutex_t lock;
	enum { PU_UNIT_CLOSED, PU_UNIT_OPEN, PU_UNIT_UNUSABLE } state;

	/* What the file has: for split DWARF only a skeleton, with the lines. */
	struct pu_dwarf_view view;
	Dwarf_Die root;
	uint8_t offset_size, reference_size;
	/* Where the functions are: the same, or a split unit. */
	struct pu_dwarf_view split_view, *entries;
	Dwarf_Die entries_root;
	uint64_t split_base_address;
	uint64_t ranges_read;

	struct pu_function_index outer_functions, all_functions;
	struct pu_map call_trees; /* By the offset of a function's entry. */
	bool has_read_lines;
	struct pu_line_table lines;
	struct pu_arena arena;
};

/* A debugging information entry, by its offset in a unit's `entries`. */
struct pu_entry {
	struct pu_unit *unit;
	uint64_t offset;
};

/* Says that frames may be missing, and why. Only a binary's first such message is logged. */
void pu_dwarf_warn(struct pu_dwarf *dwarf, const char *problem, const char *detail);

void pu_dwarf_file_list_starts(struct pu_dwarf_file *file);

static inline struct pu_unit pu_unit_at(struct pu_dwarf_file *file, uint64_t offset)
{
	return (struct pu_unit){ .context = file->owner->context, .file = file, .offset = offset };
}

/* The one that all threads share. NULL if memory has run out. */
struct pu_unit *pu_dwarf_file_unit(struct pu_dwarf_file *file, uint64_t offset);

/*
 * Opens `view` and finds `root`, which is enough to learn where the unit's code is. To learn that
 * of several units in a row, give their number, and move `root` on through them.
 */
bool pu_unit_open_root(struct pu_unit *unit, size_t unit_count);
bool pu_unit_next_root(struct pu_unit *unit);

/* Returns false, for `return pu_unit_report_damage(unit);`. */
bool pu_unit_report_damage(struct pu_unit *unit);

/* Calls a function with the unit open and locked, unless it is unusable. */
void pu_unit_visit(struct pu_unit *unit, void (*visit)(struct pu_unit *unit, void *data),
		   void *data);

/* The rest are for such a function. */

/* Adds the addresses of an entry's code to a map. */
void pu_unit_add_ranges(struct pu_unit *unit, Dwarf_Die *die, uint64_t value,
			struct pu_range_map *map);

/* An attribute's text, which lasts as long as the binary, or NULL. */
const char *pu_unit_text(struct pu_unit *unit, Dwarf_Die *die, unsigned name);

/* The entry that an attribute refers to. False if there is none. */
bool pu_unit_follow(struct pu_unit *unit, Dwarf_Die *die, unsigned name, struct pu_entry *entry);
