#include "pipeline/stacks.h"

/* A frame takes a word of stack at least, but for a few that keep their caller in a register. */
enum { MIN_FRAME_SIZE = 4, FRAMES_WITHOUT_STACK = 8 };

/* Whose addresses a part of a call chain has. */
enum side { USER, KERNEL, ELSEWHERE };

struct builder {
	struct pu_walker *walker;
	const struct pu_stack_source *source;
	struct pu_frame *frames;
	size_t count, kernel_count;
	enum side side;
	bool at_side_start;
};

static enum side sampled_side(const struct pu_record *record)
{
	switch (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_USER:
	case PERF_RECORD_MISC_CPUMODE_UNKNOWN:
		return USER;
	case PERF_RECORD_MISC_KERNEL:
		return KERNEL;
	default:
		return ELSEWHERE;
	}
}

static size_t user_count(const struct builder *builder)
{
	return builder->count - builder->kernel_count;
}

static struct pu_frame_note note_for_next(const struct builder *builder)
{
	const struct pu_raw_sample *raw = builder->source->raw;

	if (builder->side == USER && raw->was_unwound)
		return pu_raw_sample_note(raw, user_count(builder));
	/* A kernel's chain has interrupted PCs among its return addresses, with nothing to tell
	 * them apart, and is named as it stands. */
	return (struct pu_frame_note){
		.method = builder->at_side_start ? PU_METHOD_SAMPLE : PU_METHOD_RECORDED,
		.is_call = builder->side == USER && !builder->at_side_start,
	};
}

static void add_recorded_frame(struct builder *builder, uint64_t pc)
{
	static const struct pu_layout no_layout;
	const struct pu_moment *moment = builder->source->moment;
	const struct pu_layout *const layouts[] = { [USER] = &moment->user,
						    [KERNEL] = &moment->kernel,
						    [ELSEWHERE] = &no_layout };
	struct pu_view view =
		pu_view_of(layouts[builder->side], nullptr, builder->source->record->time);
	struct pu_frame_note note = note_for_next(builder);
	const struct pu_trace *trace =
		pu_trace_find(&builder->walker->cache, &view, pc, note.is_call);

	if (builder->side != USER && !user_count(builder))
		builder->kernel_count++;
	builder->frames[builder->count++] =
		(struct pu_frame){ pc - note.is_call, &trace->site->place.location, note.method,
				   note.is_call };
	builder->at_side_start = false;
}

static void enter_side(struct builder *builder, enum side side)
{
	builder->side = side;
	builder->at_side_start = true;
}

static void add_chain(struct builder *builder, const uint8_t *chain, size_t length)
{
	bool swap = builder->source->engine->source->header.swap;

	for (size_t i = 0; i < length; i++) {
		uint64_t entry = pu_load_u64(chain + i * sizeof(entry), swap);

		if (entry < PERF_CONTEXT_MAX)
			add_recorded_frame(builder, entry);
		else if (entry == PERF_CONTEXT_USER)
			enter_side(builder, USER);
		else
			enter_side(builder, entry == PERF_CONTEXT_KERNEL ? KERNEL : ELSEWHERE);
	}
}

static void add_recorded_frames(struct builder *builder)
{
	const struct pu_raw_sample *raw = builder->source->raw;

	enter_side(builder, sampled_side(builder->source->record));
	add_chain(builder, raw->chain, raw->chain_length);
	enter_side(builder, USER);
	add_chain(builder, raw->deferred_chain, raw->deferred_chain_length);
}

/* Puts the sampled address first, for a sample whose call chain has nothing of its side. */
static void add_sampled_frame(struct builder *builder)
{
	const struct pu_record *record = builder->source->record;
	struct builder first = { builder->walker, builder->source, .frames = builder->frames };

	if (!(record->event->attr.sample_type & PERF_SAMPLE_IP))
		return;
	memmove(builder->frames + 1, builder->frames, builder->count * sizeof(*builder->frames));
	enter_side(&first, sampled_side(record));
	add_recorded_frame(&first, builder->source->raw->ip);
	builder->count++;
	builder->kernel_count += first.kernel_count;
}

