/* Procedure linkage tables, for which only some linkers write unwind tables. */
#include "guess/analyses.h"

enum { MAX_HEADER_INSTRUCTIONS = 8 };

static bool is_in_section(const struct pu_code *code, const char *name, uint64_t address,
			  struct pu_section *section)
{
	return code->elf && pu_elf_section(code->elf, name, section) &&
	       address - section->vaddr < section->size;
}

bool pu_is_in_plt(const struct pu_code *code, uint64_t address)
{
	static const char *const names[] = { ".plt", ".plt.got", ".plt.sec", ".iplt" };
	struct pu_section section;

	for (size_t i = 0; i < PU_COUNT(names); i++)
		if (is_in_section(code, names[i], address, &section))
			return true;
	return false;
}

/* Runs the header up to its jump. Returns false unless that jump is at `address`. */
static bool run_header(const struct pu_code *code, uint64_t start, uint64_t address,
		       struct pu_state *state)
{
	pu_state_init(state, code->arch);
	for (unsigned i = 0; i < MAX_HEADER_INSTRUCTIONS && start < address; i++) {
		const struct pu_instruction *instruction = pu_code_instruction(code, start);

		if (!instruction || instruction->flow != PU_FLOW_NEXT)
			return false;
		pu_state_apply(state, instruction);
		start += instruction->size;
	}
	return start == address;
}

bool pu_read_plt_header(const struct pu_code *code, uint64_t address, struct pu_finding *finding)
{
	const struct pu_arch *arch = code->arch;
	struct pu_value sp = pu_value_of(arch->sp_column);
	struct pu_section plt;
	struct pu_state state;
	int64_t depth, offset;

	/* A static program's table has no header, and so pushes nothing. */
	if (!is_in_section(code, ".plt", address, &plt) ||
	    !run_header(code, plt.vaddr, address, &state) ||
	    !pu_value_distance(sp, pu_state_sp(&state), &depth) || depth <= 0)
		return false;

	/* On x86 the resolver gets two words, of which the stub may have pushed one. */
	pu_finding_by_depth(finding, arch, pu_call_push_size(arch) ? 2 * arch->word_size : depth);
	for (size_t i = 0; i < state.slot_count; i++)
		if (!pu_call_push_size(arch) &&
		    pu_value_equals(state.slots[i].content, pu_value_of(arch->link_column)) &&
		    pu_value_distance(state.slots[i].address, pu_state_sp(&state), &offset))
			finding->return_address = pu_value_load(pu_value_add(sp, offset));
	return true;
}
