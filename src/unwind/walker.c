/*
 * A walk follows only the PC, the stack pointer, the frame pointer and the link register. When a
 * frame needs more than that, the full tier catches up through the frames found so far, which
 * recovers every register exactly, and takes that one step.
 */
#include "unwind/walker.h"

#include "unwind/survey.h"

enum { UNCONFIRMED = 1, CONFIRMED };
enum { PREFETCH_DISTANCE = 512 };

struct position {
	uint64_t pc, sp, fp, link;
	/* PU_STEP_FROM_FP and PU_STEP_RETURN_IN_LINK, if their registers are unknown. */
	uint8_t lacking;
};

struct walk {
	struct pu_walker *walker;
	struct pu_view view;
	struct pu_thread thread;
	struct pu_frame *frames, *frame, *last; /* The first, the latest, and the last with room. */
	struct position at;			/* That of `frame`. */
	enum pu_stop stop;

	/* The full tier's registers, which are those of `exact_frame`. NULL until it is needed. */
	const struct pu_frame *exact_frame;
	struct pu_registers exact;
	bool has_second_guessed;
};

static bool knows(uint64_t known, unsigned column)
{
	return column != PU_NO_COLUMN && known & PU_BIT(column);
}

static uint8_t lacking_in(uint64_t known, const struct pu_arch *arch)
{
	return (knows(known, arch->fp_column) ? 0 : PU_STEP_FROM_FP) |
	       (knows(known, arch->link_column) ? 0 : PU_STEP_RETURN_IN_LINK);
}

static struct position sampled_position(const struct pu_thread *thread)
{
	const struct pu_arch *arch = thread->map->arch;
	struct position at = { .pc = pu_thread_register(thread, arch->pc_column),
			       .sp = thread->stack.start,
			       .lacking = lacking_in(thread->map->known, arch) };

	if (!(at.lacking & PU_STEP_FROM_FP))
		at.fp = pu_thread_register(thread, arch->fp_column);
	if (!(at.lacking & PU_STEP_RETURN_IN_LINK))
		at.link = pu_thread_register(thread, arch->link_column);
	return at;
}

/* Brings the full tier's registers up to a frame that they have not yet passed. */
static bool catch_up(struct walk *walk, const struct pu_frame *frame)
{
	if (!walk->exact_frame) {
		pu_registers_init(&walk->exact, &walk->thread);
		walk->exact_frame = walk->frames;
	}
	for (; walk->exact_frame < frame; walk->exact_frame++) {
		const struct pu_row *row = pu_site_row(&walk->walker->cache.surveyor,
						       pu_site_of(walk->exact_frame->location));

		walk->stop = PU_STOP_BAD_TABLE;
		if (!row || !pu_registers_unwind(&walk->exact, &walk->thread, row, &walk->stop))
			return false;
	}
	return true;
}

static struct position exact_position(const struct walk *walk)
{
	const struct pu_arch *arch = walk->view.arch;
	const struct pu_registers *exact = &walk->exact;
	struct position at = { .pc = exact->values[arch->pc_column],
			       .sp = exact->values[arch->sp_column],
			       .lacking = lacking_in(exact->known, arch) };

	if (!(at.lacking & PU_STEP_FROM_FP))
		at.fp = exact->values[arch->fp_column];
	if (!(at.lacking & PU_STEP_RETURN_IN_LINK))
		at.link = exact->values[arch->link_column];
	return at;
}

static bool take_full_step(struct walk *walk, const struct pu_frame *frame, struct position *at)
{
	if (!catch_up(walk, frame + 1))
		return false;
	*at = exact_position(walk);
	return true;
}

static bool read_word(struct walk *walk, uint64_t address, uint64_t *value)
{
	const struct pu_stack *stack = &walk->thread.stack;

	return pu_stack_read(stack, address, stack->word_size, value, &walk->stop);
}

/* Takes a step of any kind, as table/step.h defines them, or sets walk->stop. */
static bool take_step(struct walk *walk, struct pu_step step, const struct pu_frame *frame,
		      struct position *at)
{
	uint64_t base = step.flags & PU_STEP_FROM_FP ? at->fp : at->sp;
	struct pu_foothold caller = { .pc = at->link, .sp = base + step.cfa_offset };
	uint64_t saved_fp;

