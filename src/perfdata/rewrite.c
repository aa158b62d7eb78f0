#include "perfdata/rewrite.h"

#include "perfdata/attr.h"

enum { WORD = sizeof(uint64_t) };

static constexpr uint64_t STACK_FIELDS =
	PERF_SAMPLE_REGS_USER | PU_SAMPLE_SERVER_PIDS | PERF_SAMPLE_STACK_USER;

/* One sample on its way. */
struct rewrite {
	struct pu_encoder *out;
	const struct pu_writer_options *options;
	const struct pu_record *record;
	struct pu_raw_sample raw;
	size_t room; /* For the entries of the chain and for the notes. */
};

static bool is_converted(const struct perf_event_attr *attr,
			 const struct pu_writer_options *options)
{
	return !options->keeps_stacks &&
	       (attr->sample_type &
		(PERF_SAMPLE_STACK_USER | (options->replaces_chains ? PERF_SAMPLE_CALLCHAIN : 0)));
}

void pu_rewrite_attr(struct perf_event_attr *attr, const struct pu_writer_options *options)
{
	/* The reader has joined deferred chains, and older perf does not know the flags. */
	pu_attr_clear_flag(attr, PU_ATTR_DEFER_CALLCHAIN);
	pu_attr_clear_flag(attr, PU_ATTR_DEFER_OUTPUT);
	if (!is_converted(attr, options))
		return;
	attr->sample_type = (attr->sample_type & ~STACK_FIELDS) | PERF_SAMPLE_CALLCHAIN;
	attr->sample_regs_user = 0;
	attr->sample_stack_user = 0;
	attr->exclude_callchain_user = false;
}

static void copy_part(const struct rewrite *rewrite, size_t start, size_t end)
{
	pu_encode_bytes(rewrite->out, rewrite->record->bytes + start, end - start);
}

static void encode_recorded_chain(const struct rewrite *rewrite)
{
	const struct pu_raw_sample *raw = &rewrite->raw;
	size_t spare = rewrite->room / WORD - PU_MIN(rewrite->room / WORD, raw->chain_length);
	size_t joined =
		raw->deferred_chain_length ? PU_MIN(1 + raw->deferred_chain_length, spare) : 0;

	pu_encode_u64(rewrite->out, raw->chain_length + joined);
	pu_encode_bytes(rewrite->out, raw->chain, raw->chain_length * WORD);
	if (!joined)
		return;
	pu_encode_u64(rewrite->out, PERF_CONTEXT_USER);
	pu_encode_bytes(rewrite->out, raw->deferred_chain, (joined - 1) * WORD);
}

static void encode_frames(struct pu_encoder *out, uint64_t context, const struct pu_frame *frames,
			  size_t count)
{
	uint8_t *entries = count ? pu_encode_room(out, (1 + count) * WORD) : nullptr;
	bool swap = out->swap;

	if (!entries)
		return;
	pu_store_u64(entries, context, swap);
	for (size_t i = 0; i < count; i++)
		pu_store_u64(entries + (1 + i) * WORD, frames[i].address + frames[i].is_call, swap);
}

/* A guest's frames count as the kernel's, but must not be looked up in the host's kernel. */
static uint64_t kernel_context(const struct pu_record *record)
{
	switch (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_HYPERVISOR:
		return PERF_CONTEXT_HV;
	case PERF_RECORD_MISC_GUEST_KERNEL:
		return PERF_CONTEXT_GUEST_KERNEL;
	case PERF_RECORD_MISC_GUEST_USER:
		return PERF_CONTEXT_GUEST_USER;
	default:
		return PERF_CONTEXT_KERNEL;
	}
}

/* Returns how many of the user frames there was room for. */
static size_t encode_unwound_chain(const struct rewrite *rewrite, const struct pu_sample *sample)
{
	size_t kernel = sample->kernel_frame_count, user = sample->frame_count - kernel;
	/* A frame takes a word and at worst half a byte of notes. Four words go on the rest. */
	size_t capacity = (rewrite->room - PU_MIN(rewrite->room, 4 * WORD)) * 2 / (2 * WORD + 1);

	kernel = PU_MIN(kernel, capacity);
	user = PU_MIN(user, capacity - kernel);
	pu_encode_u64(rewrite->out, !!kernel + kernel + !!user + user);
	encode_frames(rewrite->out, kernel_context(rewrite->record), sample->frames, kernel);
	encode_frames(rewrite->out, PERF_CONTEXT_USER, sample->frames + kernel, user);
	return user;
}

