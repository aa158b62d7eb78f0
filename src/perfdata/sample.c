/* PERF_RECORD_SAMPLE, in the order in which the kernel's perf_output_sample() writes it. */
#include "perfdata/record.h"

static_assert(PU_NOTE_USUAL == (PU_NOTE_IS_CALL | PU_METHOD_CFI), "part of the file format");

enum { WORD = sizeof(uint64_t), BRANCH_SIZE = 3 * WORD };

/* Steps over one word for each bit. */
static inline void skip_words(struct pu_cursor *body, uint64_t bits)
{
	size_t size = 0;

	for (; bits; bits &= bits - 1)
		size += WORD;
	pu_cursor_take(body, size);
}

static inline void read_fixed_part(struct pu_cursor *body, const struct perf_event_attr *attr,
				   struct pu_raw_sample *sample)
{
	uint64_t type = attr->sample_type;

	skip_words(body, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = type & PERF_SAMPLE_IP ? pu_cursor_u64(body) : 0;
	skip_words(body, type & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
				 PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
	sample->cpu = -1;
	if (type & PERF_SAMPLE_CPU) {
		sample->cpu = pu_cursor_u32(body);
		pu_cursor_u32(body);
	}
	sample->period = type & PERF_SAMPLE_PERIOD ? pu_cursor_u64(body) : attr->sample_period;
}

/* Steps over PERF_SAMPLE_READ, and yields the value and id of one counter if it has that many. */
static bool read_counter(struct pu_cursor *body, uint64_t format, size_t index,
			 struct pu_counter *counter)
{
	uint64_t times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
	size_t size = WORD * (1 + pu_popcount(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)));
	size_t id_offset = WORD;
	uint64_t count = 1;
	const uint8_t *counters;

	if (format & PERF_FORMAT_GROUP) {
		count = pu_cursor_u64(body);
		skip_words(body, times);
	} else {
		size += WORD * pu_popcount(times);
		id_offset += WORD * pu_popcount(times);
	}
	counters = pu_cursor_take_array(body, count, size);
	if (!counters || index >= count || !(format & PERF_FORMAT_ID))
		return false;
	counter->value = pu_load_u64(counters + index * size, body->swap);
	counter->id = pu_load_u64(counters + index * size + id_offset, body->swap);
	return true;
}

static inline void read_chain(struct pu_cursor *body, struct pu_raw_sample *sample)
{
	uint64_t length = pu_cursor_u64(body);
	const uint8_t *chain = pu_cursor_take_array(body, length, WORD);

	if (chain && length >= 2 &&
	    pu_load_u64(chain + (length - 2) * WORD, body->swap) == PU_CONTEXT_USER_DEFERRED) {
		sample->awaits_deferred = true;
		sample->cookie = pu_load_u64(chain + (length - 1) * WORD, body->swap);
		length -= 2;
	}
	sample->chain = chain;
	sample->chain_length = length;
}

static void skip_branches(struct pu_cursor *body, uint64_t branch_type)
{
	uint64_t count = pu_cursor_u64(body);

	skip_words(body, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
	pu_cursor_take_array(body, count,
			     BRANCH_SIZE + (branch_type & PU_BRANCH_COUNTERS ? WORD : 0));
}

static void skip_vector_registers(struct pu_cursor *body)
{
	uint64_t sizes[4]; /* How many vectors, and words in each; the same for predicates. */

	for (size_t i = 0; i < PU_COUNT(sizes); i++)
		sizes[i] = (uint16_t)pu_cursor_u64(body);
	pu_cursor_take_array(body, sizes[0] * sizes[1] + sizes[2] * sizes[3], WORD);
}

static inline const uint8_t *read_registers(struct pu_cursor *body, uint64_t mask, uint64_t *abi)
{
	const uint8_t *registers;

	*abi = pu_cursor_u64(body);
	if (!*abi)
		return nullptr;
	registers = pu_cursor_take(body, WORD * pu_popcount(mask));
	if (*abi & PU_REGS_ABI_SIMD) {
		*abi &= ~(uint64_t)PU_REGS_ABI_SIMD;
		skip_vector_registers(body);
	}
	return registers;
}

static inline void read_stack(struct pu_cursor *body, struct pu_raw_sample *sample)
{
	sample->stack_room = pu_cursor_u64(body);
	if (!sample->stack_room)
		return;
	sample->stack = pu_cursor_take(body, sample->stack_room);
	sample->stack_size = pu_cursor_u64(body);
	if (sample->stack_size > sample->stack_room)
		pu_cursor_fail(body);
}

static inline void skip_last_fields(struct pu_cursor *body, const struct perf_event_attr *attr)
{
	uint64_t type = attr->sample_type, abi;

	if (type & PERF_SAMPLE_WEIGHT_TYPE)
		pu_cursor_take(body, WORD);
	skip_words(body, type & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION));
	if (type & PERF_SAMPLE_REGS_INTR)
		read_registers(body, attr->sample_regs_intr, &abi);
	skip_words(body, type & (PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP |
				 PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE));
	if (type & PERF_SAMPLE_AUX)
		pu_cursor_take(body, pu_cursor_u64(body));
}

/* Notes that this version cannot make sense of leave a plain call chain. */
static void read_notes(struct pu_cursor rest, struct pu_raw_sample *sample)
{
	const uint8_t *start = pu_cursor_take(&rest, PU_NOTES_HEADER_SIZE);

	if (!start || memcmp(start, PU_NOTES_MAGIC, 2) != 0 || start[2] != PU_NOTES_VERSION ||
	    !pu_stop_name(start[3]))
		return;
	sample->was_unwound = true;
	sample->stop = start[3];
	sample->notes = (struct pu_bytes){ rest.next, rest.left };
}

struct pu_frame_note pu_raw_sample_note(const struct pu_raw_sample *sample, size_t user_frame)
{
	unsigned note = PU_NOTE_USUAL, method;

