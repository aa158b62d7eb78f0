/* Finding a record's event and time, and the decoders of all records but samples. */
#include "perfdata/record.h"

#include <sys/mman.h>

/* Which fields precede one in a sample, and which follow it in the trailer of another record. */
enum {
	BEFORE_TID = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP,
	BEFORE_TIME = BEFORE_TID | PERF_SAMPLE_TID,
	BEFORE_ID = BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
	BEFORE_PERIOD = BEFORE_ID | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU,

	AFTER_ID = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
	AFTER_TIME = AFTER_ID | PERF_SAMPLE_ID,
	AFTER_TID = AFTER_TIME | PERF_SAMPLE_TIME,
};

static inline bool has_sample_fields(const struct pu_record *record)
{
	return record->type == PERF_RECORD_SAMPLE ||
	       (record->type < PU_RECORD_USER_START && record->event->attr.sample_id_all);
}

/* A field of 8 bytes, or NULL if the record has no room for it. */
static inline const uint8_t *find_field(const struct pu_record *record, uint64_t sample_type,
					uint64_t before, uint64_t after)
{
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	/* From the near end of the body to the field's far end. */
	size_t distance = sizeof(uint64_t);

	for (uint64_t rest = sample_type & (is_sample ? before : after); rest; rest &= rest - 1)
		distance += sizeof(uint64_t);
	if (PU_RECORD_HEADER_SIZE + distance > record->size)
		return nullptr;
	return record->bytes + (is_sample ? PU_RECORD_HEADER_SIZE + distance - sizeof(uint64_t) :
					    record->size - distance);
}

size_t pu_record_field_offset(const struct pu_record *record, uint64_t field)
{
	uint64_t sample_type = record->event->attr.sample_type;
	const uint8_t *found = nullptr;

	if (!has_sample_fields(record) || !(sample_type & field))
		return 0;
	if (field == PERF_SAMPLE_IDENTIFIER)
		found = find_field(record, sample_type, 0, 0);
	else if (field == PERF_SAMPLE_TIME)
		found = find_field(record, sample_type, BEFORE_TIME, AFTER_TIME);
	else if (field == PERF_SAMPLE_ID)
		found = find_field(record, sample_type, BEFORE_ID, AFTER_ID);
	else if (field == PERF_SAMPLE_PERIOD && record->type == PERF_RECORD_SAMPLE)
		found = find_field(record, sample_type, BEFORE_PERIOD, 0);
	return found ? found - record->bytes : 0;
}

size_t pu_record_trailer_size(const struct pu_record *record)
{
	uint64_t fields = record->event->attr.sample_type & (AFTER_TID | PERF_SAMPLE_TID);

	if (record->type == PERF_RECORD_SAMPLE || !has_sample_fields(record))
		return 0;
	return PU_MIN(pu_popcount(fields) * sizeof(uint64_t),
		      (size_t)record->size - PU_RECORD_HEADER_SIZE);
}

/* All events keep their id in the same place, so the first one's layout finds it. */
static bool find_event(const struct pu_header *header, struct pu_record *record)
{
	uint64_t sample_type = record->event->attr.sample_type, id;
	const struct pu_perf_event *event;
	const uint8_t *field;

	if (sample_type & PERF_SAMPLE_IDENTIFIER)
		field = find_field(record, sample_type, 0, 0);
	else if (sample_type & PERF_SAMPLE_ID)
		field = find_field(record, sample_type, BEFORE_ID, AFTER_ID);
	else
		return true;
	if (!field)
		return false;
	id = pu_load_u64(field, header->swap);
	event = pu_header_event(header, id);
	/* What perf synthesizes has id 0, and the first event's layout. */
	if (event || (id && record->type == PERF_RECORD_SAMPLE))
		record->event = event;
	return true;
}

static void read_task(const struct pu_header *header, const uint8_t *field,
		      struct pu_record *record)
{
	record->pid = pu_load_u32(field, header->swap);
	record->tid = pu_load_u32(field + sizeof(uint32_t), header->swap);
}

static bool read_time_and_task(const struct pu_header *header, struct pu_record *record)
{
	uint64_t sample_type = record->event->attr.sample_type;
	const uint8_t *field;

	if (sample_type & PERF_SAMPLE_TIME) {
		field = find_field(record, sample_type, BEFORE_TIME, AFTER_TIME);
		if (!field)
			return false;
		record->time = pu_load_u64(field, header->swap);
	}
	if (sample_type & PERF_SAMPLE_TID) {
		field = find_field(record, sample_type, BEFORE_TID, AFTER_TID);
		if (!field)
			return false;
		read_task(header, field, record);
	}
	return true;
}

static bool read_embedded_task(const struct pu_header *header, struct pu_record *record)
{
	struct pu_raw_sample sample;

	if (!pu_decode_sample(header, record, &sample))
		return false;
	read_task(header, sample.raw, record);
	return true;
}

bool pu_record_parse(const struct pu_header *header, const uint8_t *bytes, struct pu_record *record)
{
	*record = (struct pu_record){
		.bytes = bytes,
		.event = header->events.items[0],
		.type = pu_load_u32(bytes, header->swap),
		.misc = pu_load_u16(bytes + offsetof(struct perf_event_header, misc), header->swap),
		.size = pu_load_u16(bytes + offsetof(struct perf_event_header, size), header->swap),
		.pid = -1,
		.tid = -1,
	};
	if (!has_sample_fields(record))
		return true;
	if (header->events.count > 1 && !find_event(header, record))
		return false;
	if (!record->event)
		return true;
	if (!read_time_and_task(header, record))
		return false;
	if (pu_unlikely(pu_event_has_embedded_samples(record->event)) &&
	    record->type == PERF_RECORD_SAMPLE)
		return read_embedded_task(header, record);
	return true;
}

