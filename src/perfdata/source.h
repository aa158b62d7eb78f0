/*
 * Where records come from: a file, a pipe, a directory or the kernel's rings. A source lends
 * windows of records, in time order within and between them, and keeps their bytes in place until
 * they are given back. Any thread may call a source, but only one at a time.
 */
#pragma once

#include "base/context.h"
#include "perfdata/record.h"

/* A window is one thread's unit of work. It ends with the record that reaches either bound. */
enum { PU_WINDOW_RECORDS = 1024, PU_WINDOW_BYTES = 2 << 20 };

struct pu_window {
	PU_ARRAY(struct pu_record) records; /* The borrower's array, empty when read() is called. */
	uint64_t ticket;		    /* For the source's own use. */
};

struct pu_source;

struct pu_source_ops {
	/*
	 * Lends at least one record, or returns PU_END, or PU_AGAIN rather than wait. A failure
	 * comes after all the records that can be read. Any number of windows may be out.
	 */
	enum pu_status (*read)(struct pu_source *source, struct pu_window *window,
			       struct pu_error *error);
	/* Windows come back in the order in which they were lent. */
	void (*release)(struct pu_source *source, const struct pu_window *window);
	/* Makes a live source end after what it already holds. NULL for the others. */
	void (*stop)(struct pu_source *source);
	/* Windows may still be out. */
	void (*close)(struct pu_source *source);
};

struct pu_source {
	const struct pu_source_ops *ops;
	struct pu_header header;
	const char *name; /* For messages. */
	int poll_fd;	  /* Becomes readable when read() is worth calling after PU_AGAIN. */
	bool is_live;
	uint64_t bytes_read, bytes_total; /* The total is 0 if unknown. */
};

/* Both wait until the header is known. The context must outlive the source, and so must `fd`. */
enum pu_status pu_reader_open(struct pu_context *context, const char *path,
			      struct pu_source **source, struct pu_error *error);
enum pu_status pu_reader_open_fd(struct pu_context *context, int fd, struct pu_source **source,
				 struct pu_error *error);