static const struct pu_arch *arch_of_mapped_files(const struct pu_layout *layout)
{
	for (const struct pu_region *region = pu_layout_next(layout, 0); region;
	     region = pu_layout_next(layout, region->end)) {
		const struct pu_elf *elf = region->binary->module.kind == PU_MODULE_FILE ?
						   pu_binary_elf(region->binary) :
						   nullptr;

		if (elf)
			return pu_arch_by_elf(elf->machine, elf->word_size);
	}
	return nullptr;
}

struct pu_walk_input pu_stack_walk_input(const struct pu_stack_source *source)
{
	const struct pu_engine *engine = source->engine;
	const struct pu_layout *layout = &source->moment->user;
	const struct pu_raw_sample *raw = source->raw;

	return (struct pu_walk_input){
		.layout = layout,
		.arch = pu_arch_of_task(engine->arch ? engine->arch : arch_of_mapped_files(layout),
					raw->abi),
		.time = source->record->time,
		.register_mask = source->record->event->attr.sample_regs_user,
		.registers = raw->registers,
		.stack = raw->stack,
		.stack_size = raw->stack_size,
		.stack_room = raw->stack_room,
		.swap = engine->source->header.swap,
	};
}

static size_t walk_capacity(const struct pu_raw_sample *raw)
{
	return raw->stack_size / MIN_FRAME_SIZE + FRAMES_WITHOUT_STACK;
}

static void warn_of_arch(struct pu_engine *engine)
{
	const char *name = engine->source->header.public.arch;
	bool is_foreign = *name && !pu_arch_by_name(name);

	if (!atomic_flag_test_and_set(&engine->has_warned_of_arch))
		pu_log(&engine->context, PU_LOG_WARNING,
		       "cannot unwind %s: samples have only their leaf frames and recorded call chains",
		       is_foreign ? name : "a task of unknown architecture (see --arch)");
}

static enum pu_stop add_unwound_frames(struct builder *builder)
{
	const struct pu_stack_source *source = builder->source;
	struct pu_walk_input input = pu_stack_walk_input(source);
	struct pu_frame *unwound = builder->frames + builder->count;
	size_t recorded = user_count(builder);
	enum pu_stop stop = PU_STOP_UNKNOWN_ARCH;
	size_t count = 0;

	if (input.arch)
		stop = pu_walk(builder->walker, &input, unwound, walk_capacity(source->raw),
			       &count);
	else
		warn_of_arch(source->engine);
	if (count && sampled_side(source->record) != USER &&
	    pu_moment_is_in_exec(source->moment, unwound->address)) {
		builder->count = builder->kernel_count;
		return PU_STOP_NO_USER_STACK;
	}
	/* Some tools record a user chain beside the stack. It stands if we cannot do as well. */
	if (pu_stop_is_broken(stop) && recorded > PU_MAX(count, 1))
		return PU_STOP_RECORDED;
	if (recorded && count)
		memmove(unwound - recorded, unwound, count * sizeof(*unwound));
	if (count)
		builder->count = builder->kernel_count + count;
	return stop;
}

static enum pu_stop add_user_frames(struct builder *builder)
{
	const struct pu_record *record = builder->source->record;
	const struct pu_raw_sample *raw = builder->source->raw;
	bool asked_for_stack = record->event->attr.sample_type & PERF_SAMPLE_STACK_USER;

	if (raw->was_unwound)
		return raw->stop;
	if (raw->abi && raw->stack_room)
		return add_unwound_frames(builder);
	if (asked_for_stack && !user_count(builder) && sampled_side(record) != USER)
		return PU_STOP_NO_USER_STACK;
	return PU_STOP_RECORDED;
}

bool pu_stack_build(struct pu_walker *walker, const struct pu_stack_source *source,
		    struct pu_frames *frames, struct pu_sample *sample)
{
	const struct pu_raw_sample *raw = source->raw;
	struct builder builder = { .walker = walker, .source = source };

	if (!pu_array_reserve(frames, 1 + raw->chain_length + raw->deferred_chain_length +
					      walk_capacity(raw)))
		return false;
	builder.frames = frames->items + frames->count;
	add_recorded_frames(&builder);
	sample->stop = add_user_frames(&builder);
	if (sampled_side(source->record) == USER ? !builder.count : !builder.kernel_count)
		add_sampled_frame(&builder);
	sample->frame_count = builder.count;
	sample->kernel_frame_count = builder.kernel_count;
	frames->count += builder.count;
	return true;
}
