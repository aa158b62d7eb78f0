#include "symbol/unit.h"

#include "symbol/companion.h"

#include <dwarf.h>

/* Entries can share one long list of ranges, so a unit's size must bound how many are read. */
enum { MIN_RANGE_BUDGET = 1 << 20 };

struct visit {
	struct pu_unit *unit;
	void (*function)(struct pu_unit *unit, void *data);
	void *data;
};

void pu_dwarf_warn(struct pu_dwarf *dwarf, const char *problem, const char *detail)
{
	if (!atomic_exchange(&dwarf->has_warned, true))
		pu_log(dwarf->context, PU_LOG_WARNING,
		       "%s: some inline frames or lines are missing: %s %s",
		       dwarf->binary->module.path, problem, detail);
}

void pu_dwarf_file_list_starts(struct pu_dwarf_file *file)
{
	struct pu_cursor info = file->sections.of[PU_DWARF_INFO];
	size_t size = info.left;

	if (!pu_once_begin(&file->starts_listed))
		return;
	for (;;) {
		uint64_t start = size - info.left;
		unsigned offset_size;

		if (!pu_dwarf_next_unit(&info, &offset_size).left)
			break;
		if (!pu_array_push(&file->starts, start)) {
			pu_out_of_memory(file->owner->context);
			break;
		}
	}
	pu_once_end(&file->starts_listed);
}

struct pu_unit *pu_dwarf_file_unit(struct pu_dwarf_file *file, uint64_t offset)
{
	struct pu_unit *unit;

	pthread_mutex_lock(&file->lock);
	unit = pu_map_get_pointer(&file->units, offset, 0);
	if (!unit) {
		unit = calloc(1, sizeof(*unit));
		if (unit && pu_map_put_pointer(&file->units, offset, 0, unit)) {
			*unit = pu_unit_at(file, offset);
		} else {
			free(unit);
			unit = pu_out_of_memory(file->owner->context);
		}
	}
	pthread_mutex_unlock(&file->lock);
	return unit;
}

bool pu_unit_report_damage(struct pu_unit *unit)
{
	struct pu_dwarf *dwarf = unit->file->owner;

	pu_dwarf_warn(dwarf, "there is damaged DWARF in", dwarf->debug_elf->path);
	return false;
}

bool pu_unit_next_root(struct pu_unit *unit)
{
	uint8_t address_size;
	Dwarf_Half version;
	Dwarf_CU *cu;

	/* Asked for a skeleton's "sub DIE", libdw would go and open the .dwo file. */
	if (dwarf_get_units(unit->view.dwarf, unit->root.cu, &cu, &version, nullptr, &unit->root,
			    nullptr) ||
	    !unit->root.addr ||
	    dwarf_cu_info(cu, nullptr, nullptr, nullptr, nullptr, nullptr, &address_size,
			  &unit->offset_size))
		return pu_unit_report_damage(unit);
	unit->reference_size = version == 2 ? address_size : unit->offset_size;
	unit->entries = &unit->view;
	unit->entries_root = unit->root;
	return true;
}

bool pu_unit_open_root(struct pu_unit *unit, size_t unit_count)
{
	struct pu_dwarf_sections sections = unit->file->sections;
	struct pu_cursor *info = &sections.of[PU_DWARF_INFO], after;
	unsigned offset_size;

	pu_cursor_take(info, unit->offset);
	after = *info;
	for (size_t i = 0; i < unit_count; i++)
		if (!pu_dwarf_next_unit(&after, &offset_size).left)
			return pu_unit_report_damage(unit);
	info->left -= after.left;
	if (!pu_dwarf_view_open(&unit->view, &sections))
		return pu_out_of_memory(unit->context);
	return pu_unit_next_root(unit);
}

static void open_and_visit(void *data)
{
	struct visit *visit = data;
	struct pu_unit *unit = visit->unit;

	if (unit->state == PU_UNIT_CLOSED) {
		unit->state = pu_unit_open_root(unit, 1) ? PU_UNIT_OPEN : PU_UNIT_UNUSABLE;
		if (unit->state == PU_UNIT_OPEN)
			pu_unit_open_split(unit);
	}
	if (unit->state == PU_UNIT_OPEN)
		visit->function(unit, visit->data);
}

