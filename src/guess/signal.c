/* Signal trampolines, which are known by their bytes. */
#include "guess/code.h"

#include <string.h>

static void fill_row(const struct pu_arch *arch, const struct pu_signal_frame *frame,
		     struct pu_row *row)
{
	row->return_column = arch->pc_column;
	row->is_signal = true;
	row->rule_count = 0;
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

/* A thread that has left its handler may be anywhere in the trampoline, or in its system call. */
static bool is_in_trampoline(const struct pu_code *code, const struct pu_signal_frame *frame,
			     unsigned passed)
{
	uint8_t bytes[sizeof(frame->code)];

	return pu_code_read(code, code->resume - passed, bytes, frame->code_size) ==
		       frame->code_size &&
	       memcmp(bytes, frame->code, frame->code_size) == 0;
}

bool pu_guess_signal_row(const struct pu_stance *stance, struct pu_row *row)
{
	const struct pu_arch *arch = stance->arch;
	struct pu_code code;

	pu_code_init(&code, NULL, stance);
	/* The nearest start first, as one trampoline can be the tail of another. */
	for (unsigned passed = 0; passed <= (code.is_call ? 0 : sizeof(arch->signal_frames->code));
	     passed++) {
		for (size_t i = 0; i < arch->signal_frame_count; i++) {
			const struct pu_signal_frame *frame = &arch->signal_frames[i];

			if (passed <= frame->code_size && is_in_trampoline(&code, frame, passed)) {
				fill_row(arch, frame, row);
				return true;
			}
		}
	}
	return false;
}
