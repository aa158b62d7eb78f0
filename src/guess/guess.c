/* Chooses among the analyses. A short stack is better than a wrong frame. */
#include "guess/guess.h"

#include "guess/analyses.h"

#include <stdlib.h>
#include <string.h>

struct pu_guesser {
	struct pu_disassembler disassembler;
	struct pu_explorer explorer;
	struct pu_arena *expressions;
	const struct pu_elf *last_elf; /* Every new site is asked about, and most share a file. */
	bool is_last_go;
};

struct pu_guesser *pu_guesser_new(struct pu_context *context, struct pu_arena *arena)
{
	struct pu_guesser *guesser = calloc(1, sizeof(*guesser));

	if (!guesser)
		return nullptr;
	guesser->disassembler.context = context;
	guesser->expressions = arena;
	return guesser;
}

void pu_guesser_free(struct pu_guesser *guesser)
{
	if (!guesser)
		return;
	pu_disassembler_destroy(&guesser->disassembler);
	pu_explorer_destroy(&guesser->explorer);
	free(guesser);
}

static bool open_code(struct pu_guesser *guesser, const struct pu_stance *stance,
		      struct pu_code *code)
{
	pu_disassembler_trim(&guesser->disassembler);
	return pu_code_init(code, &guesser->disassembler, stance);
}

static bool is_jit(const struct pu_stance *stance)
{
	return stance->place->location.module->kind == PU_MODULE_JIT;
}

static bool is_go(struct pu_guesser *guesser, const struct pu_elf *elf)
{
	if (elf != guesser->last_elf)
		guesser->is_last_go = elf && pu_is_go(elf);
	guesser->last_elf = elf;
	return guesser->is_last_go;
}

bool pu_guess_is_root(struct pu_guesser *guesser, const struct pu_stance *stance, bool has_table)
{
	struct pu_code code;

	return open_code(guesser, stance, &code) && pu_is_root(&code, has_table);
}

bool pu_guess_ends_go_stack(struct pu_guesser *guesser, const struct pu_stance *stance,
			    enum pu_stop *why)
{
	struct pu_code code;

	return open_code(guesser, stance, &code) && is_go(guesser, code.elf) &&
	       pu_ends_go_stack(&code, why);
}

static bool is_by_frame_pointer(const struct pu_finding *finding, const struct pu_arch *arch)
{
	struct pu_finding usual;

	pu_finding_by_frame_pointer(&usual, arch);
	return pu_value_equals(finding->return_address, usual.return_address);
}

static bool read_file_code(struct pu_explorer *explorer, const struct pu_code *code,
			   struct pu_finding *finding)
{
	struct pu_finding from_entry;
	enum pu_certainty forward;
	unsigned calls;

	/* A call that never returns may have constants behind it, which read as any code at all. */
	if (code->is_call && code->arch->decoder->has_literal_pools && pu_code_call_before(code) &&
	    pu_read_from_entry(explorer, code, finding, &calls) == PU_FOUND)
		return true;
	forward = pu_read_to_return(explorer, code, finding);
	if (forward == PU_FOUND)
		return true;
	if (pu_read_from_entry(explorer, code, &from_entry, &calls) <= forward)
		return forward != PU_NOT_FOUND;
	*finding = from_entry;
	return true;
}

/*
 * A runtime's calls follow no ABI: a callee may drop its arguments, or build its caller's frame.
 * So the stack pointer is trusted only where no call is passed, or where there is no frame pointer.
 */
static bool read_jit_code(struct pu_explorer *explorer, const struct pu_code *code,
			  struct pu_finding *finding)
{
	unsigned calls;

	if (pu_read_from_entry(explorer, code, finding, &calls) == PU_FOUND &&
	    (is_by_frame_pointer(finding, code->arch) || (!calls && !code->is_call)))
		return true;
	return pu_read_to_return(explorer, code, finding) == PU_FOUND;
}

static bool is_interrupted_v8(const struct pu_code *code)
{
	return code->jit && !code->is_call && pu_call_push_size(code->arch) &&
	       strncmp(code->jit->name, "JS:", 3) == 0;
}

/*
 * V8 checks for deoptimization before it makes a frame, and has reserved no slot by the end of this
 * stretch. So the word on top of the stack is the return address, or else plainly no code address.
 */
static bool can_precede_frame(const struct pu_code *code)
{
	enum { V8_PROLOGUE_SIZE = 20 };
	const struct pu_jit_code *jit = code->jit;

	if (!jit || code->is_call)
		return false;
	return code->resume == jit->start ||
	       (code->resume - jit->start <= V8_PROLOGUE_SIZE && is_interrupted_v8(code));
}