void pu_unit_visit(struct pu_unit *unit, void (*visit)(struct pu_unit *unit, void *data),
		   void *data)
{
	pthread_mutex_lock(&unit->lock);
	if (!pu_dwarf_view_guard(open_and_visit, &(struct visit){ unit, visit, data })) {
		unit->state = PU_UNIT_UNUSABLE;
		pu_out_of_memory(unit->context);
	}
	pthread_mutex_unlock(&unit->lock);
}

void pu_unit_add_ranges(struct pu_unit *unit, Dwarf_Die *die, uint64_t value,
			struct pu_range_map *map)
{
	struct pu_dwarf *dwarf = unit->file->owner;
	Dwarf_Addr base = 0, start, end;
	ptrdiff_t next = 0;

	while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0) {
		/* A list counts from the skeleton's address, unknown to libdw. 1 is no list. */
		uint64_t shift = next != 1 && !base ? unit->split_base_address : 0;
		struct pu_range range = { start + shift, end + shift, value };

		if (++unit->ranges_read > MIN_RANGE_BUDGET + (uint64_t)unit->entries->info.left)
			break;
		if (pu_dwarf_has_code(dwarf->elf, range.start, range.end) &&
		    !pu_array_push(&map->ranges, range)) {
			pu_out_of_memory(dwarf->context);
			return;
		}
	}
	if (next)
		pu_unit_report_damage(unit);
}

/* An offset into something that is not in the view. */
static uint64_t raw_offset(const struct pu_unit *unit, const Dwarf_Attribute *attribute,
			   unsigned size)
{
	struct pu_cursor value = pu_dwarf_view_bytes_at(&unit->view, attribute->valp);
	uint64_t offset = pu_cursor_uint(&value, size);

	return value.failed ? UINT64_MAX : offset;
}

const char *pu_unit_text(struct pu_unit *unit, Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	struct pu_cursor bytes;

	if (!dwarf_attr(die, name, &attribute))
		return nullptr;
	switch (attribute.form) {
	case DW_FORM_GNU_strp_alt:
	case DW_FORM_strp_sup:
		bytes = pu_dwarf_supplement(unit->file->owner)->sections.of[PU_DWARF_STR];
		return pu_dwarf_string(bytes, raw_offset(unit, &attribute, unit->offset_size));
	case DW_FORM_string: /* libdw does not check that it ends. */
		bytes = pu_dwarf_view_bytes_at(
			die->cu == unit->root.cu ? &unit->view : unit->entries, attribute.valp);
		return pu_dwarf_string(bytes, 0);
	default:
		return dwarf_formstring(&attribute);
	}
}

static bool entry_in_file(struct pu_dwarf_file *file, uint64_t offset, struct pu_entry *entry)
{
	size_t before;

	pu_dwarf_file_list_starts(file);
	before = pu_count_at_most(file->starts.items, file->starts.count, sizeof(uint64_t), offset);
	if (!before)
		return false;
	entry->offset = offset - file->starts.items[before - 1];
	entry->unit = pu_dwarf_file_unit(file, file->starts.items[before - 1]);
	return entry->unit;
}

bool pu_unit_follow(struct pu_unit *unit, Dwarf_Die *die, unsigned name, struct pu_entry *entry)
{
	Dwarf_Attribute attribute;
	unsigned size = unit->offset_size;
	Dwarf_Die target;

	if (!dwarf_attr(die, name, &attribute))
		return false;
	if (attribute.form == DW_FORM_ref_addr && unit->entries == &unit->view)
		return entry_in_file(unit->file, raw_offset(unit, &attribute, unit->reference_size),
				     entry);
	if (attribute.form == DW_FORM_ref_sup4 || attribute.form == DW_FORM_ref_sup8) {
		size = attribute.form == DW_FORM_ref_sup4 ? 4 : 8;
	} else if (attribute.form != DW_FORM_GNU_ref_alt) {
		if (!dwarf_formref_die(&attribute, &target))
			return false;
		*entry = (struct pu_entry){ unit, dwarf_dieoffset(&target) };
		return true;
	}
	return entry_in_file(pu_dwarf_supplement(unit->file->owner),
			     raw_offset(unit, &attribute, size), entry);
}
