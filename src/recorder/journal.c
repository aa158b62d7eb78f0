#include "recorder/journal.h"

#include "base/error.h"
#include "binary/cache.h"
#include "capture/compose.h"
#include "output/by_location.h"
#include "perfdata/writer.h"
#include "pipeline/session.h"
#include "recorder/chores.h"
#include "recorder/ledger.h"

/* What is known of a location. */
struct usage {
	uint64_t frames;
	uint64_t file_number; /* Of the last file that has it, from 1. */
};

struct journal {
	const struct recorder_options *options;
	struct pu_session *session;
	const struct pu_header *header;
	struct target *target;
	struct pu_writer *writer; /* NULL between files. */
	bool needs_flush;
	uint64_t file_number, earlier_bytes;
	struct ledger ledger; /* Empty unless there is a series. */
	struct chores *chores;
	struct by_location usages;
	struct pu_map file_numbers; /* Of the last file that lists each binary. */
};

static enum pu_status write_plain(void *writer, const struct pu_record *record,
				  struct pu_error *error)
{
	return pu_writer_add(writer, record, nullptr, error);
}

static enum pu_status begin_file(struct journal *journal, struct pu_error *error)
{
	const struct pu_writer_options options = {
		.name = journal->target->name,
		.is_pipe = journal->target->is_stream,
		.keeps_stacks = journal->options->keeps_stacks,
		.zstd_level = journal->options->compression_level,
		.command_line = (const char *const *)journal->options->command_line,
	};
	enum pu_status status = pu_writer_open(journal->target->fd, journal->header, &options,
					       &journal->writer, error);

	journal->file_number++;
	if (!status)
		status = ledger_replay(&journal->ledger, journal->header, write_plain,
				       journal->writer, error);
	return status ? status : pu_writer_flush(journal->writer, error);
}

static enum pu_status end_file(struct journal *journal, struct pu_error *error)
{
	enum pu_status status = pu_writer_flush(journal->writer, error);

	journal->earlier_bytes += pu_writer_size(journal->writer);
	pu_writer_free(journal->writer);
	journal->writer = nullptr;
	if (!status)
		status = target_close(journal->target, error);
	if (!status && journal->options->rotation)
		status = target_retire(journal->target, error);
	return status;
}

enum pu_status journal_new(const struct recorder_options *options, struct pu_session *session,
			   struct target *target, struct journal **result, struct pu_error *error)
{
	struct journal *journal = *result = calloc(1, sizeof(*journal));

	if (!journal)
		return pu_fail_nomem(error);
	journal->options = options;
	journal->session = session;
	journal->header = pu_session_header(session);
	journal->target = target;
	journal->chores =
		chores_new(&options->session, (options->fills_cache ? CHORE_CACHE : 0) |
						      (options->counts_names ? CHORE_NAME : 0));
	if (!journal->chores)
		return pu_fail_errno(error, "cannot start a thread");
	return begin_file(journal, error);
}

void journal_free(struct journal *journal)
{
	if (!journal)
		return;
	chores_free(journal->chores);
	pu_writer_free(journal->writer);
	ledger_free(&journal->ledger);
	by_location_free(&journal->usages);
	pu_map_free(&journal->file_numbers);
	free(journal);
}

/* Lists the binary's build id in this file, and has it cached. */
static enum pu_status list_binary(struct journal *journal, struct pu_binary *binary,
				  struct pu_error *error)
{
	struct pu_listed_build_id listed = { .path = pu_binary_listed_path(binary),
					     .is_kernel = binary->module.kind == PU_MODULE_KERNEL };
	uint64_t listed_in = pu_map_get(&journal->file_numbers, (uintptr_t)binary, 0);

	if (listed_in == journal->file_number)
		return PU_OK;
	if (!pu_map_put(&journal->file_numbers, (uintptr_t)binary, 0, journal->file_number))
		return pu_fail_nomem(error);
	listed.id = pu_binary_build_id(binary);
	if (!listed_in && !chores_add_binary(journal->chores, binary))
		return pu_fail_nomem(error);
	return listed.id.size ? pu_writer_add_build_id(journal->writer, &listed, error) : PU_OK;
}