static bool is_in_kernel(uint16_t misc)
{
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

	return mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_GUEST_KERNEL;
}

static void read_file_identity(struct pu_cursor *body, uint16_t misc, struct pu_mmap *mmap)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		const uint8_t *field = pu_cursor_take(body, PU_BUILD_ID_FIELD_SIZE);

		if (field)
			mmap->build_id = pu_build_id_from(field + sizeof(uint32_t), field[0]);
		return;
	}
	mmap->device_major = pu_cursor_u32(body);
	mmap->device_minor = pu_cursor_u32(body);
	mmap->inode = pu_cursor_u64(body);
	mmap->inode_generation = pu_cursor_u64(body);
}

bool pu_decode_mmap(const struct pu_header *header, const struct pu_record *record,
		    struct pu_mmap *mmap)
{
	struct pu_cursor body = pu_record_body(header, record);

	/* Not by `prot`, which holds a file mode in what `perf inject --jit` writes. */
	*mmap = (struct pu_mmap){ .is_executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA),
				  .is_kernel = is_in_kernel(record->misc) };
	mmap->pid = pu_cursor_u32(&body);
	mmap->tid = pu_cursor_u32(&body);
	mmap->start = pu_cursor_u64(&body);
	mmap->length = pu_cursor_u64(&body);
	mmap->file_offset = pu_cursor_u64(&body);
	if (record->type == PERF_RECORD_MMAP2) {
		read_file_identity(&body, record->misc, mmap);
		pu_cursor_u32(&body); /* prot */
		mmap->is_huge_tlb = pu_cursor_u32(&body) & MAP_HUGETLB;
	}
	mmap->path = pu_cursor_string(&body);
	return !body.failed;
}

bool pu_decode_comm(const struct pu_header *header, const struct pu_record *record,
		    struct pu_comm *comm)
{
	struct pu_cursor body = pu_record_body(header, record);

	comm->pid = pu_cursor_u32(&body);
	comm->tid = pu_cursor_u32(&body);
	comm->name = pu_cursor_string(&body);
	comm->is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	return !body.failed;
}

bool pu_decode_task_change(const struct pu_header *header, const struct pu_record *record,
			   struct pu_task_change *change)
{
	struct pu_cursor body = pu_record_body(header, record);

	change->pid = pu_cursor_u32(&body);
	change->parent_pid = pu_cursor_u32(&body);
	change->tid = pu_cursor_u32(&body);
	change->parent_tid = pu_cursor_u32(&body);
	change->is_synthesized = record->misc & PERF_RECORD_MISC_FORK_EXEC;
	return !body.failed;
}

bool pu_decode_ksymbol(const struct pu_header *header, const struct pu_record *record,
		       struct pu_ksymbol *ksymbol)
{
	struct pu_cursor body = pu_record_body(header, record);

	ksymbol->start = pu_cursor_u64(&body);
	ksymbol->length = pu_cursor_u32(&body);
	pu_cursor_u16(&body); /* The kind of code. */
	ksymbol->is_removed = pu_cursor_u16(&body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	ksymbol->name = pu_cursor_string(&body);
	return !body.failed;
}

bool pu_decode_build_id(const struct pu_header *header, const struct pu_record *record,
			struct pu_listed_build_id *listed)
{
	struct pu_cursor body = pu_record_body(header, record);
	bool has_size = record->misc & PU_MISC_BUILD_ID_SIZE;
	const uint8_t *field;

	pu_cursor_u32(&body); /* The machine's pid. */
	field = pu_cursor_take(&body, PU_BUILD_ID_FIELD_SIZE);
	listed->path = pu_cursor_string(&body);
	if (body.failed)
		return false;
	listed->is_kernel = is_in_kernel(record->misc);
	listed->id = pu_build_id_from(field, has_size ? field[PU_BUILD_ID_MAX] : PU_BUILD_ID_MAX);
	return true;
}

bool pu_decode_lost(const struct pu_header *header, const struct pu_record *record, uint64_t *count)
{
	struct pu_cursor body = pu_record_body(header, record);

	if (record->type == PERF_RECORD_LOST)
		pu_cursor_u64(&body); /* The event's id. */
	*count = pu_cursor_u64(&body);
	/* perf ends with a LOST_SAMPLES, without a time, that repeats what LOST records said. */
	if (record->type == PERF_RECORD_LOST_SAMPLES && !record->time)
		*count = 0;
	return !body.failed;
}

bool pu_decode_deferred_chain(const struct pu_header *header, const uint8_t *bytes,
			      struct pu_deferred_chain *chain)
{
	uint16_t size = pu_load_u16(bytes + offsetof(struct perf_event_header, size), header->swap);
	struct pu_cursor body = pu_cursor_over(bytes, size, header->swap);

	pu_cursor_take(&body, PU_RECORD_HEADER_SIZE);
	chain->cookie = pu_cursor_u64(&body);
	chain->length = pu_cursor_u64(&body);
	chain->entries = pu_cursor_take_array(&body, chain->length, sizeof(uint64_t));
	return !body.failed;
}
