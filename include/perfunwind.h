/* SPDX-License-Identifier: MIT */
/*
 * libperfunwind: from Linux perf samples to named call stacks.
 *
 * There are three levels, and each can be used alone:
 *
 *   1. pu_session     samples with stacks, from a perf.data file or a live capture
 *   2. pu_unwinder    stacks from registers and stack bytes that the caller sampled
 *   3. pu_symbolizer  functions, inline frames and lines from addresses
 *
 * The library has no global state. It never prints, exits or handles signals.
 *
 * A struct that the caller fills in begins with its size, and zero means the default in every other
 * field. Such a struct, and all that it points to, is needed only during the call. A struct that
 * the library hands out by pointer may gain fields at its end. Enumerations may gain values.
 *
 * A function that fails to make a handle sets it to NULL, and every _free and _close function
 * accepts NULL. Once a handle has run out of memory it keeps failing, and can only be freed.
 */
#ifndef PERFUNWIND_H
#define PERFUNWIND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Returns the release, such as "1.2.3", as static text. Any thread. */
const char *pu_version(void);

/* ---- Errors, messages and options ------------------------------------------------------------ */

enum pu_status {
	PU_OK = 0,
	PU_END = 1,   /* Not a failure: there are no more samples. */
	PU_AGAIN = 2, /* Not a failure: a live capture has no sample just now. */
	PU_ERR_NOMEM = 3,
	PU_ERR_IO = 4,
	PU_ERR_MALFORMED = 5,	/* The input is damaged, or is not what it should be. */
	PU_ERR_UNSUPPORTED = 6, /* The input is sound, but of an unknown kind or past a limit. */
	PU_ERR_DENIED = 7,	/* The system refuses; the message names the setting. */
	PU_ERR_INVALID = 8,	/* The caller's arguments are wrong. */
};

/* The caller's storage for the details of a failure. Wherever one is asked for, NULL will do. */
struct pu_error {
	enum pu_status status;
	int os_errno; /* 0 unless a system call failed. */
	char message[504];
};

enum pu_log_level {
	PU_LOG_WARNING = 0, /* Results are poorer than they could be. */
	PU_LOG_NOTE = 1,    /* A decision that the user should know of. */
};

/* Called from any of the library's threads, one call at a time. It must not call the library. */
typedef void pu_log_fn(void *log_data, enum pu_log_level level, const char *message);

/* How much is found out about an address. Less is faster. */
enum pu_detail {
	PU_DETAIL_INLINES = 0,	 /* The symbol and the functions inlined into it. */
	PU_DETAIL_LINES = 1,	 /* The same, with source files and lines. */
	PU_DETAIL_SYMBOLS = 2,	 /* The symbol alone. */
	PU_DETAIL_ADDRESSES = 3, /* No names. */
};

enum pu_flag {
	PU_NO_DEMANGLE = 1 << 0,
	PU_ANY_OWNER = 1 << 1,	   /* Use perf maps and jitdumps whoever owns them. */
	PU_FULL_CFI_ONLY = 1 << 2, /* Bypass the trace cache and the compact rows, to check them. */
	PU_NO_FIELDS = 1 << 3,	   /* Spend no time on the text of tracepoints' fields. */
};

/* Options of all three levels. NULL stands for the defaults. */
struct pu_options {
	size_t size;
	pu_log_fn *log;
	void *log_data;
	const char *symfs;		/* The root under which recorded paths are looked up. */
	const char *buildid_dir;	/* perf's build-id cache; by default $HOME/.debug. */
	const char *const *binary_dirs; /* Folders of binaries, ended by NULL. */
	const char *const *debug_dirs;	/* Folders of debug files, ended by NULL. */
	const char *kallsyms;		/* A copy of the recorded kernel's /proc/kallsyms. */
	const char *arch; /* As in `uname -m`; by default the recording's or the host's. */
	uint32_t jobs;	 /* Threads of a session, the caller's included; by default one per core. */
	uint32_t detail; /* An enum pu_detail. */
	uint64_t flags;	 /* Any of enum pu_flag. */
};

/* ---- Frames ---------------------------------------------------------------------------------- */

enum pu_module_kind {
	PU_MODULE_NONE = 0, /* Stands in where nothing is known to be mapped. */
	PU_MODULE_FILE = 1,
	PU_MODULE_VDSO = 2,   /* Code that the kernel maps into a process. */
	PU_MODULE_JIT = 3,    /* Executable memory with no file behind it. */
	PU_MODULE_KERNEL = 4, /* The kernel, one of its modules, or a BPF program. */
};

/* A file or other body of code, as the recording names it. */
struct pu_module {
	const char *path;
	const char *build_id; /* In hex, from the recording or else the file; "" if unknown. */
	enum pu_module_kind kind;
};

