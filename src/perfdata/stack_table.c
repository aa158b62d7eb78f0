#include "perfdata/stack_table.h"

#include "base/error.h"
#include "perfdata/encoder.h"

/* A node is an address, its caller's index, and a bit that stands for the rest of the address. */
enum { ADDRESS_BITS = 40, INDEX_BITS = 23 };
enum { MAX_CHAIN_LENGTH = 8000, MAX_TOTAL_SIZE = 1 << 30 };

bool pu_stack_table_read(struct pu_header *header, struct pu_cursor payload)
{
	for (uint32_t tables = pu_cursor_u32(&payload); tables && !payload.failed; tables--) {
		uint32_t pid = pu_cursor_u32(&payload);

		pu_cursor_u32(&payload); /* The size of hiperf's hash table. */
		for (uint32_t nodes = pu_cursor_u32(&payload); nodes && !payload.failed; nodes--) {
			uint32_t index = pu_cursor_u32(&payload);
			uint64_t node = pu_cursor_u64(&payload);

			if (node && !pu_map_put(&header->stack_nodes, pid, index, node))
				return false;
		}
	}
	return true;
}

static uint64_t low_bits(uint64_t value, unsigned count)
{
	return value & (PU_BIT(count) - 1);
}

/* An id is the index of the first node, and above it the length of the chain. */
static void encode_chain(struct pu_encoder *out, const struct pu_header *header, uint32_t pid,
			 uint64_t id)
{
	uint64_t entries[MAX_CHAIN_LENGTH], index = low_bits(id, INDEX_BITS), node;
	size_t length = 0, start = pu_encode_record(out, PU_RECORD_CALLCHAIN_DEFERRED, 0);

	while (index && length < PU_MIN(id >> INDEX_BITS, MAX_CHAIN_LENGTH) &&
	       (node = pu_map_get(&header->stack_nodes, pid, index))) {
		entries[length++] = low_bits(node, ADDRESS_BITS) |
				    (node >> 63 ? UINT64_MAX << ADDRESS_BITS : 0);
		index = low_bits(node >> ADDRESS_BITS, INDEX_BITS);
	}
	pu_encode_u64(out, id);
	pu_encode_u64(out, length);
	for (size_t i = 0; i < length; i++)
		pu_encode_u64(out, entries[i]);
	pu_encode_record_end(out, start);
}

static const uint8_t *add_chain(struct pu_table_chains *chains, const struct pu_header *header,
				uint32_t pid, uint64_t id)
{
	struct pu_encoder out = { .swap = header->swap };
	const uint8_t *chain = nullptr;

	encode_chain(&out, header, pid, id);
	if (!out.failed)
		chain = (uint8_t *)pu_arena_copy(&chains->arena, out.bytes.items, out.bytes.count);
	chains->size += out.bytes.count;
	pu_array_free(&out.bytes);
	return chain && pu_map_put_pointer(&chains->by_id, pid, id, chain) ? chain : nullptr;
}

enum pu_status pu_table_chains_attach(struct pu_table_chains *chains,
				      const struct pu_header *header, struct pu_record *record,
				      struct pu_error *error)
{
	struct pu_raw_sample sample;
	uint64_t id;

	if (!pu_decode_sample(header, record, &sample) || sample.chain_length ||
	    record->size != sample.fields_end + sizeof(id))
		return PU_OK;
	if (chains->size > MAX_TOTAL_SIZE)
		return pu_fail(error, PU_ERR_UNSUPPORTED,
			       "hiperf's table of stacks expands to more than %d MiB",
			       MAX_TOTAL_SIZE >> 20);
	id = pu_load_u64(record->bytes + sample.fields_end, header->swap);
	record->deferred = pu_map_get_pointer(&chains->by_id, (uint32_t)record->pid, id);
	if (!record->deferred)
		record->deferred = add_chain(chains, header, record->pid, id);
	return record->deferred ? PU_OK : pu_fail_nomem(error);
}

void pu_table_chains_free(struct pu_table_chains *chains)
{
	pu_map_free(&chains->by_id);
	pu_arena_free(&chains->arena);
}
