/*
 * Rows for code that has no unwind table, and the evidence that a caller found by one is real.
 * Whatever these functions yield is a fact about the code, never about one sample.
 */
#pragma once

#include "binary/place.h"
#include "table/row.h"

/* Decoders and scratch space. One thread at a time. */
struct pu_guesser;

/* Rows' expressions go in `arena`. Returns NULL if memory has run out. */
struct pu_guesser *pu_guesser_new(struct pu_context *context, struct pu_arena *arena);
void pu_guesser_free(struct pu_guesser *guesser);

/* A place where a thread stands. */
struct pu_stance {
	const struct pu_place *place;
	const struct pu_arch *arch;
	bool is_call; /* The place is the last byte of a call, and the thread resumes after it. */
};

/* Whether the thread resumes at a signal trampoline, and if so its row. */
bool pu_guess_signal_row(const struct pu_stance *stance, struct pu_row *row);

/*
 * Whether this is a first frame though no table says so, as in the entry code of a program or of
 * its interpreter. `has_table` tells whether CFI covers the place.
 */
bool pu_guess_is_root(struct pu_guesser *guesser, const struct pu_stance *stance, bool has_table);

/* Whether the Go runtime begins a stack here or has changed stacks, and which. */
bool pu_guess_ends_go_stack(struct pu_guesser *guesser, const struct pu_stance *stance,
			    enum pu_stop *why);

/* Reads the code for a row. The method is PU_METHOD_INSTRUCTIONS or PU_METHOD_FRAME_POINTER. */
bool pu_guess_row(struct pu_guesser *guesser, const struct pu_stance *stance, struct pu_row *row,
		  enum pu_method *method);

/* A table that holds only at calls. `find` gets the address of a call's last byte. */
struct pu_call_rows {
	bool (*find)(const void *table, uint64_t vaddr, struct pu_row *row);
	const void *table;
};

/* The row between calls, from the code up to the next call or return. It assumes nothing. */
bool pu_guess_row_between_calls(struct pu_guesser *guesser, const struct pu_stance *stance,
				const struct pu_call_rows *calls, struct pu_row *row);

/*
 * For a frame whose row has failed a sample: another, to be confirmed like any guess. In place of a
 * table that is wrong, or needs what lies below the stack pointer, it comes from the code. For JIT
 * code it is with or without a frame. Where the failure shows that the thread is new or exiting, it
 * is the row of a first frame. The location must have its function_vaddr.
 */
bool pu_guess_second_row(struct pu_guesser *guesser, const struct pu_stance *stance, bool has_table,
			 struct pu_row *row);

/* Whether `caller` follows a call that can have led to `callee`. The walker caches the answer. */
bool pu_guess_confirms(struct pu_guesser *guesser, const struct pu_stance *callee,
		       const struct pu_stance *caller);