	if (user_frame / 2 < sample->notes.size)
		note = sample->notes.start[user_frame / 2] >> (user_frame % 2 * 4);
	method = note & (PU_NOTE_IS_CALL - 1);
	return (struct pu_frame_note){
		.method = method <= PU_METHOD_FRAME_POINTER ? method : PU_METHOD_RECORDED,
		.is_call = note & PU_NOTE_IS_CALL,
	};
}

static bool read_embedded_sample(bool swap, struct pu_raw_sample *sample)
{
	struct pu_cursor raw = pu_cursor_over(sample->raw, sample->raw_size, swap);

	pu_cursor_take(&raw, WORD); /* The task, which pu_record_parse() reads. */
	sample->period = pu_cursor_u64(&raw);
	read_chain(&raw, sample);
	return !raw.failed;
}

static bool join_deferred_chain(const struct pu_header *header, const uint8_t *deferred,
				struct pu_raw_sample *sample)
{
	struct pu_deferred_chain chain;

	if (!pu_decode_deferred_chain(header, deferred, &chain))
		return false;
	sample->deferred_chain = chain.entries;
	sample->deferred_chain_length = chain.length;
	return true;
}

bool pu_decode_sample(const struct pu_header *header, const struct pu_record *record,
		      struct pu_raw_sample *sample)
{
	const struct perf_event_attr *attr = &record->event->attr;
	struct pu_cursor body = pu_record_body(header, record);
	uint64_t type = attr->sample_type;

	*sample = (struct pu_raw_sample){};
	read_fixed_part(&body, attr, sample);
	if (type & PERF_SAMPLE_READ)
		read_counter(&body, attr->read_format, 0, &(struct pu_counter){});
	sample->chain_start = record->size - body.left;
	if (type & PERF_SAMPLE_CALLCHAIN)
		read_chain(&body, sample);
	sample->chain_end = record->size - body.left;
	if (type & PERF_SAMPLE_RAW) {
		sample->raw_size = pu_cursor_u32(&body);
		sample->raw = pu_cursor_take(&body, sample->raw_size);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(&body, attr->branch_sample_type);
	sample->registers_start = record->size - body.left;
	if (type & PERF_SAMPLE_REGS_USER)
		sample->registers = read_registers(&body, attr->sample_regs_user, &sample->abi);
	if (type & PU_SAMPLE_SERVER_PIDS)
		pu_cursor_take_array(&body, pu_cursor_u64(&body), WORD);
	if (type & PERF_SAMPLE_STACK_USER)
		read_stack(&body, sample);
	sample->stack_end = record->size - body.left;
	skip_last_fields(&body, attr);
	sample->fields_end = record->size - body.left;

	if (body.failed)
		return false;
	if (body.left && !record->deferred)
		read_notes(body, sample);
	if (pu_unlikely(pu_event_has_embedded_samples(record->event)))
		return read_embedded_sample(header->swap, sample);
	return !record->deferred || join_deferred_chain(header, record->deferred, sample);
}

bool pu_decode_counter(const struct pu_header *header, const struct pu_record *record, size_t index,
		       struct pu_counter *counter)
{
	const struct perf_event_attr *attr = &record->event->attr;
	struct pu_raw_sample skipped;
	struct pu_cursor body;

	if (!(attr->sample_type & PERF_SAMPLE_READ))
		return false;
	body = pu_record_body(header, record);
	read_fixed_part(&body, attr, &skipped);
	if (!read_counter(&body, attr->read_format, index, counter))
		return false;
	counter->event = pu_header_event(header, counter->id);
	return counter->event;
}