	if (step.kind == PU_STEP_STOP) {
		walk->stop = step.operand;
		return false;
	}
	if (step.kind == PU_STEP_FULL || step.flags & at->lacking)
		return take_full_step(walk, frame, at);
	if (step.kind == PU_STEP_LOAD && !read_word(walk, caller.sp, &caller.sp))
		return false;
	caller.sp = pu_wrap(caller.sp + step.operand, walk->thread.stack.word_size);

	if (!(step.flags & PU_STEP_RETURN_IN_LINK) &&
	    !read_word(walk,
		       (step.flags & PU_STEP_RETURN_AT_BASE ? base : caller.sp) +
			       step.return_offset,
		       &caller.pc))
		return walk->stop == PU_STOP_BELOW_SP && take_full_step(walk, frame, at);
	caller.pc &= walk->thread.return_address_mask;

	if (!pu_stack_advance(&walk->thread.stack, (struct pu_foothold){ at->pc, at->sp }, caller,
			      step.flags & PU_STEP_SIGNAL)) {
		walk->stop = PU_STOP_NO_PROGRESS;
		return false;
	}
	if (step.flags & PU_STEP_FP_SAVED) {
		if (read_word(walk,
			      (step.flags & PU_STEP_FP_AT_BASE ? base : caller.sp) + step.fp_offset,
			      &saved_fp)) {
			at->fp = saved_fp;
			at->lacking = 0;
		} else if (walk->stop != PU_STOP_BELOW_SP) { /* There, it has been popped. */
			at->lacking = PU_STEP_FROM_FP;
		}
	}
	at->pc = caller.pc;
	at->sp = caller.sp;
	at->lacking |= PU_STEP_RETURN_IN_LINK;
	return true;
}

static bool confirm(struct pu_walker *walker, const struct pu_site *callee,
		    const struct pu_site *caller)
{
	struct pu_surveyor *surveyor = &walker->cache.surveyor;
	uint64_t verdict = pu_map_get(&walker->verdicts, (uintptr_t)callee, (uintptr_t)caller);
	struct pu_stance from = { &callee->place, callee->arch, callee->is_call };
	struct pu_stance to = { &caller->place, caller->arch, caller->is_call };

	if (verdict)
		return verdict == CONFIRMED;
	verdict = pu_site_shift(caller) || pu_guess_confirms(surveyor->guesser, &from, &to) ?
			  CONFIRMED :
			  UNCONFIRMED;
	if (!pu_map_put(&walker->verdicts, (uintptr_t)callee, (uintptr_t)caller, verdict))
		pu_out_of_memory(surveyor->context);
	return verdict == CONFIRMED;
}

/* The trace of the address that a step led to. If that is no caller, NULL and walk->stop. */
static const struct pu_trace *find_caller(struct walk *walk, const struct pu_frame *callee,
					  uint64_t pc, uint8_t step_flags)
{
	const struct pu_trace *trace = pu_trace_find(&walk->walker->cache, &walk->view, pc,
						     !(step_flags & PU_STEP_SIGNAL));
	bool is_code = trace->step.kind != PU_STEP_STOP || trace->step.operand != PU_STOP_UNMAPPED;

	if (is_code && (!(step_flags & PU_STEP_GUESSED) ||
			confirm(walk->walker, pu_site_of(callee->location), trace->site)))
		return trace;
	walk->stop = PU_STOP_UNMAPPED;
	return nullptr;
}

/*
 * A table that runs out of stack is not at fault, nor is JIT code's frame pointer. Without a table,
 * only a leaf has a second row.
 */
static bool deserves_second_guess(const struct walk *walk, const struct pu_site *site)
{
	if (walk->has_second_guessed || site->step.kind == PU_STEP_STOP ||
	    site->step.flags & PU_STEP_SIGNAL)
		return false;
	if (site->step.method != PU_METHOD_CFI)
		return !site->is_call && (!site->place.jit_code || walk->stop == PU_STOP_UNMAPPED);
	return walk->stop != PU_STOP_COPY_EXHAUSTED && walk->stop != PU_STOP_PAGE_ABSENT;
}

/* Asks the code, once in a walk, for the caller that a frame's own step has not led to. */
static const struct pu_trace *take_second_guess(struct walk *walk, const struct pu_frame *frame,
						struct position *at)
{
	struct pu_site *site = pu_site_of(frame->location);
	enum pu_stop first_stop = walk->stop;
	const struct pu_trace *trace = nullptr;
	const struct pu_row *row;