static unsigned note_of(const struct pu_frame *frame)
{
	return frame->method | (frame->is_call ? PU_NOTE_IS_CALL : 0);
}

static void encode_notes(struct pu_encoder *out, const struct pu_sample *sample, size_t count)
{
	const struct pu_frame *frames = sample->frames + sample->kernel_frame_count;
	bool is_cut = count < sample->frame_count - sample->kernel_frame_count;
	uint8_t *notes;
	size_t size;

	while (count && note_of(&frames[count - 1]) == PU_NOTE_USUAL)
		count--;
	size = pu_round_to_words(PU_NOTES_HEADER_SIZE + (count + 1) / 2);
	notes = pu_encode_room(out, size);
	if (!notes)
		return;
	memset(notes, PU_NOTE_USUAL << 4 | PU_NOTE_USUAL, size);
	notes = mempcpy(notes, PU_NOTES_MAGIC, 2);
	*notes++ = PU_NOTES_VERSION;
	*notes++ = is_cut ? PU_STOP_TOO_DEEP : sample->stop;
	for (size_t i = 0; i < count; i++)
		notes[i / 2] ^= (note_of(&frames[i]) ^ PU_NOTE_USUAL) << (i % 2 * 4);
}

static void encode_converted(struct rewrite *rewrite, const struct pu_sample *sample)
{
	const struct pu_raw_sample *raw = &rewrite->raw;
	bool was_unwound =
		sample && (sample->stop != PU_STOP_RECORDED || rewrite->options->replaces_chains);
	size_t kept = raw->chain_start + WORD + (raw->registers_start - raw->chain_end) +
		      (raw->fields_end - raw->stack_end);
	size_t user_frames = 0;

	rewrite->room = PU_MAX_RECORD_SIZE - PU_MIN(kept, PU_MAX_RECORD_SIZE);
	if (was_unwound)
		user_frames = encode_unwound_chain(rewrite, sample);
	else
		encode_recorded_chain(rewrite);
	copy_part(rewrite, raw->chain_end, raw->registers_start);
	copy_part(rewrite, raw->stack_end, raw->fields_end);
	if (was_unwound)
		encode_notes(rewrite->out, sample, user_frames);
}

/* A word more than is valid stays, to tell a copy that ended early from one that was full. */
static void encode_trimmed_stack(const struct rewrite *rewrite)
{
	const struct pu_raw_sample *raw = &rewrite->raw;
	size_t size = PU_MIN(pu_round_to_words(raw->stack_size) + WORD, raw->stack_room);

	pu_encode_u64(rewrite->out, size);
	pu_encode_bytes(rewrite->out, raw->stack, raw->stack_size);
	pu_encode_zeros(rewrite->out, size - raw->stack_size);
	pu_encode_u64(rewrite->out, raw->stack_size);
}

static void encode_unconverted(struct rewrite *rewrite)
{
	const struct pu_raw_sample *raw = &rewrite->raw;
	const struct pu_record *record = rewrite->record;

	rewrite->room =
		PU_MAX_RECORD_SIZE - record->size + (raw->chain_end - raw->chain_start) - WORD;
	if ((raw->awaits_deferred || raw->deferred_chain) && raw->chain_end > raw->chain_start &&
	    !pu_event_has_embedded_samples(record->event))
		encode_recorded_chain(rewrite);
	else
		copy_part(rewrite, raw->chain_start, raw->chain_end);
	if (raw->stack_room) {
		copy_part(rewrite, raw->chain_end, raw->stack - record->bytes - WORD);
		encode_trimmed_stack(rewrite);
		copy_part(rewrite, raw->stack_end, record->size);
	} else {
		copy_part(rewrite, raw->chain_end, record->size);
	}
}

bool pu_rewrite_sample(struct pu_encoder *out, const struct pu_header *header,
		       const struct pu_record *record, const struct pu_sample *sample,
		       const struct pu_writer_options *options)
{
	struct rewrite rewrite = { .out = out, .options = options, .record = record };
	size_t start = out->bytes.count;

	if (!pu_decode_sample(header, record, &rewrite.raw))
		return false;
	copy_part(&rewrite, 0, rewrite.raw.chain_start);
	if (is_converted(&record->event->attr, options))
		encode_converted(&rewrite, sample);
	else
		encode_unconverted(&rewrite);
	return pu_encode_record_end(out, start);
}
