#include "symbol/companion.h"

#include <dwarf.h>
#include <limits.h>
#include <stdio.h>

/* The header and tables of a .dwp file's .debug_cu_index (DWARF 5, section 7.3.5.3). */
struct package_index {
	uint32_t version, column_count, unit_count, slot_count;
	struct pu_cursor ids, rows, columns, offsets, sizes;
};

/* Reads .debug_sup (DWARF 5, section 7.3.6), and returns the checksum. */
static struct pu_cursor read_debug_sup(struct pu_elf *elf, const char **path)
{
	struct pu_cursor link = pu_elf_section_cursor(elf, ".debug_sup");

	pu_cursor_take(&link, 3); /* The version, and whether this is the supplement. */
	*path = pu_cursor_string(&link);
	return pu_cursor_split(&link, pu_cursor_uleb(&link));
}

static struct pu_elf *open_standard_supplement(struct pu_dwarf *dwarf, const char **path)
{
	struct pu_cursor wanted = read_debug_sup(dwarf->debug_elf, path), found;
	struct pu_elf *elf;
	const char *unused;

	elf = wanted.failed ? nullptr : pu_binary_companion_elf(dwarf->binary, *path, nullptr);
	if (!elf)
		return nullptr;
	found = read_debug_sup(elf, &unused);
	if (found.failed || found.left != wanted.left)
		return nullptr;
	return memcmp(found.next, wanted.next, wanted.left) == 0 ? elf : nullptr;
}

static struct pu_elf *open_supplement(struct pu_dwarf *dwarf, const char **path)
{
	struct pu_cursor link = pu_elf_section_cursor(dwarf->debug_elf, ".gnu_debugaltlink");
	struct pu_build_id id;

	*path = pu_cursor_string(&link);
	if (!link.left)
		return open_standard_supplement(dwarf, path);
	id = pu_build_id_from(link.next, link.left);
	return pu_binary_companion_elf(dwarf->binary, *path, &id);
}

struct pu_dwarf_file *pu_dwarf_supplement(struct pu_dwarf *dwarf)
{
	if (pu_once_begin(&dwarf->supplement_sought)) {
		const char *path;
		struct pu_elf *elf = open_supplement(dwarf, &path);

		if (elf)
			dwarf->supplement.sections = pu_dwarf_sections_of(elf, "", false);
		else
			pu_dwarf_warn(dwarf, "found no matching", path[0] ? path : "dwz file");
		pu_once_end(&dwarf->supplement_sought);
	}
	return &dwarf->supplement;
}

static bool read_package_index(struct pu_elf *package, struct package_index *index)
{
	struct pu_cursor bytes = pu_elf_section_cursor(package, ".debug_cu_index");
	uint64_t row_size;

	index->version = pu_cursor_u32(&bytes);
	index->column_count = pu_cursor_u32(&bytes);
	index->unit_count = pu_cursor_u32(&bytes);
	index->slot_count = pu_cursor_u32(&bytes);
	row_size = (uint64_t)index->column_count * 4;
	index->ids = pu_cursor_split(&bytes, (uint64_t)index->slot_count * 8);
	index->rows = pu_cursor_split(&bytes, (uint64_t)index->slot_count * 4);
	index->columns = pu_cursor_split(&bytes, row_size);
	index->offsets = pu_cursor_split(&bytes, row_size * index->unit_count);
	index->sizes = pu_cursor_split(&bytes, row_size * index->unit_count);
	return !bytes.failed;
}

/* Counts from 1, and is 0 if the package lacks the unit. */
static uint32_t find_row(const struct package_index *index, uint64_t id)
{
	size_t mask = index->slot_count - 1, slot = id & mask;

	for (uint32_t tries = 0; tries < index->slot_count; tries++) {
		uint32_t row = pu_load_u32(index->rows.next + slot * 4, index->rows.swap);

		if (!row || pu_load_u64(index->ids.next + slot * 8, index->ids.swap) == id)
			return row;
		slot = (slot + (id >> 32 | 1)) & mask;
	}
	return 0;
}

static struct pu_cursor *section_of_column(struct pu_dwarf_sections *sections, uint32_t column,
					   uint32_t version)
{
	switch (column) {
	case DW_SECT_INFO:
		return &sections->of[PU_DWARF_INFO];
	case DW_SECT_ABBREV:
		return &sections->of[PU_DWARF_ABBREV];
	case DW_SECT_STR_OFFSETS:
		return &sections->of[PU_DWARF_STR_OFFSETS];
	case DW_SECT_RNGLISTS: /* GNU's version 2 has macros under this number. */
		return version == 2 ? nullptr : &sections->of[PU_DWARF_RNGLISTS];
	default:
		return nullptr;
	}
}

