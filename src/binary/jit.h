/* Code that a runtime generates, as its perf map or its jitdump describes it. Any thread. */
#pragma once

#include "binary/binary.h"

/* One function. It lasts as long as its binary. */
struct pu_jit_code {
	uint64_t start, size;	    /* At run time. */
	const char *name;	    /* "" if its runtime gives none, or has yet to. */
	const uint8_t *code;	    /* `size` bytes, or NULL if they are not known. */
	struct pu_section eh_frame; /* With its run-time address. Empty if there is none. */
	bool swap;
};

/* Whether this mapping is the one by which a runtime announces its jitdump. */
bool pu_mmap_is_jitdump(const struct pu_mmap *mmap);

/* Gives a PU_MODULE_JIT binary its jitdump, announced at `time`. False if memory has run out. */
bool pu_jit_attach_dump(struct pu_binary *binary, const struct pu_mmap *mmap, uint64_t time);

/*
 * The function that was at an address at a time of the recording, or NULL. `is_timeless` tells
 * whether the answer is the same at every time, so that it may be cached.
 */
const struct pu_jit_code *pu_jit_find(struct pu_binary *binary, uint64_t address, uint64_t time,
				      bool *is_timeless);

/* Has the next lookup search for the files and read them, however lately that was done. */
void pu_jit_expect_news(struct pu_binary *binary);

/* The source of an address in the function, from the jitdump. False if unknown. */
bool pu_jit_line(const struct pu_jit_code *code, uint64_t address, const char **file,
		 uint32_t *line);
