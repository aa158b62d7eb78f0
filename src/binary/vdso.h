/* The vdso: a small library that the kernel maps into every process, and that no file holds. */
#pragma once

#include "binary/elf.h"

bool pu_elf_is_vdso(struct pu_elf *elf);

/* The 32-bit one of a 64-bit kernel. Only x86 has a way to it. */
struct pu_elf *pu_vdso_narrow(struct pu_context *context);

/* A copy of the vdso that a process has mapped, or NULL if we may not read its memory. */
struct pu_elf *pu_vdso_of_process(struct pu_context *context, int32_t pid, uint64_t start,
				  uint64_t length);
