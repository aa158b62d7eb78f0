#include "symbol/scopes.h"

#include "symbol/lines.h"

enum { MAX_RUN = 64 };

/* Neighbouring units in one view, as opening a view costs more than reading a root. */
struct run {
	struct pu_unit unit;
	const uint64_t *starts;
	size_t count, sound_count;
};

struct query {
	uint64_t vaddr;
	struct pu_scope *scopes;
	struct pu_inlined_call *innermost;
};

static bool wants_lines(const struct pu_dwarf *dwarf)
{
	return dwarf->context->options.detail == PU_DETAIL_LINES;
}

/* One unit's part of .debug_aranges (DWARF 5, section 6.1.2). False if memory has run out. */
static bool list_unit(struct pu_dwarf *dwarf, struct pu_cursor *aranges)
{
	const uint8_t *start = aranges->next;
	unsigned offset_size, address_size;
	struct pu_cursor set = pu_dwarf_next_unit(aranges, &offset_size);
	uint16_t version = pu_cursor_u16(&set);
	struct pu_range range = { .value = pu_cursor_uint(&set, offset_size) };

	address_size = pu_cursor_u8(&set);
	if (version != 2 || !address_size || address_size != dwarf->elf->word_size ||
	    pu_cursor_u8(&set))
		return true;
	pu_cursor_take(&set, (size_t)(start - set.next) % (2 * address_size)); /* Padding. */
	while (set.left) {
		range.start = pu_cursor_uint(&set, address_size);
		range.end = range.start + pu_cursor_uint(&set, address_size);
		if (pu_dwarf_has_code(dwarf->elf, range.start, range.end) &&
		    !pu_array_push(&dwarf->listed_units.ranges, range))
			return false;
	}
	return pu_map_put(&dwarf->is_listed, range.value, 0, true);
}

/* dwarf_getaranges() would set up every unit, and give up on all of them if one is damaged. */
static void list_units(struct pu_dwarf *dwarf)
{
	struct pu_cursor aranges = pu_elf_section_cursor(dwarf->debug_elf, ".debug_aranges");

	while (aranges.left)
		if (!list_unit(dwarf, &aranges))
			pu_out_of_memory(dwarf->context);
	pu_range_map_finish(&dwarf->listed_units);
}

/* Ends early at a unit that is damaged. */
static void add_run(void *data)
{
	struct run *run = data;
	struct pu_unit *unit = &run->unit;

	if (!pu_unit_open_root(unit, run->count))
		return;
	do {
		pu_unit_add_ranges(unit, &unit->root, run->starts[run->sound_count++],
				   &unit->file->owner->other_units);
	} while (run->sound_count < run->count && pu_unit_next_root(unit));
}

/* Reads the unlisted units that begin a list of starts. Returns how many are dealt with. */
static size_t add_other_units(struct pu_dwarf *dwarf, const uint64_t *starts, size_t count)
{
	struct run run = { .unit = pu_unit_at(&dwarf->main, *starts), .starts = starts };

	while (run.count < PU_MIN(count, MAX_RUN) &&
	       !pu_map_get(&dwarf->is_listed, starts[run.count], 0))
		run.count++;
	if (run.count && !pu_dwarf_view_guard(add_run, &run))
		pu_out_of_memory(dwarf->context);
	pu_dwarf_view_close(&run.unit.view);
	return run.sound_count ? run.sound_count : 1;
}

/* clang and Go write no .debug_aranges, and their objects may be linked with those that do. */
static void find_other_units(struct pu_dwarf *dwarf)
{
	struct pu_dwarf_file *file = &dwarf->main;

	pu_dwarf_file_list_starts(file);
	for (size_t i = 0; i < file->starts.count;)
		i += add_other_units(dwarf, &file->starts.items[i], file->starts.count - i);
	pu_range_map_finish(&dwarf->other_units);
}

static struct pu_unit *find_unit(struct pu_dwarf *dwarf, uint64_t vaddr)
{
	uint64_t offset;

