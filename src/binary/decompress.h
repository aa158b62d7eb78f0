/* Decompressing a part of an ELF file, within limits that a crafted file cannot raise. */
#pragma once

#include "perfunwind.h"

enum pu_compression { PU_COMPRESSION_ZLIB, PU_COMPRESSION_ZSTD, PU_COMPRESSION_XZ };

/*
 * Yields memory that the caller frees. `*size` is the size that the file declares, except for xz,
 * which declares none and has it set. Past a limit the result is PU_ERR_UNSUPPORTED.
 */
enum pu_status pu_decompress(enum pu_compression compression, const uint8_t *input,
			     size_t input_size, uint8_t **output, uint64_t *size);