/* One function at an address. Its size is fixed, as it comes in arrays. */
struct pu_scope {
	const char *function; /* NULL if unknown, which only the last scope can be. */
	const char *file;     /* NULL if unknown or not asked for. */
	uint32_t line;	      /* 0 if unknown or not asked for. */
};

/* What an address is called. The strings are a profiled program's: any bytes but NUL. */
struct pu_name {
	const char *symbol;	/* NULL if no symbol covers the address. */
	uint64_t symbol_offset; /* Of the address, from the symbol's start. */
	/* At least one: inlined functions, innermost first, and last the symbol's own. */
	const struct pu_scope *scopes;
	size_t scope_count;
};

/* A place in a module, the same in every process. It lives as long as its session or unwinder. */
struct pu_location {
	const struct pu_module *module;
	const struct pu_name *name; /* Never NULL. It has no symbol unless a session found one. */
	uint64_t file_offset;	    /* For kernel and JIT code, the run-time address. */
	uint64_t elf_vaddr;	    /* As in the ELF file; file_offset if there is none. */
	uint64_t function_vaddr;    /* Where its unwind information starts; else elf_vaddr. */
	uint32_t id;		    /* Counts from 0, to index a table. Differs from run to run. */
};

/* How a frame was found. */
enum pu_method {
	PU_METHOD_SAMPLE = 0,	     /* It is the sampled instruction. */
	PU_METHOD_RECORDED = 1,	     /* The kernel or another tool put it in a call chain. */
	PU_METHOD_CFI = 2,	     /* By .eh_frame or .debug_frame. */
	PU_METHOD_EXIDX = 3,	     /* By .ARM.exidx. */
	PU_METHOD_SIGNAL = 4,	     /* In the registers that a signal saved. */
	PU_METHOD_INSTRUCTIONS = 5,  /* By reading code that has no tables. */
	PU_METHOD_FRAME_POINTER = 6, /* By the frame pointer of code that has no tables. */
};

/* Its size is fixed, as it comes in arrays. */
struct pu_frame {
	uint64_t address; /* At run time. In a caller, the return address - 1: inside the call. */
	const struct pu_location *location; /* Never NULL. */
	uint8_t method;			    /* An enum pu_method. */
	bool is_call;			    /* Whether address + 1 is a return address. */
};

/* Why a stack ends where it does. */
enum pu_stop {
	PU_STOP_WHOLE = 0, /* It reaches its thread's first frame. */

	/* Neither whole nor broken: */
	PU_STOP_NO_USER_STACK = 1, /* A kernel thread, or a task in the middle of exit or exec. */
	PU_STOP_RECORDED = 2,	   /* No stack was copied; the frames are as they were recorded. */

	/* Broken: */
	PU_STOP_COPY_EXHAUSTED = 3, /* The stack is deeper than the copy. */
	PU_STOP_PAGE_ABSENT = 4,    /* The kernel's copy ended early, at a page not in memory. */
	PU_STOP_OTHER_STACK = 5,    /* It goes on in another stack, as after sigaltstack. */
	PU_STOP_BELOW_SP = 6,	    /* The way up is kept below the stack pointer, so not copied. */
	PU_STOP_NO_TABLE = 7,	    /* The code has no unwind table, and no evidence of a caller. */
	PU_STOP_JIT = 8,	    /* The same, in JIT code. */
	PU_STOP_FILE_MISSING = 9,
	PU_STOP_FILE_CHANGED = 10,     /* The file is not the one that was recorded. */
	PU_STOP_BAD_TABLE = 11,	       /* The file or its table is damaged, or past a limit. */
	PU_STOP_UNMAPPED = 12,	       /* The next address is in no known code. */
	PU_STOP_REGISTER_MISSING = 13, /* The table needs a register whose value is unknown. */
	PU_STOP_NO_PROGRESS = 14,      /* The table does not lead up the stack. */
	PU_STOP_TOO_DEEP = 15,	       /* There is no room for more frames. */
	PU_STOP_UNKNOWN_ARCH = 16,
};

/* Whether the stack lacks frames that it should have. Any thread. */
bool pu_stop_is_broken(enum pu_stop stop);

/* A few words, such as "stack copy exhausted", as static text; NULL past the last. Any thread. */
const char *pu_stop_name(enum pu_stop stop);
const char *pu_method_name(enum pu_method method);

/* ---- Level 1: samples from a recording or a live capture ------------------------------------- */

/* One thread at a time may use a session. Its worker threads block all asynchronous signals. */
struct pu_session;

