/*
 * A binary is a body of code as a recording describes it, shared by every process that maps it.
 * Its file is looked for, and checked to be the recorded one, when it is first needed. Any number
 * of threads may call these functions, and a binary lasts while it is retained. Once its
 * file or its code has been asked for, it lasts as long as its catalog.
 */
#pragma once

#include "base/context.h"
#include "binary/elf.h"
#include "perfdata/record.h"

enum pu_binary_state {
	PU_BINARY_FOUND,
	PU_BINARY_MISSING,
	PU_BINARY_CHANGED, /* There is a file, but not the recorded one. */
	PU_BINARY_DAMAGED,
};

struct pu_binary {
	struct pu_module module; /* Its build_id is final once pu_binary_elf() has returned. */
	struct pu_context *context;
	int os_errno; /* Why its path could not be opened, if it is PU_BINARY_MISSING; else 0. */
	/* For PU_MODULE_KERNEL: */
	const char *reference_symbol; /* Such as "_text"; NULL for all but the kernel itself. */
	uint64_t reference_address;   /* Where that was at run time; 0 if hidden. */
	bool is_kernel_function;      /* One function, such as a BPF program, named by the path. */
};

/* All binaries of a session, an unwinder or a symbolizer. */
struct pu_catalog;

/*
 * `header` is NULL when there is no recording; a path then means the file that has it just now.
 * In that case and with `is_live`, a file is held open while it is mapped.
 * Returns NULL if memory has run out, as all of the catalog's functions do.
 */
struct pu_catalog *pu_catalog_new(struct pu_context *context, const struct pu_header *header,
				  bool is_live);
void pu_catalog_free(struct pu_catalog *catalog);

/* A build id that arrives among the records. Returns false if memory has run out. */
bool pu_catalog_note_build_id(struct pu_catalog *catalog, const struct pu_listed_build_id *listed);

/* Whether the mapping has no file behind it. It then belongs to its process's pu_catalog_jit(). */
bool pu_mmap_is_anonymous(const struct pu_mmap *mmap);

/*
 * The binary of a mapping that is not anonymous: a file, the vdso, the kernel or a module. It comes
 * retained, as do those of the next three.
 */
struct pu_binary *pu_catalog_mapped(struct pu_catalog *catalog, const struct pu_mmap *mmap);
struct pu_binary *pu_catalog_kernel_function(struct pu_catalog *catalog, const char *name);
struct pu_binary *pu_catalog_image(struct pu_catalog *catalog, const char *name, const void *image,
				   size_t size);
/* Makes the binary for all JIT code of one run of one program. */
struct pu_binary *pu_catalog_jit(struct pu_catalog *catalog, int32_t pid);

/* Address spaces count their mappings, so that what none maps is let go. NULL may be released. */
void pu_binary_retain(struct pu_binary *binary);
void pu_binary_release(struct pu_binary *binary);

/* The file, or NULL. The first call looks for it, and logs why if it cannot be used. */
struct pu_elf *pu_binary_elf(struct pu_binary *binary);
enum pu_binary_state pu_binary_state(struct pu_binary *binary);
/* A sentence that says why the file cannot be used, or NULL if it can. */
const char *pu_binary_problem(struct pu_binary *binary);

/* The separate debug file, or NULL. The first call looks for it. */
struct pu_elf *pu_binary_debug_elf(struct pu_binary *binary);

/* MiniDebugInfo: the small symbol table that a stripped file carries compressed, or NULL. */
struct pu_elf *pu_binary_mini_debug_elf(struct pu_binary *binary);

/*
 * A file that the binary's debug information names: dwz's, by its build id, or a .dwo or .dwp, with
 * a NULL id. It is looked for by the same rules as the binary. NULL if there is none.
 */
struct pu_elf *pu_binary_companion_elf(struct pu_binary *binary, const char *path,
				       const struct pu_build_id *id);

/*
 * Opens the kallsyms text of the recorded kernel, given any PU_MODULE_KERNEL binary, or returns -1.
 * For the kernel itself it prefers a copy, as /proc/kallsyms is slow to read; for the others, the
 * text that is right about modules. Without `same_boot`, relocate it and distrust its modules.
 */
int pu_binary_open_kallsyms(struct pu_binary *binary, bool *same_boot);
