/* First frames that no table marks as such. */
#include "guess/analyses.h"

#include <string.h>

enum { MAX_ENTRY_INSTRUCTIONS = 48, MAX_STEPS_TO_THREAD = 12 };

static bool resumes_at(const struct pu_code *code, const struct pu_code_pattern *patterns)
{
	uint8_t bytes[sizeof(patterns->bytes)];
	uint64_t resume = pu_code_plain(code, code->resume);

	return patterns &&
	       pu_patterns_match(patterns, bytes, pu_code_read(code, resume, bytes, sizeof(bytes)));
}

/* makecontext() gives its function a return address that follows no call. */
static bool is_context_exit(const struct pu_code *code)
{
	return resumes_at(code, code->arch->decoder->context_exits) && !pu_code_call_before(code);
}

/*
 * Entry code runs straight on, makes a call and never returns. Some linkers give every library an
 * entry address, that of whichever function comes first.
 */
static bool is_entry_code(const struct pu_code *code)
{
	uint64_t address = code->elf->entry_vaddr, place = pu_code_place(code);
	bool has_called = false;

	if (place - pu_code_plain(code, address) >= MAX_ENTRY_INSTRUCTIONS * 8)
		return false;
	for (unsigned i = 0; i < MAX_ENTRY_INSTRUCTIONS; i++) {
		const struct pu_instruction *instruction = pu_code_instruction(code, address);

		if (!instruction)
			break;
		if (instruction->flow == PU_FLOW_RETURN)
			return false;
		address += instruction->size;
		has_called |= instruction->flow == PU_FLOW_CALL;
		if (!pu_falls_through(instruction) ||
		    (has_called && place < pu_code_plain(code, address)))
			break;
	}
	return has_called && place < pu_code_plain(code, address);
}

bool pu_is_root(const struct pu_code *code, bool has_table)
{
	if (!code->elf)
		return false;
	if (code->is_call && is_context_exit(code))
		return true;
	return !has_table &&
	       (resumes_at(code, code->arch->decoder->thread_exits) || is_entry_code(code));
}

static bool follows_system_call(const struct pu_code *code)
{
	const struct pu_code_pattern *call = &code->arch->decoder->system_call;
	uint8_t bytes[sizeof(call->bytes)];

	return call->size &&
	       pu_code_read(code, pu_code_plain(code, code->resume) - call->size, bytes,
			    call->size) == call->size &&
	       memcmp(bytes, call->bytes, call->size) == 0;
}

/* The child's branch begins as the ABI wants of a first frame: it clears the frame pointer. */
bool pu_can_start_thread(struct pu_explorer *explorer, const struct pu_code *code)
{
	const struct pu_state *state = &explorer->path.state;
	const struct pu_arch *arch = code->arch;

	if (code->is_call || !follows_system_call(code))
		return false;
	pu_explorer_start(explorer, code, code->resume);
	pu_explorer_limit(explorer, MAX_STEPS_TO_THREAD);
	while (pu_explorer_next(explorer)) {
		if (state->slot_count ||
		    !pu_value_equals(pu_state_sp(state), pu_value_of(arch->sp_column)))
			pu_explorer_end_path(explorer);
		else if (pu_value_equals(state->registers[arch->fp_column],
					 pu_value_of(PU_BASE_ZERO)))
			return true;
	}
	return false;
}

/* Some start files mark their frame as the first only after an endbr64. */
bool pu_is_at_entry(const struct pu_code *code)
{
	return code->elf && !code->is_call && code->resume == code->elf->entry_vaddr &&
	       is_entry_code(code);
}

/* clone()'s child ends with a system call, and the next FDE is for its parent's failure. */
bool pu_can_end_thread(const struct pu_code *code, uint64_t fde_start)
{
	return !code->is_call && code->resume == fde_start && follows_system_call(code);
}
