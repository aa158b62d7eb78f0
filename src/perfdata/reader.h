/*
 * The source for perf.data. open.c finds the header and the files, scan.c reads records ahead into
 * the queue, and reader.c lends those whose turn has come.
 */
#pragma once

#include "perfdata/queue.h"
#include "perfdata/source.h"
#include "perfdata/stack_table.h"

/* A file of the recording, and how far in time it has been read. */
struct pu_part {
	struct pu_stream stream;
	const char *name;
	bool owns_fd;
	bool is_whole;	    /* Its size is as the header declares, so no record can be cut. */
	bool is_unfinished; /* The header says that there should be more. */
	bool is_one_ring;   /* As in a directory: all but in order, and without round markers. */
	bool has_ended;
	uint64_t newest, newest_of_last_round;
	uint64_t horizon; /* What is yet to be read is no older than this. */
};

/* Where a CALLCHAIN_DEFERRED record lies while it is queued. */
struct pu_deferred_place {
	struct pu_chunk *chunk;
	uint32_t offset;
};

struct pu_reader {
	struct pu_source source;
	struct pu_context *context;
	int own_fd;  /* -1 if the descriptor is the caller's. */
	int data_fd; /* Of the file "data" in a directory, or -1. */
	struct pu_input *input;
	PU_ARRAY(struct pu_part) parts;
	struct pu_chunks chunks;
	struct pu_queue queue;

	bool is_described;	  /* The header is final. */
	bool has_times;		  /* Without one in every record, the order of the file is kept. */
	PU_ARRAY(uint8_t) joined; /* The pieces so far of a record that simpleperf split. */
	struct pu_map deferred_places; /* By tid and cookie. */
	struct pu_table_chains table_chains;
	uint64_t queued_size, windows_lent, unknown_samples;
	struct pu_error failure; /* Reported once all that came before it has been lent. */
	bool has_failed;	 /* No more can be lent. */
};

/* Fills in the header, as far as it lies outside the records, and the parts. */
enum pu_status pu_reader_find_parts(struct pu_reader *reader, int fd, struct pu_error *error);

/* Scans until the header is final. */
enum pu_status pu_reader_describe(struct pu_reader *reader, struct pu_error *error);

/*
 * Queues some more records of a part. A failure ends the part, and is kept in `failure`. Returns
 * false if it stopped because a pipe has no more just now.
 */
bool pu_reader_scan(struct pu_reader *reader, struct pu_part *part);

/* The order in which records are lent. Those without a time go as soon as they are seen. */
static inline uint64_t pu_reader_key(const struct pu_reader *reader, const struct pu_record *record)
{
	return reader->has_times && record->time != UINT64_MAX ? record->time : 0;
}
