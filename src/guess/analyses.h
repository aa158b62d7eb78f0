/* The ways of reading a frame from code. Each takes code whose instruction set has been chosen. */
#pragma once

#include "guess/explorer.h"
#include "guess/finding.h"

enum pu_certainty {
	PU_NOT_FOUND,
	PU_PLAUSIBLE, /* It takes a computed jump for a tail call, or for a `switch`. */
	PU_FOUND,
};

/* Follows the code from the place to a return. This needs no symbols. */
enum pu_certainty pu_read_to_return(struct pu_explorer *explorer, const struct pu_code *code,
				    struct pu_finding *finding);

/* The same, but it passes no call: there, a table tells the frame. */
bool pu_read_to_call(struct pu_explorer *explorer, const struct pu_code *code,
		     const struct pu_call_rows *calls, struct pu_finding *finding);

/* Follows the code from the start of its function to the place. `calls` is how many that passed. */
enum pu_certainty pu_read_from_entry(struct pu_explorer *explorer, const struct pu_code *code,
				     struct pu_finding *finding, unsigned *calls);

/* These two are for architectures with a link register, whose calls push no arguments. */
bool pu_opens_frame(const struct pu_arch *arch, const struct pu_instruction *instruction);
/* Takes the nearest prologue before the place for the start of its function. */
bool pu_find_link_save(const struct pu_code *code, struct pu_routine *function);

/* Where the caller's state is, given one that was reached from a function's entry. */
bool pu_read_saved_state(const struct pu_state *state, struct pu_value entry_sp,
			 struct pu_finding *finding);

/* For a function that starts at `entry` and slides its stack pointer within an aligned block. */
bool pu_read_sliding_frame(const struct pu_code *code, uint64_t entry, struct pu_arena *arena,
			   struct pu_row *row);

/* Whether an address is in one of the linker's tables of stubs. */
bool pu_is_in_plt(const struct pu_code *code, uint64_t address);

/*
 * The first entry of .plt enters the dynamic linker with extra words on the stack. Returns whether
 * the address is that of its jump, and if so the frame as it is there.
 */
bool pu_read_plt_header(const struct pu_code *code, uint64_t address, struct pu_finding *finding);

/* Whether code that is called at `entry` can get to where `callee` stands, with no further call. */
bool pu_can_lead_to(struct pu_explorer *explorer, const struct pu_code *code, uint64_t entry,
		    const struct pu_code *callee);

bool pu_is_root(const struct pu_code *code, bool has_table);

bool pu_is_go(const struct pu_elf *elf);
bool pu_ends_go_stack(const struct pu_code *code, enum pu_stop *why);

/* Whether a thread that clone() has just made stands here too, with nothing on its stack. */
bool pu_can_start_thread(struct pu_explorer *explorer, const struct pu_code *code);

/* Whether the place is the first instruction that its program runs. */
bool pu_is_at_entry(const struct pu_code *code);

/* Whether the place is also where a thread stands while its first function's exit() runs. */
bool pu_can_end_thread(const struct pu_code *code, uint64_t fde_start);
