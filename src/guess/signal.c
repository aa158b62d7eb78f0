/* Signal trampolines, which are known by their bytes. */
#include "guess/code.h"

#include <string.h>

static void start_row(const struct pu_arch *arch, struct pu_row *row)
{
	row->return_column = arch->pc_column;
	row->is_signal = true;
	row->rule_count = 0;
}

static void fill_row(const struct pu_arch *arch, const struct pu_signal_frame *frame,
		     struct pu_row *row)
{
	start_row(arch, row);
	for (unsigned i = 0; i < frame->column_count; i++) {
		struct pu_rule rule = {
			.kind = PU_RULE_AT_REGISTER,
			.column = frame->columns[i],
			.base = arch->sp_column,
			.offset = frame->registers_offset + i * arch->word_size,
		};

		if (rule.column == arch->sp_column)
			row->cfa = rule;
		else
			pu_row_set(row, rule);
	}
}

/* The kernel's own trampolines, whose file may be missing or may never have existed. */
static bool read_signal_module(const struct pu_stance *stance, struct pu_row *row)
{
	const struct pu_arch *arch = stance->arch;
	const struct pu_signal_module *module = &arch->signal_module;

	if (!module->path || !(stance->is_call || module->has_nothing_else) ||
	    strcmp(stance->place->location.module->path, module->path) != 0)
		return false;
	start_row(arch, row);
	row->cfa = (struct pu_rule){ .kind = PU_RULE_EXPRESSION,
				     .expression = module->expression,
				     .expression_size = module->expression_size };
	for (unsigned i = 0; i < arch->signal_frames->column_count; i++)
		pu_row_set(row, (struct pu_rule){ .kind = PU_RULE_AT_CFA,
						  .column = arch->signal_frames->columns[i],
						  .offset = i * arch->word_size });
	return true;
}

static bool starts_function(const struct pu_code *code)
{
	struct pu_routine function;

	return pu_code_function(code, pu_code_place(code), &function) &&
	       function.start == pu_code_place(code);
}

/*
 * A thread that has left its handler may be anywhere in the trampoline, or in its system call. The
 * nearest start counts, as one trampoline can be the tail of another.
 */
static const struct pu_signal_frame *find_trampoline(const struct pu_code *code)
{
	enum { REACH = sizeof(code->arch->signal_frames->code) };
	const struct pu_arch *arch = code->arch;
	uint8_t bytes[2 * REACH] = {};
	size_t behind =
		code->is_call ? 0 : pu_code_read_before(code, code->resume, bytes + REACH, REACH);

	pu_code_read(code, code->resume, bytes + REACH, REACH);
	for (size_t passed = 0; passed <= behind; passed++) {
		for (size_t i = 0; i < arch->signal_frame_count; i++) {
			const struct pu_signal_frame *frame = &arch->signal_frames[i];

			if (passed > frame->code_size ||
			    memcmp(bytes + REACH - passed, frame->code, frame->code_size) != 0)
				continue;
			/* Its system call returns to what may be the next function. */
			return passed == frame->code_size && starts_function(code) ? nullptr :
										     frame;
		}
	}
	return nullptr;
}

bool pu_guess_signal_row(const struct pu_stance *stance, struct pu_row *row)
{
	const struct pu_signal_frame *frame;
	struct pu_code code;

	if (!pu_code_init(&code, nullptr, stance))
		return read_signal_module(stance, row);
	frame = find_trampoline(&code);
	if (frame)
		fill_row(stance->arch, frame, row);
	return frame;
}