/* Cuts a package's sections down to what one .dwo file contributed. */
static bool find_in_package(struct pu_dwarf *dwarf, uint64_t id, struct pu_dwarf_sections *sections)
{
	struct package_index index;
	uint32_t row;

	if (pu_once_begin(&dwarf->package_sought)) {
		char path[PATH_MAX];

		if (snprintf(path, sizeof(path), "%s.dwp", dwarf->binary->module.path) < PATH_MAX)
			dwarf->package = pu_binary_companion_elf(dwarf->binary, path, nullptr);
		pu_once_end(&dwarf->package_sought);
	}
	if (!dwarf->package || !read_package_index(dwarf->package, &index))
		return false;
	row = find_row(&index, id);
	if (!row)
		return false;
	*sections = pu_dwarf_sections_of(dwarf->package, ".dwo", false);
	pu_cursor_take_array(&index.offsets, row - 1, index.columns.left);
	pu_cursor_take_array(&index.sizes, row - 1, index.columns.left);
	while (index.columns.left) {
		struct pu_cursor *section =
			section_of_column(sections, pu_cursor_u32(&index.columns), index.version);
		uint32_t offset = pu_cursor_u32(&index.offsets), size = pu_cursor_u32(&index.sizes);

		if (section) {
			pu_cursor_take(section, offset);
			*section = pu_cursor_split(section, size);
		}
	}
	return true;
}

static bool find_in_dwo(struct pu_unit *unit, const char *name, struct pu_dwarf_sections *sections)
{
	const char *folder =
		name[0] == '/' ? nullptr : pu_unit_text(unit, &unit->root, DW_AT_comp_dir);
	char path[PATH_MAX];
	struct pu_elf *elf;

	if (snprintf(path, sizeof(path), "%s%s%s", folder ? folder : "", folder ? "/" : "", name) >=
	    PATH_MAX)
		return false;
	elf = pu_binary_companion_elf(unit->file->owner->binary, path, nullptr);
	if (elf)
		*sections = pu_dwarf_sections_of(elf, ".dwo", false);
	return elf;
}

/* One of the binary's sections, from where the skeleton says that its split unit's part starts. */
static struct pu_cursor skeleton_part(struct pu_unit *unit, enum pu_dwarf_section section,
				      unsigned base_name)
{
	struct pu_cursor part = unit->file->sections.of[section];
	Dwarf_Attribute attribute;
	Dwarf_Word base;

	if (!dwarf_formudata(dwarf_attr(&unit->root, base_name, &attribute), &base))
		pu_cursor_take(&part, base);
	return part;
}

static uint64_t id_of(Dwarf_CU *cu)
{
	uint64_t id = 0;

	dwarf_cu_info(cu, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
	return id;
}

/* A file from another build has another id. */
static bool adopt_split_unit(struct pu_unit *unit, const struct pu_dwarf_sections *sections)
{
	Dwarf_CU *cu = nullptr;
	Dwarf_Addr base;
	Dwarf_Die root;

	if (!sections->of[PU_DWARF_INFO].left)
		return false;
	if (!pu_dwarf_view_open(&unit->split_view, sections))
		return pu_out_of_memory(unit->context);
	while (!dwarf_get_units(unit->split_view.dwarf, cu, &cu, nullptr, nullptr, &root,
				nullptr)) {
		if (root.addr && id_of(cu) == id_of(unit->root.cu)) {
			unit->entries = &unit->split_view;
			unit->entries_root = root;
			unit->split_base_address = dwarf_lowpc(&unit->root, &base) ? 0 : base;
			return true;
		}
	}
	return false;
}

void pu_unit_open_split(struct pu_unit *unit)
{
	const char *standard_name = pu_unit_text(unit, &unit->root, DW_AT_dwo_name);
	const char *gnu_name = pu_unit_text(unit, &unit->root, DW_AT_GNU_dwo_name);
	const char *name = standard_name ? standard_name : gnu_name;
	struct pu_dwarf_sections sections;

	if (!name)
		return;
	if (find_in_package(unit->file->owner, id_of(unit->root.cu), &sections) ||
	    find_in_dwo(unit, name, &sections)) {
		sections.of[PU_DWARF_ADDR] = skeleton_part(
			unit, PU_DWARF_ADDR, standard_name ? DW_AT_addr_base : DW_AT_GNU_addr_base);
		sections.of[PU_DWARF_RANGES] =
			skeleton_part(unit, PU_DWARF_RANGES, DW_AT_GNU_ranges_base);
		if (adopt_split_unit(unit, &sections))
			return;
	}
	pu_dwarf_warn(unit->file->owner, "found no matching", name);
}
