/* First frames that no table marks as such. */
#include "guess/analyses.h"

#include <string.h>

enum { MAX_ENTRY_INSTRUCTIONS = 48 };

/* makecontext() gives its function a return address that follows no call. */
static bool is_context_exit(const struct pu_code *code)
{
	const struct pu_code_pattern *exits = code->arch->decoder->context_exits;
	uint8_t bytes[sizeof(exits->bytes)];

	return exits && pu_patterns_match(exits, bytes,
					  pu_code_read(code, code->resume, bytes, sizeof(bytes)));
}

/* Where a goroutine or a thread of Go's starts, or moves to a stack that has no way back. */
static bool is_go_root(const struct pu_code *code)
{
	static const char *const roots[] = {
		"runtime.goexit",
		"runtime.mstart",
		"runtime.rt0_go",
		"runtime.clone",
	};
	struct pu_function function;
	struct pu_section section;

	if (!pu_elf_section(code->elf, ".go.buildinfo", &section) ||
	    !pu_code_function(code, pu_code_place(code), &function))
		return false;
	for (size_t i = 0; i < PU_COUNT(roots); i++) {
		size_t length = strlen(roots[i]);

		if (strncmp(function.name, roots[i], length) == 0 &&
		    (!function.name[length] || strcmp(function.name + length, ".abi0") == 0))
			return true;
	}
	return false;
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
	return (code->is_call && is_context_exit(code)) || is_go_root(code) ||
	       (!has_table && is_entry_code(code));
}
