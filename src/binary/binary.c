/* The parts of a binary that are looked for once, by the first thread to need them. */
#include "binary/catalog.h"
#include "binary/kernel.h"
#include "binary/live.h"
#include "binary/search.h"
#include "binary/symtab.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void pu_entry_fail(struct pu_entry *entry, enum pu_binary_state state, const char *format, ...)
{
	va_list arguments;

	free(entry->problem);
	entry->state = state;
	va_start(arguments, format);
	if (vasprintf(&entry->problem, format, arguments) < 0)
		entry->problem = pu_out_of_memory(entry->binary.context);
	va_end(arguments);
}

static struct pu_elf *open_callers_image(struct pu_entry *entry)
{
	struct pu_image image = { .kind = PU_IMAGE_BORROWED,
				  .bytes = (uint8_t *)(uintptr_t)entry->identity.inode,
				  .size = entry->identity.generation };
	struct pu_elf *elf = pu_elf_from_image(entry->binary.context, entry->path, image);

	if (!elf)
		pu_entry_fail(entry, PU_BINARY_DAMAGED, "%s is not a sound ELF image", entry->path);
	return elf;
}

static struct pu_elf *find_elf(struct pu_entry *entry)
{
	struct pu_elf *held = pu_live_claim(entry);

	entry->state = PU_BINARY_MISSING;
	entry->build_id = entry->identity.build_id;
	if (held)
		return held;
	if (entry->identity.origin == PU_ORIGIN_MEMORY)
		return open_callers_image(entry);
	if (entry->identity.kind == PU_MODULE_FILE)
		return pu_search_binary(entry);
	if (entry->identity.kind == PU_MODULE_VDSO && strcmp(entry->path, PU_VDSO_NAME) == 0)
		return pu_search_vdso(entry);
	if (entry->identity.kind == PU_MODULE_KERNEL)
		entry->build_id = pu_kernel_build_id(entry);
	return nullptr;
}

static void search(struct pu_entry *entry)
{
	entry->elf = find_elf(entry);
	if (entry->elf) {
		entry->state = PU_BINARY_FOUND;
		entry->build_id = entry->elf->build_id;
	} else if (entry->problem) {
		pu_catalog_report(entry->catalog, entry->state, entry->problem);
	}
	pu_build_id_hex(&entry->build_id, entry->build_id_text[1]);
	if (strcmp(entry->build_id_text[0], entry->build_id_text[1]) != 0)
		entry->binary.module.build_id = entry->build_id_text[1];
}

struct pu_elf *pu_binary_elf(struct pu_binary *binary)
{
	struct pu_entry *entry = pu_entry_of(binary);

	if (pu_once_begin(&entry->search)) {
		search(entry);
		pu_once_end(&entry->search);
	}
	return entry->elf;
}

enum pu_binary_state pu_binary_state(struct pu_binary *binary)
{
	pu_binary_elf(binary);
	return pu_entry_of(binary)->state;
}

const char *pu_binary_problem(struct pu_binary *binary)
{
	return pu_binary_elf(binary) ? nullptr : pu_entry_of(binary)->problem;
}

struct pu_elf *pu_binary_debug_elf(struct pu_binary *binary)
{
	struct pu_entry *entry = pu_entry_of(binary);

	if (pu_binary_elf(binary) && pu_once_begin(&entry->debug_search)) {
		entry->debug_elf = pu_search_debug(entry);
		pu_once_end(&entry->debug_search);
	}
	return entry->debug_elf;
}

struct pu_elf *pu_binary_mini_debug_elf(struct pu_binary *binary)
{
	struct pu_entry *entry = pu_entry_of(binary);

	if (pu_binary_elf(binary) && pu_once_begin(&entry->mini_debug_search)) {
		entry->mini_debug_elf = pu_elf_open_mini_debug(entry->elf);
		pu_once_end(&entry->mini_debug_search);
	}
	return entry->mini_debug_elf;
}

static struct pu_companion *add_companion(struct pu_entry *entry, const char *path,
					  const struct pu_build_id *id)
{
	size_t path_size = strlen(path) + 1;
	struct pu_companion *companion = malloc(sizeof(*companion) + path_size);

	if (!companion)
		return pu_out_of_memory(entry->binary.context);
	companion->path = memcpy(companion + 1, path, path_size);
	companion->elf = pu_search_companion(entry, path, id);
	companion->has_id = id;
	companion->next = entry->companions;
	return entry->companions = companion;
}

struct pu_elf *pu_binary_companion_elf(struct pu_binary *binary, const char *path,
				       const struct pu_build_id *id)
{
	struct pu_entry *entry = pu_entry_of(binary);
	struct pu_companion *companion;

	if (!pu_binary_elf(binary))
		return nullptr;
	pthread_mutex_lock(&entry->companions_lock);
	companion = entry->companions;
	while (companion && strcmp(companion->path, path) != 0)
		companion = companion->next;
	if (!companion)
		companion = add_companion(entry, path, id);
	pthread_mutex_unlock(&entry->companions_lock);
	return companion ? companion->elf : nullptr;
}

const struct pu_symtab *pu_binary_symtab(struct pu_binary *binary)
{
	struct pu_entry *entry = pu_entry_of(binary);

	if (pu_once_begin(&entry->symtab_reading)) {
		entry->symtab = pu_symtab_read(binary);
		pu_once_end(&entry->symtab_reading);
	}
	return entry->symtab;
}