	if (!deserves_second_guess(walk, site) ||
	    !(row = pu_site_second_row(&walk->walker->cache.surveyor, site)))
		return nullptr;
	if (pu_row_is_root(row)) {
		walk->stop = PU_STOP_WHOLE;
		return nullptr;
	}
	walk->has_second_guessed = true;
	walk->exact_frame = nullptr;
	if (catch_up(walk, frame) &&
	    pu_registers_unwind(&walk->exact, &walk->thread, row, &walk->stop)) {
		walk->exact_frame++;
		*at = exact_position(walk);
		trace = find_caller(walk, frame, at->pc, PU_STEP_GUESSED);
	}
	walk->stop = first_stop;
	return trace;
}

/* Adds the caller of any frame and returns its trace, or else sets walk->stop. */
static PU_NOINLINE const struct pu_trace *add_caller(struct walk *walk, struct pu_step step)
{
	struct position *at = &walk->at;
	const struct pu_trace *trace = nullptr;
	bool is_call;

	if (take_step(walk, step, walk->frame, at))
		trace = find_caller(walk, walk->frame, at->pc, step.flags);
	if (!trace) {
		step.method = step.method == PU_METHOD_CFI ? PU_METHOD_INSTRUCTIONS :
							     PU_METHOD_FRAME_POINTER;
		trace = take_second_guess(walk, walk->frame, at);
	}
	if (trace && walk->frame == walk->last)
		walk->stop = PU_STOP_TOO_DEEP;
	if (!trace || walk->frame == walk->last)
		return nullptr;
	is_call = !(step.flags & PU_STEP_SIGNAL) && !(trace->step.flags & PU_STEP_TRAMPOLINE);
	*++walk->frame = (struct pu_frame){ at->pc - is_call, &trace->site->place.location,
					    step.method, is_call };
	return trace;
}

static bool is_ordinary(const struct pu_step *step)
{
	return step->kind == PU_STEP_PLAIN &&
	       !(step->flags & ~(PU_STEP_FROM_FP | PU_STEP_FP_SAVED));
}

/* Whether a return address with this step is a caller's, whatever led to it. */
static bool is_plain_caller(const struct pu_step *step)
{
	return !(step->flags & PU_STEP_TRAMPOLINE) &&
	       (step->kind != PU_STEP_STOP || step->operand != PU_STOP_UNMAPPED);
}

/*
 * A short cut through add_caller() for nearly every frame, as far as it goes. Returns the trace of
 * the frame that it got to. The word size is a constant in each copy of this loop.
 */
static PU_ALWAYS_INLINE const struct pu_trace *
add_ordinary_callers(struct walk *walk, const struct pu_trace *trace, unsigned word_size)
{
	const struct pu_stack stack = walk->thread.stack;
	const uint64_t last_slot = stack.size - word_size, mask = walk->thread.return_address_mask;
	const uint32_t tag = walk->view.tag | true;
	struct pu_trace_cache *cache = &walk->walker->cache;
	struct pu_frame *frame = walk->frame, *last = walk->last;
	/* These count from the start of the copy. */
	uint64_t sp = walk->at.sp - stack.start, fp = walk->at.fp - stack.start;

	if (stack.swap || stack.size < word_size || walk->at.lacking & PU_STEP_FROM_FP)
		return trace;
	while (is_ordinary(&trace->step) && frame != last) {
		const struct pu_step *step = &trace->step;
		uint64_t cfa = (step->flags & PU_STEP_FROM_FP ? fp : sp) + step->cfa_offset;
		uint64_t pc_slot = cfa + step->return_offset, fp_slot = cfa + step->fp_offset;
		uint64_t pc, saved_fp;
		const struct pu_trace *caller;

		if (cfa <= sp || cfa > stack.size || pc_slot > last_slot || fp_slot > last_slot)
			break;
		pu_prefetch(stack.bytes + cfa + PREFETCH_DISTANCE);
		pc = pu_load_word(stack.bytes + pc_slot, word_size) & mask;
		saved_fp = pu_load_word(stack.bytes + fp_slot, word_size) - stack.start;
		caller = pu_trace_entry(cache, pc, tag);
		if (caller->pc != pc || caller->tag != tag || !is_plain_caller(&caller->step))
			break;
		*++frame = (struct pu_frame){ pc - 1, &caller->site->place.location, step->method,
					      true };
		fp = step->flags & PU_STEP_FP_SAVED ? saved_fp : fp;
		sp = cfa;
		trace = caller;
	}
	if (frame != walk->frame)
		walk->at = (struct position){ .pc = trace->pc,
					      .sp = stack.start + sp,
					      .fp = stack.start + fp,
					      .lacking = PU_STEP_RETURN_IN_LINK };
	walk->frame = frame;
	return trace;
}

