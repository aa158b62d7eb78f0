/* An open ELF file. Any number of threads may call these, and what they yield lasts with the file.
 */
#pragma once

#include "base/build_id.h"

#include <libelf.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Bytes of a file, and the address that the first one has. */
struct pu_section {
	const uint8_t *bytes;
	size_t size;
	uint64_t vaddr;
};

struct pu_segment {
	uint32_t type, flags;
	uint64_t file_offset, vaddr, file_size;
};

struct pu_elf {
	const char *path; /* Where it was found. */
	unsigned machine, word_size;
	bool swap; /* It is not in the host's byte order. */
	uint64_t entry_vaddr;
	struct pu_build_id build_id;
	const struct pu_segment *segments;
	size_t segment_count;

	Elf *handle; /* libelf loads on demand and does not lock: hold `lock` to use this. */
	pthread_mutex_t lock;
};

/* Decompressed if need be. False if the section is absent, empty or has no bytes in this file. */
bool pu_elf_section(struct pu_elf *elf, const char *name, struct pu_section *section);

/* The first segment of a type, such as PT_GNU_EH_FRAME. */
bool pu_elf_segment(struct pu_elf *elf, uint32_t type, struct pu_section *section);

/* From an address to the end of its PT_LOAD, for a table that no section header describes. */
bool pu_elf_rest_of_segment(struct pu_elf *elf, uint64_t vaddr, struct pu_section *section);

/* Copies loaded bytes, such as code. Returns how many there were. */
size_t pu_elf_read(struct pu_elf *elf, uint64_t vaddr, void *buffer, size_t size);

/* The address of code at a file offset. Of segments that share a page, the executable one counts.
 */
bool pu_elf_code_vaddr(const struct pu_elf *elf, uint64_t file_offset, uint64_t *vaddr);
