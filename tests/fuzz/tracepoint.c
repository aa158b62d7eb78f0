/* The input is a tracepoint's format, and then after a NUL the data of its sample.
 * The format also serves as the list of the kernel's strings. */
#include "perfdata/tracepoint.h"
#include "fuzz.h"
#include "perfdata/encoder.h"

static void encode_tracing_data(struct pu_encoder *out, const uint8_t *format, size_t size)
{
	static const char start[] = "\027\010Dtracing0.6\0\0\10"; /* Little-endian, 64-bit. */

	pu_encode_bytes(out, start, sizeof(start) - 1);
	pu_encode_u32(out, 4096);
	pu_encode_zeros(out, 2 * (1 + sizeof(uint64_t))); /* The ring buffer's two headers. */
	pu_encode_u32(out, 1);
	pu_encode_u64(out, size);
	pu_encode_bytes(out, format, size);
	pu_encode_zeros(out, 2 * sizeof(uint32_t)); /* No more systems, and no kallsyms. */
	pu_encode_u32(out, size);
	pu_encode_bytes(out, format, size);
}

static const char *find_function(void *data, uint64_t address, uint64_t *offset)
{
	*offset = address % 16;
	return address % 2 ? data : nullptr;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct pu_function_finder finder = { find_function, "function" };
	size_t format_size = strnlen((const char *)data, size);
	struct pu_encoder out = { .swap = PU_HOST_IS_BIG_ENDIAN };
	struct pu_header header = {};
	struct pu_tracepoints *tracepoints = pu_tracepoints_new(&header);

	encode_tracing_data(&out, data, format_size);
	header.features[PU_FEATURE_TRACING_DATA] =
		(struct pu_bytes){ out.bytes.items, out.bytes.count };
	if (format_size < size) {
		const struct pu_raw_sample sample = { .raw = data + format_size + 1,
						      .raw_size =
							      (uint16_t)(size - format_size - 1) };

		REQUIRE(pu_tracepoints_format(tracepoints, &sample, finder));
	}
	pu_tracepoints_free(tracepoints);
	pu_array_free(&out.bytes);
	return 0;
}
