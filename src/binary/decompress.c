#include "binary/decompress.h"

#include "binary/image.h"

#include <libdeflate.h>
#include <lzma.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <zstd.h>

/* Real DWARF shrinks by a factor of 3 to 20. zlib cannot reach more than 1,032. */
enum { MAX_RATIO = 1032, ALWAYS_ALLOWED = 1 << 20, USUAL_XZ_RATIO = 16, MAX_XZ_MEMORY = 128 << 20 };
static constexpr size_t MAX_SIZE = PU_MIN(4ULL << 30, SIZE_MAX / 2);

static enum pu_status from_zlib(const uint8_t *input, size_t input_size, uint8_t *output,
				size_t size)
{
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	enum libdeflate_result result;

	if (!decompressor)
		return PU_ERR_NOMEM;
	result = libdeflate_zlib_decompress(decompressor, input, input_size, output, size, nullptr);
	libdeflate_free_decompressor(decompressor);
	return result == LIBDEFLATE_SUCCESS ? PU_OK : PU_ERR_MALFORMED;
}

static enum pu_status from_zstd(const uint8_t *input, size_t input_size, uint8_t *output,
				size_t size)
{
	ZSTD_DCtx *decompressor = ZSTD_createDCtx();
	size_t result;

	if (!decompressor)
		return PU_ERR_NOMEM;
	result = ZSTD_decompressDCtx(decompressor, output, size, input, input_size);
	ZSTD_freeDCtx(decompressor);
	return result == size ? PU_OK : PU_ERR_MALFORMED;
}

/* PU_AGAIN means that `*size` is too small. */
static enum pu_status from_xz(const uint8_t *input, size_t input_size, uint8_t *output,
			      uint64_t *size)
{
	uint64_t memory_limit = MAX_XZ_MEMORY;
	size_t read = 0;
	size_t written = 0;

	switch (lzma_stream_buffer_decode(&memory_limit, 0, nullptr, input, &read, input_size,
					  output, &written, *size)) {
	case LZMA_OK:
		*size = written;
		return PU_OK;
	case LZMA_BUF_ERROR:
		return PU_AGAIN;
	case LZMA_MEM_ERROR:
		return PU_ERR_NOMEM;
	case LZMA_MEMLIMIT_ERROR:
		return PU_ERR_UNSUPPORTED;
	default:
		return PU_ERR_MALFORMED;
	}
}

enum pu_status pu_decompress(enum pu_compression compression, const uint8_t *input,
			     size_t input_size, uint8_t **output, uint64_t *size)
{
	uint64_t limit = PU_MIN((uint64_t)input_size * MAX_RATIO + ALWAYS_ALLOWED, MAX_SIZE);
	enum pu_status status;

	if (compression == PU_COMPRESSION_XZ)
		*size = PU_MIN((uint64_t)input_size * USUAL_XZ_RATIO, limit);
	for (;; *size *= 4) {
		*output = nullptr;
		if (!*size || *size > limit)
			return *size ? PU_ERR_UNSUPPORTED : PU_ERR_MALFORMED;
		*output = malloc(*size);
		if (!*output)
			return PU_ERR_NOMEM;
		pu_advise_pages(*output, *size,
				MADV_HUGEPAGE); /* Faults take a quarter of the time. */
		if (compression == PU_COMPRESSION_ZLIB)
			status = from_zlib(input, input_size, *output, *size);
		else if (compression == PU_COMPRESSION_ZSTD)
			status = from_zstd(input, input_size, *output, *size);
		else
			status = from_xz(input, input_size, *output, size);
		if (status == PU_OK)
			return status;
		free(*output);
		*output = nullptr;
		if (status != PU_AGAIN)
			return status;
	}
}
