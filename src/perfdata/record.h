/*
 * perf's records. A struct pu_record points at one where it lies, with just enough of it read to
 * put it in order. The decoders read the rest, on any thread. They return false if the record is
 * malformed, and what they yield points into it.
 */
#pragma once

#include "base/build_id.h"
#include "perfdata/header.h"

struct pu_record {
	const uint8_t *bytes; /* From its perf_event_header on. */
	const struct pu_perf_event *event;
	const uint8_t *deferred; /* The record with the rest of a sample's call chain, or NULL. */
	uint64_t time;
	uint64_t file_offset; /* For messages. */
	uint32_t size;
	uint32_t type;
	int32_t pid, tid; /* Of a sample; -1 if not recorded. */
	uint16_t misc;
};

/*
 * Fills in all but `file_offset`, given a whole record and a header with at least one event.
 * Returns false if the record is too short. A sample of no known event gets NULL for one.
 */
bool pu_record_parse(const struct pu_header *header, const uint8_t *bytes,
		     struct pu_record *record);

/* Of PERF_SAMPLE_IDENTIFIER, _TIME, _ID or _PERIOD. Returns 0 if the record lacks the field. */
size_t pu_record_field_offset(const struct pu_record *record, uint64_t field);

/* The size of the fields that end a record other than a sample. */
size_t pu_record_trailer_size(const struct pu_record *record);

static inline struct pu_cursor pu_record_body(const struct pu_header *header,
					      const struct pu_record *record)
{
	return pu_cursor_over(record->bytes + PU_RECORD_HEADER_SIZE,
			      record->size - PU_RECORD_HEADER_SIZE, header->swap);
}

/* Where one frame of a call chain came from, in a recording that perfunwind wrote. */
struct pu_frame_note {
	enum pu_method method;
	bool is_call;
};

struct pu_raw_sample {
	uint64_t ip, period;
	int32_t cpu; /* -1 if not recorded. */

	/* The call chain, with its context markers, as u64s in the recording's byte order. */
	const uint8_t *chain;
	uint64_t chain_length;
	const uint8_t *deferred_chain; /* Its user part, if that came in a record of its own. */
	uint64_t deferred_chain_length;

	uint64_t abi; /* 0 if there are no user registers. */
	const uint8_t *registers;
	const uint8_t *stack;
	uint64_t stack_size; /* The valid bytes. */
	uint64_t stack_room; /* The bytes that the record has room for. */

	const uint8_t *raw; /* PERF_SAMPLE_RAW. */
	uint32_t raw_size;

	bool was_unwound; /* By perfunwind, so `stop` and pu_raw_sample_note() are known. */
	enum pu_stop stop;
	struct pu_bytes notes;

	/* Offsets in the record, for the writer. An absent field starts and ends at its place. */
	uint16_t chain_start, chain_end, registers_start, stack_end, fields_end;

	bool awaits_deferred; /* The chain ended in this cookie, which `chain_length` leaves out. */
	uint64_t cookie;
};

bool pu_decode_sample(const struct pu_header *header, const struct pu_record *record,
		      struct pu_raw_sample *sample);

/* Whether the event is perf's `offcpu-time` in the form that keeps each sample in its raw data. */
static inline bool pu_event_has_embedded_samples(const struct pu_perf_event *event)
{
	return (event->public.flags & PU_EVENT_OFF_CPU) && event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == PERF_COUNT_SW_BPF_OUTPUT &&
	       (event->attr.sample_type & PERF_SAMPLE_RAW);
}

/* For the chain's user frames, counted from 0. Only if `was_unwound`. */
struct pu_frame_note pu_raw_sample_note(const struct pu_raw_sample *sample, size_t user_frame);

/* One counter of a sample with PERF_SAMPLE_READ. Its period is the rise since the last for `id`. */
struct pu_counter {
	const struct pu_perf_event *event;
	uint64_t id, value;
};

/* Returns false past the last counter, and at once if the sample's own period is to be used. */
bool pu_decode_counter(const struct pu_header *header, const struct pu_record *record, size_t index,
		       struct pu_counter *counter);

/* MMAP and MMAP2. */
struct pu_mmap {
	int32_t pid, tid;
	uint64_t start, length, file_offset;
	const char *path;
	bool is_kernel, is_executable, is_huge_tlb;
	struct pu_build_id build_id;
	uint32_t device_major, device_minor; /* These four are 0 if not recorded. */
	uint64_t inode, inode_generation;
};

struct pu_comm {
	int32_t pid, tid;
	const char *name;
	bool is_exec;
};

/* FORK and EXIT. */
struct pu_task_change {
	int32_t pid, parent_pid, tid, parent_tid;
	bool is_synthesized; /* The task was already running, and its own maps follow. */
};

struct pu_ksymbol {
	uint64_t start, length;
	const char *name;
	bool is_removed;
};

bool pu_decode_mmap(const struct pu_header *header, const struct pu_record *record,
		    struct pu_mmap *mmap);
bool pu_decode_comm(const struct pu_header *header, const struct pu_record *record,
		    struct pu_comm *comm);
bool pu_decode_task_change(const struct pu_header *header, const struct pu_record *record,
			   struct pu_task_change *change);
bool pu_decode_ksymbol(const struct pu_header *header, const struct pu_record *record,
		       struct pu_ksymbol *ksymbol);
bool pu_decode_build_id(const struct pu_header *header, const struct pu_record *record,
			struct pu_listed_build_id *listed);
/* LOST and LOST_SAMPLES. The count is 0 where the record only sums up earlier ones. */
bool pu_decode_lost(const struct pu_header *header, const struct pu_record *record,
		    uint64_t *count);

/* CALLCHAIN_DEFERRED. */
struct pu_deferred_chain {
	uint64_t cookie, length;
	const uint8_t *entries;
};

bool pu_decode_deferred_chain(const struct pu_header *header, const uint8_t *bytes,
			      struct pu_deferred_chain *chain);
