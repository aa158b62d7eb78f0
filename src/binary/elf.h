/* An open ELF file. Any thread may call these, and what they yield lasts as long as the file. */
#pragma once

#include "base/build_id.h"
#include "base/context.h"
#include "binary/image.h"

#include <libelf.h>
#include <pthread.h>
#include <stdint.h>

/* Bytes of a file, and the address that the first one has. */
struct pu_section {
	const uint8_t *bytes;
	size_t size;
	uint64_t vaddr;
};

struct pu_segment {
	uint32_t type, flags;
	uint64_t file_offset, vaddr, file_size, memory_size;
};

struct pu_elf {
	const char *path; /* Where it was found. */
	unsigned machine, word_size;
	bool swap; /* It is not in the host's byte order. */
	uint64_t entry_vaddr;
	struct pu_build_id build_id;
	const struct pu_segment *segments;
	size_t segment_count;

	/* libelf does not lock: hold `lock` to use this. It sees only the headers and the notes. */
	Elf *handle;
	pthread_mutex_t lock;

	struct pu_context *context;
	struct pu_image image;
	struct pu_elf_section *sections;
	size_t section_count;
	atomic_bool has_changed; /* The user has been told that the file changed under us. */
};

/*
 * Takes over the file's descriptor, which only a mirror keeps. Both return NULL if the bytes are
 * not ELF or memory has run out.
 */
struct pu_elf *pu_elf_open(struct pu_context *context, struct pu_file *file, bool is_mirrored);
/* Takes over an image that is allocated or borrowed. */
struct pu_elf *pu_elf_from_image(struct pu_context *context, const char *name,
				 struct pu_image image);
/* Opens the MiniDebugInfo inside a file, or returns NULL. */
struct pu_elf *pu_elf_open_mini_debug(struct pu_elf *elf);
void pu_elf_close(struct pu_elf *elf);

/* Whether a section has bytes in this file. It reads none of them. */
bool pu_elf_has_section(const struct pu_elf *elf, const char *name);

/* False for a separate debug file, which keeps the code's addresses but not its bytes. */
bool pu_elf_has_code(const struct pu_elf *elf);

/* Decompressed if need be. False if the section is absent, empty or has no bytes in this file. */
bool pu_elf_section(struct pu_elf *elf, const char *name, struct pu_section *section);

/* The first segment of a type, such as PT_GNU_EH_FRAME. */
bool pu_elf_segment(struct pu_elf *elf, uint32_t type, struct pu_section *section);

/* From an address to the end of its PT_LOAD, for a table that no section header describes. */
bool pu_elf_rest_of_segment(struct pu_elf *elf, uint64_t vaddr, struct pu_section *section);

/* Copies loaded bytes, such as code. Returns how many there were. */
size_t pu_elf_read(struct pu_elf *elf, uint64_t vaddr, void *buffer, size_t size);

/* The address of code at a file offset. Of segments sharing a page, the executable one counts. */
bool pu_elf_code_vaddr(const struct pu_elf *elf, uint64_t file_offset, uint64_t *vaddr);