/* Each mapping has its own build id or stamp, so two builds that had one path are told apart. */
static enum pu_status identify(struct journal *journal, struct pu_mmap *mmap,
			       struct pu_error *error)
{
	enum pu_status status = PU_OK;
	struct pu_binary *binary;

	if (!mmap->is_executable || pu_mmap_is_anonymous(mmap) || pu_mmap_is_jitdump(mmap))
		return PU_OK;
	binary = pu_catalog_mapped(pu_session_catalog(journal->session), mmap);
	if (!binary)
		return pu_fail_nomem(error);
	mmap->build_id = pu_binary_build_id(binary);
	if (!mmap->build_id.size)
		mmap->inode_generation = pu_binary_generation(binary);
	/* Even if it is on no stack: it is tiny, and cannot be had again under another kernel. */
	if (binary->module.kind == PU_MODULE_VDSO)
		status = list_binary(journal, binary, error);
	pu_binary_release(binary);
	return status;
}

static enum pu_status add_mmap(struct journal *journal, const struct pu_record *record,
			       struct pu_mmap *mmap, struct pu_error *error)
{
	struct pu_record rewritten = { .event = record->event, .time = record->time };
	enum pu_status status = identify(journal, mmap, error);

	if (status)
		return status;
	if ((journal->options->rotation && !ledger_add_mmap(&journal->ledger, mmap)) ||
	    !pu_compose_mmap(&rewritten, mmap))
		return pu_fail_nomem(error);
	status = write_plain(journal->writer, &rewritten, error);
	free((void *)rewritten.bytes);
	return status;
}

static enum pu_status add_frame(struct journal *journal, const struct pu_location *location,
				struct pu_error *error)
{
	struct usage *usage = by_location_entry(&journal->usages, location, sizeof(*usage));
	struct pu_binary *binary;

	if (!usage || (!usage->frames++ && !chores_add_location(journal->chores, location)))
		return pu_fail_nomem(error);
	if (usage->file_number == journal->file_number)
		return PU_OK;
	usage->file_number = journal->file_number;
	binary = pu_place_of(location)->binary;
	if (!binary || binary->module.kind == PU_MODULE_JIT)
		return PU_OK;
	return list_binary(journal, binary, error);
}

enum pu_status journal_add(struct journal *journal, const struct pu_record *record,
			   const struct pu_sample *sample, struct pu_error *error)
{
	enum pu_status status = PU_OK;
	struct pu_mmap mmap;

	journal->needs_flush = true;
	if (sample) {
		for (size_t i = 0; !status && i < sample->frame_count; i++)
			status = add_frame(journal, sample->frames[i].location, error);
		return status ? status : pu_writer_add(journal->writer, record, sample, error);
	}
	if (record->type == PERF_RECORD_MMAP2 && pu_decode_mmap(journal->header, record, &mmap))
		return add_mmap(journal, record, &mmap, error);
	if (journal->options->rotation &&
	    !ledger_add_record(&journal->ledger, journal->header, record))
		return pu_fail_nomem(error);
	return write_plain(journal->writer, record, error);
}

enum pu_status journal_flush(struct journal *journal, struct pu_error *error)
{
	if (!journal->needs_flush)
		return PU_OK;
	journal->needs_flush = false;
	chores_wake(journal->chores);
	return pu_writer_flush(journal->writer, error);
}

enum pu_status journal_rotate(struct journal *journal, struct pu_error *error)
{
	enum pu_status status = end_file(journal, error);

	chores_wake(journal->chores);
	if (!status)
		status = target_reopen(journal->target, error);
	return status ? status : begin_file(journal, error);
}

enum pu_status journal_finish(struct journal *journal, struct recorder_result *result,
			      struct pu_error *error)
{
	const struct usage *usages = (const void *)journal->usages.entries;
	enum pu_status status = journal->writer ? end_file(journal, error) : PU_OK;
	enum pu_status chores_status = chores_finish(journal->chores, status ? nullptr : error);

	result->stats = *pu_session_stats(journal->session);
	result->bytes = journal->earlier_bytes;
	result->files = journal->file_number;
	for (size_t id = 0; id < journal->usages.count; id++) {
		result->frames += usages[id].frames;
		if (usages[id].frames && chores_is_named(journal->chores, id))
			result->named_frames += usages[id].frames;
	}
	return status ? status : chores_status;
}
