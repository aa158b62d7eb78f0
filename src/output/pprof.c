/*
 * pprof's format. Messages that follow one another are read as one, with their lists joined, so
 * each item is written as a Profile of its own and nothing has to be built whole in memory.
 */
#include "output/format.h"
#include "output/pprof.pb-c.h"

enum { PAGE_MASK = 4095 };

/* A module, at the address at which it first appeared. */
struct mapping {
	const struct pu_module *module;
	uint64_t bias; /* From a file offset to an address. */
	uint64_t lowest_offset, highest_offset;
	size_t location_count;
};

/* Failure is sticky, and is kept in the sink. */
struct pprof {
	struct view *view;
	struct profile *profile;
	struct sink *sink;
	PU_ARRAY(struct mapping) mappings;
	struct pu_map mapping_ids, function_ids;
	struct pu_map heading_location_ids; /* By label. */
	PU_ARRAY(uint8_t) packed;
	PU_ARRAY(uint64_t) location_ids;
	PU_ARRAY(Pprof__Line) lines;
	PU_ARRAY(Pprof__Line *) line_pointers;
};

static bool check(struct pprof *pprof, bool has_memory)
{
	if (!has_memory)
		sink_out_of_memory(pprof->sink);
	return has_memory;
}

static void write_part(struct pprof *pprof, Pprof__Profile *part)
{
	size_t size;

	part->base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor);
	size = pprof__profile__get_packed_size(part);
	if (size && check(pprof, pu_array_reserve(&pprof->packed, size)))
		sink_write(pprof->sink, pprof->packed.items,
			   pprof__profile__pack(part, pprof->packed.items));
}