static void add_frames(struct walk *walk)
{
	const struct pu_trace *trace =
		pu_trace_find(&walk->walker->cache, &walk->view, walk->at.pc, false);

	*walk->frame = (struct pu_frame){ walk->at.pc, &trace->site->place.location,
					  PU_METHOD_SAMPLE, false };
	while (trace) {
		trace = walk->thread.stack.word_size == 8 ? add_ordinary_callers(walk, trace, 8) :
							    add_ordinary_callers(walk, trace, 4);
		trace = add_caller(walk, trace->step);
	}
}

/* A guess that led nowhere shows only that it was no evidence. */
static enum pu_stop final_stop(const struct walk *walk)
{
	const struct pu_site *outermost = pu_site_of(walk->frame->location);
	enum pu_stop stop = walk->stop;
	bool is_cut = stop == PU_STOP_COPY_EXHAUSTED || stop == PU_STOP_PAGE_ABSENT ||
		      stop == PU_STOP_TOO_DEEP || walk->thread.stack.was_left;

	if (outermost->step.flags & PU_STEP_GUESSED && pu_stop_is_broken(stop) && !is_cut)
		return pu_why_no_evidence(outermost);
	return stop;
}

bool pu_walker_thread(struct pu_walker *walker, const struct pu_walk_input *input,
		      struct pu_thread *thread)
{
	struct pu_register_map *map = &walker->register_map;
	const struct pu_arch *arch = input->arch;

	if (map->arch != arch || map->perf_mask != input->register_mask)
		pu_register_map_init(map, arch, input->register_mask);
	if (!knows(map->known, arch->pc_column) || !knows(map->known, arch->sp_column))
		return false;
	*thread = (struct pu_thread){
		.map = map,
		.registers = input->registers,
		.stack = { .bytes = input->stack,
			   .size = input->stack_size,
			   .is_full = input->stack_size >= input->stack_room,
			   .swap = input->swap,
			   .word_size = arch->word_size },
		.return_address_mask =
			pu_arch_return_address_mask(arch, input->layout->address_bits),
	};
	thread->stack.start = pu_thread_register(thread, arch->sp_column);
	return true;
}

enum pu_stop pu_walk(struct pu_walker *walker, const struct pu_walk_input *input,
		     struct pu_frame *frames, size_t capacity, size_t *count)
{
	struct walk walk; /* Not cleared, as most of it is the full tier's. */

	*count = 0;
	if (!pu_walker_thread(walker, input, &walk.thread))
		return PU_STOP_REGISTER_MISSING;
	if (!capacity)
		return PU_STOP_TOO_DEEP;
	walk.walker = walker;
	walk.view = pu_view_of(input->layout, input->arch, input->time);
	walk.frames = walk.frame = frames;
	walk.last = &frames[capacity - 1];
	walk.at = sampled_position(&walk.thread);
	walk.stop = PU_STOP_WHOLE;
	walk.exact_frame = nullptr;
	walk.has_second_guessed = false;
	add_frames(&walk);
	*count = walk.frame - frames + 1;
	return final_stop(&walk);
}

struct pu_walker *pu_walker_create(struct pu_sites *sites)
{
	struct pu_walker *walker = aligned_alloc(alignof(struct pu_walker), sizeof(*walker));

	if (!walker)
		return nullptr;
	memset(walker, 0, sizeof(*walker));
	if (pu_surveyor_init(&walker->cache.surveyor, sites))
		return walker;
	pu_walker_free(walker);
	return nullptr;
}

void pu_walker_free(struct pu_walker *walker)
{
	if (!walker)
		return;
	pu_surveyor_destroy(&walker->cache.surveyor);
	pu_array_free(&walker->cache.unnamed);
	pu_map_free(&walker->verdicts);
	free(walker);
}
