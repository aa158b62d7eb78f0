/*
 * Writes perf.data that perf 6.1 and later read, in the byte order of the records that it is given.
 * A file is complete after every flush, so a writer that is killed or fills the disk loses only
 * what came since. docs/file-format.md describes the result. One thread at a time.
 */
#pragma once

#include "perfdata/record.h"

struct pu_writer_options {
	const char *name; /* For messages. */
	bool is_pipe; /* Pipe mode, which is also used if `fd` is no regular file at offset 0. */
	bool keeps_stacks;    /* Samples keep their registers and the valid part of their stacks. */
	bool replaces_chains; /* Even a recorded call chain gives way to the sample's frames. */
	int zstd_level;	      /* 0 for no compression. */
	const char *const *command_line; /* Ended by NULL. By default, the header's. */
};

struct pu_writer;

/* `fd` stays the caller's. It, the header and what `options` points to must outlive the writer. */
enum pu_status pu_writer_open(int fd, const struct pu_header *header,
			      const struct pu_writer_options *options, struct pu_writer **writer,
			      struct pu_error *error);

/*
 * Records must come in time order. `sample` is NULL, or is what the record was unwound to: its
 * frames then take the place of the registers and the stack. The caller may have given it another
 * time, period, or event with the same sample_type, and those are written too.
 *
 * After a failure to write, every call repeats it.
 */
enum pu_status pu_writer_add(struct pu_writer *writer, const struct pu_record *record,
			     const struct pu_sample *sample, struct pu_error *error);

/* Call it before adding a sample that needs the id. Those in the header, and repeats, are known. */
enum pu_status pu_writer_add_build_id(struct pu_writer *writer,
				      const struct pu_listed_build_id *listed,
				      struct pu_error *error);

/* Writes all that has been added. There is nothing else to do at the end. */
enum pu_status pu_writer_flush(struct pu_writer *writer, struct pu_error *error);

/* Of the output, as of the last flush. */
uint64_t pu_writer_size(const struct pu_writer *writer);

/* Does not flush. */
void pu_writer_free(struct pu_writer *writer);