	if (pu_range_map_find(&dwarf->listed_units, vaddr, &offset))
		return pu_dwarf_file_unit(&dwarf->main, offset);
	if (pu_once_begin(&dwarf->others_sought)) {
		find_other_units(dwarf);
		pu_once_end(&dwarf->others_sought);
	}
	if (pu_range_map_find(&dwarf->other_units, vaddr, &offset))
		return pu_dwarf_file_unit(&dwarf->main, offset);
	return nullptr;
}

static bool has_dwarf(struct pu_elf *elf)
{
	return elf && pu_elf_has_section(elf, ".debug_info");
}

struct pu_dwarf *pu_dwarf_open(struct pu_context *context, struct pu_binary *binary)
{
	struct pu_elf *elf = pu_binary_elf(binary);
	struct pu_elf *debug_elf = !elf || has_dwarf(elf) ? elf : pu_binary_debug_elf(binary);
	struct pu_dwarf *dwarf;

	if (!has_dwarf(debug_elf))
		return nullptr;
	dwarf = calloc(1, sizeof(*dwarf));
	if (!dwarf)
		return pu_out_of_memory(context);
	dwarf->context = context;
	dwarf->binary = binary;
	dwarf->elf = elf;
	dwarf->debug_elf = debug_elf;
	dwarf->main.owner = dwarf->supplement.owner = dwarf;
	dwarf->main.sections = pu_dwarf_sections_of(debug_elf, "", wants_lines(dwarf));
	if (dwarf->main.sections.of[PU_DWARF_INFO].left)
		list_units(dwarf);
	else
		pu_dwarf_warn(dwarf, "cannot read .debug_info of", debug_elf->path);
	return dwarf;
}

static void close_file(struct pu_dwarf_file *file)
{
	struct pu_unit *unit;

	for (size_t i = 0; (unit = pu_map_next_pointer(&file->units, &i));) {
		pu_unit_free_calls(unit);
		pu_line_table_free(&unit->lines);
		pu_arena_free(&unit->arena);
		pu_dwarf_view_close(&unit->split_view);
		pu_dwarf_view_close(&unit->view);
		free(unit);
	}
	pu_map_free(&file->units);
	pu_array_free(&file->starts);
}

void pu_dwarf_close(struct pu_dwarf *dwarf)
{
	if (!dwarf)
		return;
	close_file(&dwarf->main);
	close_file(&dwarf->supplement);
	pu_map_free(&dwarf->is_listed);
	pu_array_free(&dwarf->listed_units.ranges);
	pu_array_free(&dwarf->other_units.ranges);
	free(dwarf);
}

static void answer(struct pu_unit *unit, void *data)
{
	struct query *query = data;
	struct pu_scope *scope = query->scopes;
	bool with_lines = wants_lines(unit->file->owner);

	if (with_lines)
		pu_unit_line_of_address(unit, query->vaddr, scope);
	query->innermost = pu_unit_find_call(unit, query->vaddr);
	for (struct pu_inlined_call *call = query->innermost; call;
	     call = pu_inlined_caller(call)) {
		*++scope = (struct pu_scope){};
		if (with_lines)
			pu_unit_line_of_call(unit, call, scope);
	}
}

size_t pu_dwarf_scopes(struct pu_dwarf *dwarf, uint64_t vaddr,
		       struct pu_scope scopes[PU_MAX_SCOPES])
{
	struct pu_unit *unit = dwarf ? find_unit(dwarf, vaddr) : nullptr;
	struct query query = { vaddr, scopes, nullptr };
	size_t count = 0, depth = 0;

	scopes[0] = (struct pu_scope){};
	if (unit)
		pu_unit_visit(unit, answer, &query);
	if (!unit || dwarf->context->out_of_memory)
		return 1;
	/* A call whose function has no name, as when dwz's file is missing, is left out. */
	for (struct pu_inlined_call *call = query.innermost; call; call = pu_inlined_caller(call)) {
		scopes[count] = scopes[depth++];
		scopes[count].function = pu_inlined_function(unit, call);
		count += scopes[count].function != nullptr;
	}
	scopes[count] = scopes[depth];
	return count + 1;
}