enum pu_event_flag {
	PU_EVENT_NANOSECONDS = 1 << 0, /* Periods are times, not counts. */
	PU_EVENT_OFF_CPU = 1 << 1,     /* Periods are the time for which a thread did not run. */
	PU_EVENT_TRACEPOINT = 1 << 2,
	PU_EVENT_PRECISE = 1 << 3,
};

struct pu_event {
	const char *name;
	uint32_t index;	      /* In pu_recording's events. */
	uint32_t flags;	      /* Any of enum pu_event_flag. */
	uint64_t sample_type; /* The PERF_SAMPLE_ bits that were recorded. */
	uint64_t frequency;   /* Samples a second, or 0 if the period is fixed. */
	uint32_t stack_size;  /* Bytes of stack that each sample asked for. */
};

/* What is known before the first sample. Unknown text is "". */
struct pu_recording {
	const struct pu_event *const *events;
	size_t event_count;
	const char *arch;
	const char *hostname;
	const char *os_release;
	const char *command_line;
	int64_t wall_clock_offset; /* Add to a time to get nanoseconds since 1970; 0 if unknown. */
};

struct pu_sample {
	const struct pu_event *event;
	const char *comm; /* The thread's name, or ":TID". Equal names have equal pointers. */
	int32_t pid, tid; /* -1 if not recorded. */
	int32_t cpu;	  /* -1 if not recorded. */
	enum pu_stop stop;
	uint64_t time; /* Nanoseconds on the recording's clock. */
	uint64_t period;
	/* Innermost first. The first kernel_frame_count of them are the kernel's. */
	const struct pu_frame *frames;
	uint32_t frame_count, kernel_frame_count;
	const char *fields; /* A tracepoint's fields as text, or NULL. */
};

/* Totals of what a session has returned so far. */
struct pu_stats {
	uint64_t samples; /* A group read counts once, though each member is returned. */
	uint64_t samples_by_stop[32];
	uint64_t lost_records; /* Samples and other records that the kernel had no room for. */
	uint64_t throttles;    /* Times that the kernel paused sampling. */
	uint64_t cache_lookups, cache_misses; /* In the trace cache. */
	uint64_t bytes_read, bytes_total;     /* The total is 0 if unknown. */
};

enum pu_capture_flag {
	PU_CAPTURE_ALL_TASKS = 1 << 0,	    /* Every task, on `cpus` or else on all CPUs. */
	PU_CAPTURE_FROM_EXEC = 1 << 1,	    /* Begin when `pids`, children that wait, call exec. */
	PU_CAPTURE_FRAME_POINTERS = 1 << 2, /* Take the kernel's call chains; copy no stacks. */
	PU_CAPTURE_OFF_CPU = 1 << 3, /* Add an event for the time that threads are blocked. */
};

/* What to sample. New threads and children are followed. */
struct pu_capture_options {
	size_t size;
	const char *const *events; /* As for `perf record -e`, ended by NULL. */
	const int32_t *pids;
	size_t pid_count;
	const int32_t *tids;
	size_t tid_count;
	const char *cpus;    /* A list such as "0,2-3". */
	const char *clock;   /* As for `perf record -k`; by default "monotonic". */
	uint64_t frequency;  /* Samples a second; by default 999. */
	uint64_t period;     /* Events per sample, in place of a frequency. */
	uint32_t stack_size; /* By default the most that the ring buffers can carry. */
	uint32_t ring_pages; /* Of each CPU's ring buffer. */
	uint64_t flags;	     /* Any of enum pu_capture_flag. */
};

/* Opens a perf.data file or directory. The caller closes the session. */
enum pu_status pu_session_open(const char *path, const struct pu_options *options,
			       struct pu_session **session, struct pu_error *error);

/* The same for a file or a pipe. `fd` stays the caller's, and must outlive the session. */
enum pu_status pu_session_open_fd(int fd, const struct pu_options *options,
				  struct pu_session **session, struct pu_error *error);

/* Starts sampling. The caller closes the session. */
enum pu_status pu_session_capture(const struct pu_capture_options *capture,
				  const struct pu_options *options, struct pu_session **session,
				  struct pu_error *error);

/*
 * Gets the next sample in time order. The sample, its frames and its fields last until the next
 * call; its event, its name and its frames' locations last as long as the session.
 *
 * Returns PU_END after the last one, which for a live capture is when it was stopped or its tasks
 * have exited. A live capture returns PU_AGAIN rather than wait. Damage is reported in place of
 * PU_END, after every sample that could be read.
 */
enum pu_status pu_session_next(struct pu_session *session, const struct pu_sample **sample,
			       struct pu_error *error);

/* After PU_AGAIN, poll this descriptor for input. The session owns it. -1 unless live. */
int pu_session_fd(const struct pu_session *session);

/* Ends the sampling of a live capture. pu_session_next() then returns what was already taken. */
void pu_session_stop(struct pu_session *session);