#define WRITE_ITEM(pprof, list, item) \
	write_part(pprof, &(Pprof__Profile){ .n_##list = 1, .list = (typeof(item)[]){ item } })

static uint32_t string_index(struct pprof *pprof, const char *string)
{
	uint32_t index = profile_add_string(pprof->profile, string);

	check(pprof, index != PROFILE_FAILED);
	return index;
}

static uint64_t function_id(struct pprof *pprof, const struct label *label)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;

	function.id = pu_map_get(&pprof->function_ids, label->name, label->file);
	if (function.id)
		return function.id;
	function.id = pprof->function_ids.count + 1;
	function.name_string = label->name;
	function.file_string = label->file;
	check(pprof, pu_map_put(&pprof->function_ids, label->name, label->file, function.id));
	WRITE_ITEM(pprof, functions, &function);
	return function.id;
}

/* Makes room for a location's lines. */
static bool begin_lines(struct pprof *pprof, Pprof__Location *location, size_t count)
{
	if (!check(pprof, pu_array_reserve(&pprof->lines, count) &&
				  pu_array_reserve(&pprof->line_pointers, count)))
		return false;
	location->lines = pprof->line_pointers.items;
	return true;
}

static void add_line(struct pprof *pprof, Pprof__Location *location, uint32_t label)
{
	Pprof__Line *line = &pprof->lines.items[location->n_lines];

	if (!check(pprof, label != PROFILE_FAILED))
		return;
	*line = (Pprof__Line)PPROF__LINE__INIT;
	line->function_id = function_id(pprof, profile_label(pprof->profile, label));
	line->line = profile_label(pprof->profile, label)->line;
	location->lines[location->n_lines++] = line;
}

static void place_location(struct pprof *pprof, const struct site *site, Pprof__Location *location)
{
	const struct pu_module *module = site->location->module;
	uint64_t offset = site->location->file_offset;
	uint64_t id = pu_map_get(&pprof->mapping_ids, (uintptr_t)module, 0);
	struct mapping *mapping;

	if (!id) {
		struct mapping first = { module, site->address - offset, offset, offset, 0 };

		id = pprof->mappings.count + 1;
		if (!check(pprof,
			   pu_array_push(&pprof->mappings, first) &&
				   pu_map_put(&pprof->mapping_ids, (uintptr_t)module, 0, id)))
			return;
	}
	mapping = &pprof->mappings.items[id - 1];
	mapping->lowest_offset = PU_MIN(mapping->lowest_offset, offset);
	mapping->highest_offset = PU_MAX(mapping->highest_offset, offset);
	mapping->location_count++;
	location->mapping_id = id;
	location->address = mapping->bias + offset;
}

static void write_location(struct pprof *pprof, size_t index)
{
	const struct site *site = &pprof->profile->sites.items[index];
	Pprof__Location location = PPROF__LOCATION__INIT;
	size_t count = site->location->name->scope_count;

	location.id = index + 1;
	if (site->location->module->kind != PU_MODULE_NONE)
		place_location(pprof, site, &location);
	if (!begin_lines(pprof, &location, count))
		return;
	for (size_t i = 0; i < count; i++)
		add_line(pprof, &location, profile_add_label(pprof->profile, site->location, i));
	WRITE_ITEM(pprof, locations, &location);
}

/* A stack's heading is its outermost location. These are numbered after the sites. */
static uint64_t heading_location_id(struct pprof *pprof, uint32_t label)
{
	Pprof__Location location = PPROF__LOCATION__INIT;

	location.id = pu_map_get(&pprof->heading_location_ids, label, 0);
	if (location.id || !begin_lines(pprof, &location, 1))
		return location.id;
	location.id = pprof->profile->sites.count + pprof->heading_location_ids.count + 1;
	check(pprof, pu_map_put(&pprof->heading_location_ids, label, 0, location.id));
	add_line(pprof, &location, label);
	WRITE_ITEM(pprof, locations, &location);
	return location.id;
}

static void write_mapping(struct pprof *pprof, size_t index)
{
	const struct mapping *source = &pprof->mappings.items[index];
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	uint64_t offset = source->lowest_offset & ~(uint64_t)PAGE_MASK;

	mapping.id = index + 1;
	mapping.start = source->bias + offset;
	mapping.end = source->bias + (source->highest_offset | PAGE_MASK) + 1;
	mapping.file_offset = source->bias || source->module->kind == PU_MODULE_FILE ? offset : 0;
	mapping.path_string = string_index(pprof, source->module->path);
	mapping.build_id_string = string_index(pprof, source->module->build_id);
	/* These keep pprof from naming the addresses again, by whatever file is there now. */
	mapping.has_functions = mapping.has_files = mapping.has_lines = mapping.has_inlines = true;
	WRITE_ITEM(pprof, mappings, &mapping);
}

/* The main program comes first. It is taken to be the one that has the most locations. */
static void write_mappings(struct pprof *pprof)
{
	size_t first = 0, most = 0;

	for (size_t i = 0; i < pprof->mappings.count; i++) {
		const struct mapping *mapping = &pprof->mappings.items[i];
		const struct pu_module *module = mapping->module;

		if (module->kind == PU_MODULE_FILE && !strstr(basename(module->path), ".so") &&
		    mapping->location_count > most) {
			first = i;
			most = mapping->location_count;
		}
	}
	for (size_t i = 0; i < pprof->mappings.count; i++)
		write_mapping(pprof, (first + i) % pprof->mappings.count);
}

/* As text, since pprof scales numeric labels as if they had units, and drops those that are 0. */
static Pprof__Label id_label(struct pprof *pprof, const char *key, int32_t id)
{
	Pprof__Label label = PPROF__LABEL__INIT;
	char digits[NUMBER_MAX_LENGTH];
	size_t length = id < 0 ? 0 : put_decimal(digits, id, 0, 0) - digits;

	label.key_string = string_index(pprof, key);
	label.value_string = pu_pool_add(&pprof->profile->strings, digits, length);
	check(pprof, label.value_string != PU_POOL_FAILED);
	return label;
}

static void write_sample(struct pprof *pprof, const struct stack *stack)
{
	Pprof__Label thread = PPROF__LABEL__INIT;
	Pprof__Label pid = id_label(pprof, "pid", stack->root->pid);
	Pprof__Label tid = id_label(pprof, "tid", stack->root->tid);
	Pprof__Label *labels[] = { &thread, &pid, &tid };
	int64_t values[] = { stack->weight.samples, stack->weight.period };
	Pprof__Sample sample = PPROF__SAMPLE__INIT;

	pprof->location_ids.count = 0;
	for (size_t i = 0; i < stack->depth; i++)
		check(pprof, pu_array_push(&pprof->location_ids, stack->frames[i] + 1));
	if (stack_heading(stack) != NO_LABEL)
		check(pprof, pu_array_push(&pprof->location_ids,
					   heading_location_id(pprof, stack_heading(stack))));
	sample.location_ids = pprof->location_ids.items;
	sample.n_location_ids = pprof->location_ids.count;
	thread.key_string = string_index(pprof, "thread");
	thread.value_string = profile_label(pprof->profile, stack->root->thread)->name;
	sample.labels = labels;
	sample.n_labels = stack->root->tid < 0 ? 1 : PU_COUNT(labels);
	sample.values = values;
	sample.n_values = PU_COUNT(values);
	WRITE_ITEM(pprof, samples, &sample);
}

static void write_description(struct pprof *pprof)
{
	const struct view *view = pprof->view;
	struct weight total = profile_total(pprof->profile, view->event->index);
	int64_t offset = view->recording->wall_clock_offset;
	Pprof__ValueType count = PPROF__VALUE_TYPE__INIT;
	Pprof__ValueType value = PPROF__VALUE_TYPE__INIT;
	Pprof__ValueType *types[] = { &count, &value };

	count.type_string = string_index(pprof, "samples");
	count.unit_string = string_index(pprof, "count");
	value.type_string = string_index(pprof, view->event->name);
	value.unit_string = string_index(
		pprof, view->event->flags & PU_EVENT_NANOSECONDS ? "nanoseconds" : "count");
	write_part(pprof,
		   &(Pprof__Profile){
			   .n_sample_types = PU_COUNT(types),
			   .sample_types = types,
			   .default_type_string = view->counts_samples ? count.type_string : 0,
			   .period_type = &value,
			   .period = total.samples ? total.period / total.samples : 0,
			   .start_time = offset ? view->start_time + offset : 0,
			   .duration = view->end_time - view->start_time,
		   });
}

static bool write_pprof(struct view *view, struct sink *sink)
{
	struct profile *profile = &view->profile;
	struct pprof pprof = { .view = view, .profile = profile, .sink = sink };

	write_description(&pprof);
	PROFILE_FOR_STACKS (profile, view->event->index, stack)
		write_sample(&pprof, stack);
	for (size_t i = 0; i < profile->sites.count; i++)
		write_location(&pprof, i);
	write_mappings(&pprof);
	for (size_t i = 0; i < profile->strings.entries.count; i++)
		WRITE_ITEM(&pprof, strings, (char *)profile_string(profile, i));

	pu_array_free(&pprof.mappings);
	pu_map_free(&pprof.mapping_ids);
	pu_map_free(&pprof.function_ids);
	pu_map_free(&pprof.heading_location_ids);
	pu_array_free(&pprof.packed);
	pu_array_free(&pprof.location_ids);
	pu_array_free(&pprof.lines);
	pu_array_free(&pprof.line_pointers);
	return true;
}

const struct format pprof_format = {
	.name = "pprof",
	.extension = ".pb.gz",
	.detail = PU_DETAIL_LINES,
	.profile_flags = PROFILE_LOCATIONS | PROFILE_LINES | PROFILE_THREADS,
	.is_compressed = true,
	.write = write_pprof,
};
