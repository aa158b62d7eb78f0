/* Finds and reads the FDEs of one .eh_frame or .debug_frame. Once set up, any thread may. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"
#include "binary/elf.h"

/* One function's unwind information, together with what its CIE says. */
struct pu_fde {
	const struct pu_cfi *cfi;
	uint64_t start, end;
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_column;
	uint8_t pointer_encoding;
	bool is_signal;
	struct pu_cursor cie_program, program;
};

struct pu_fde_position {
	uint64_t start;	 /* Of the function. */
	uint64_t offset; /* Of its FDE in the section. */
};

struct pu_cfi {
	struct pu_section section;
	bool is_eh_frame, swap;
	uint8_t word_size;
	size_t fde_count;
	/* The FDEs by address: the linker's table if there is one, else ours. */
	const uint8_t *search_table;
	uint64_t search_base;
	PU_ARRAY(struct pu_fde_position) positions;
};

/* These return false if memory has run out. A file that lacks the section has no FDEs. */
[[nodiscard]] bool pu_cfi_from_eh_frame(struct pu_cfi *cfi, struct pu_elf *elf);
[[nodiscard]] bool pu_cfi_from_debug_frame(struct pu_cfi *cfi, struct pu_elf *elf);
[[nodiscard]] bool pu_cfi_from_memory(struct pu_cfi *cfi, const struct pu_section *eh_frame,
				      unsigned word_size, bool swap);
void pu_cfi_free(struct pu_cfi *cfi);

/* The number of FDEs that start at or before an address. Only the last of them can cover it. */
size_t pu_cfi_count_up_to(const struct pu_cfi *cfi, uint64_t vaddr);

/* The FDEs are numbered in order of address. */
struct pu_fde_position pu_cfi_position(const struct pu_cfi *cfi, size_t index);
/* False if the FDE is damaged. */
bool pu_cfi_fde(const struct pu_cfi *cfi, size_t index, struct pu_fde *fde);

/* Reads an address in a DW_EH_PE_ encoding. The cursor must be within the section. */
uint64_t pu_cfi_read_pointer(const struct pu_cfi *cfi, struct pu_cursor *cursor, uint8_t encoding);