/* Both are the session's, and last as long as it does. */
const struct pu_recording *pu_session_recording(const struct pu_session *session);
const struct pu_stats *pu_session_stats(const struct pu_session *session);

void pu_session_close(struct pu_session *session);

/* ---- Level 2: the unwinder alone ------------------------------------------------------------- */

/*
 * The files and unwind tables that all spaces and walkers share. It keeps what it has learnt of a
 * file until it is freed. Any number of threads.
 */
struct pu_unwinder;

/* The code of one process. Any number of threads may unwind in it while none changes it. */
struct pu_space;

/* A trace cache. One thread at a time. */
struct pu_walker;

/* Code in an address space, as PERF_RECORD_MMAP or /proc/PID/maps describes it. */
struct pu_mapping {
	size_t size;
	uint64_t start, length, file_offset;
	const char *path; /* "[vdso]" is the running kernel's, and "//anon" is JIT code. */
	/* An ELF file in memory, used in place of the path. It must outlive the unwinder. */
	const void *image;
	size_t image_size;
	/* As in MMAP2, if known. Only a file with this id is used, from the path or elsewhere. */
	const uint8_t *build_id;
	size_t build_id_size;
};

/* A thread's state, as PERF_SAMPLE_REGS_USER and PERF_SAMPLE_STACK_USER give it. */
struct pu_snapshot {
	size_t size;
	uint64_t abi;		/* PERF_SAMPLE_REGS_ABI_32 or _64. */
	uint64_t register_mask; /* The event's sample_regs_user. */
	const uint64_t *registers;
	const void *stack;   /* From the stack pointer up. */
	uint64_t stack_size; /* The bytes that are valid: dyn_size. */
	uint64_t stack_room; /* The bytes that were asked for; by default stack_size. */
};

/* The caller frees the unwinder, after its spaces and walkers. */
enum pu_status pu_unwinder_new(const struct pu_options *options, struct pu_unwinder **unwinder,
			       struct pu_error *error);
void pu_unwinder_free(struct pu_unwinder *unwinder);

/* The sample_regs_user to give perf_event_open() for the unwinder's architecture. */
uint64_t pu_unwinder_register_mask(const struct pu_unwinder *unwinder);

/* Makes an empty space, which the caller frees. `pid` finds its perf map, and may be 0. */
enum pu_status pu_space_new(struct pu_unwinder *unwinder, int32_t pid, struct pu_space **space,
			    struct pu_error *error);
/* The same, but with the code that `parent` has now. It is quick, however much that is. */
enum pu_status pu_space_fork(const struct pu_space *parent, int32_t pid, struct pu_space **space,
			     struct pu_error *error);
void pu_space_free(struct pu_space *space);

/* Adds code in place of whatever it overlaps. The file is opened now, and read when needed. */
enum pu_status pu_space_map(struct pu_space *space, const struct pu_mapping *mapping,
			    struct pu_error *error);
enum pu_status pu_space_unmap(struct pu_space *space, uint64_t start, uint64_t length,
			      struct pu_error *error);

/* The caller frees the walker. It serves every space of its unwinder. */
enum pu_status pu_walker_new(struct pu_unwinder *unwinder, struct pu_walker **walker,
			     struct pu_error *error);
void pu_walker_free(struct pu_walker *walker);

/*
 * Writes up to `capacity` frames, innermost first, their number, and why there are no more. A short
 * stack is no failure. It neither allocates nor locks for addresses that the walker has seen.
 */
enum pu_status pu_walker_unwind(struct pu_walker *walker, const struct pu_space *space,
				const struct pu_snapshot *snapshot, struct pu_frame *frames,
				size_t capacity, size_t *count, enum pu_stop *stop,
				struct pu_error *error);

/* ---- Level 3: the symbolizer alone ----------------------------------------------------------- */

/* Any number of threads may use one at once. Names last as long as it does. */
struct pu_symbolizer;

/* The caller frees the symbolizer. */
enum pu_status pu_symbolizer_new(const struct pu_options *options,
				 struct pu_symbolizer **symbolizer, struct pu_error *error);
void pu_symbolizer_free(struct pu_symbolizer *symbolizer);

/* Names an address of an ELF file. Fails if the file cannot be used, not if it has no symbol. */
enum pu_status pu_symbolizer_lookup(struct pu_symbolizer *symbolizer, const char *path,
				    uint64_t elf_vaddr, const struct pu_name **name,
				    struct pu_error *error);

/* Names the location of a walker's frame. Its unwinder must outlive the symbolizer. */
enum pu_status pu_symbolizer_lookup_location(struct pu_symbolizer *symbolizer,
					     const struct pu_location *location,
					     const struct pu_name **name, struct pu_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