/* Runtimes keep a frame pointer for profilers, and all that is known may be where code starts. */
static void assume_jit_frame(const struct pu_code *code, struct pu_finding *finding)
{
	/* A first instruction of one byte is the push of the frame pointer. */
	if (is_interrupted_v8(code) && code->resume == code->jit->start + 1)
		pu_finding_by_depth(finding, code->arch, code->arch->word_size);
	else if (can_precede_frame(code))
		pu_finding_by_depth(finding, code->arch, 0);
	else
		pu_finding_by_frame_pointer(finding, code->arch);
}

/* If that was refuted, the frame is there after all, or else V8 has just taken it down. */
static bool assume_the_contrary(const struct pu_code *code, struct pu_finding *finding)
{
	if (can_precede_frame(code)) {
		pu_finding_by_frame_pointer(finding, code->arch);
		return true;
	}
	pu_finding_by_depth(finding, code->arch, 0);
	return is_interrupted_v8(code);
}

static bool write_row(struct pu_guesser *guesser, const struct pu_finding *finding,
		      const struct pu_arch *arch, struct pu_row *row)
{
	return pu_finding_to_row(finding, arch, guesser->expressions, row) ||
	       pu_out_of_memory(guesser->disassembler.context);
}

static bool find_frame(struct pu_guesser *guesser, const struct pu_stance *stance,
		       struct pu_finding *finding)
{
	struct pu_explorer *explorer = &guesser->explorer;
	struct pu_code code;
	unsigned sets = open_code(guesser, stance, &code) ? pu_code_instruction_sets(&code) : 0;

	while (pu_code_next_set(&code, &sets))
		if (code.elf ? read_file_code(explorer, &code, finding) :
			       read_jit_code(explorer, &code, finding))
			return true;
	if (is_jit(stance))
		assume_jit_frame(&code, finding);
	return is_jit(stance);
}

bool pu_guess_row(struct pu_guesser *guesser, const struct pu_stance *stance, struct pu_row *row,
		  enum pu_method *method)
{
	struct pu_finding finding;

	if (!find_frame(guesser, stance, &finding))
		return false;
	*method = is_by_frame_pointer(&finding, stance->arch) ? PU_METHOD_FRAME_POINTER :
								PU_METHOD_INSTRUCTIONS;
	return write_row(guesser, &finding, stance->arch, row);
}

bool pu_guess_row_between_calls(struct pu_guesser *guesser, const struct pu_stance *stance,
				const struct pu_call_rows *calls, struct pu_row *row)
{
	struct pu_finding finding;
	struct pu_code code;
	unsigned sets = open_code(guesser, stance, &code) ? pu_code_instruction_sets(&code) : 0;

	while (pu_code_next_set(&code, &sets))
		if (pu_read_to_call(&guesser->explorer, &code, calls, &finding))
			return write_row(guesser, &finding, code.arch, row);
	return false;
}

bool pu_guess_second_row(struct pu_guesser *guesser, const struct pu_stance *stance, bool has_table,
			 struct pu_row *row)
{
	uint64_t entry = stance->place->location.function_vaddr;
	struct pu_finding finding;
	enum pu_method method;
	struct pu_code code;

	if (!open_code(guesser, stance, &code))
		return !has_table && assume_the_contrary(&code, &finding) &&
		       write_row(guesser, &finding, stance->arch, row);
	if (has_table ? pu_is_at_entry(&code) || pu_can_end_thread(&code, entry) :
			pu_can_start_thread(&guesser->explorer, &code)) {
		*row = (struct pu_row){ .rule_count = 1, .rules[0].kind = PU_RULE_UNDEFINED };
		return true;
	}
	return has_table && (pu_read_sliding_frame(&code, entry, guesser->expressions, row) ||
			     pu_guess_row(guesser, stance, row, &method));
}

bool pu_guess_confirms(struct pu_guesser *guesser, const struct pu_stance *callee,
		       const struct pu_stance *caller)
{
	struct pu_code from, to;
	enum pu_stop why;
	struct pu_row row;

	if (!open_code(guesser, caller, &from))
		return is_jit(caller) || pu_guess_signal_row(caller, &row);
	pu_code_init(&to, &guesser->disassembler, callee);
	for (unsigned sets = pu_code_instruction_sets(&from); pu_code_next_set(&from, &sets);) {
		const struct pu_instruction *call = pu_code_call_before(&from);

		/* A runtime redirects its calls after it has dumped them. */
		if (call && (!call->has_target || !from.elf ||
			     pu_can_lead_to(&guesser->explorer, &from, call->target, &to)))
			return true;
	}
	return pu_guess_signal_row(caller, &row) || pu_is_root(&from, true) ||
	       (pu_guess_ends_go_stack(guesser, caller, &why) && why == PU_STOP_WHOLE);
}
