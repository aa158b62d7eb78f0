/* The numbers of perf.data that linux/perf_event.h lacks, or has only in recent versions. */
#pragma once

#include <stdint.h>

constexpr uint64_t PU_PERF_MAGIC = 0x32454c4946524550; /* "PERFILE2" if little-endian. */

enum {
	PU_PIPE_HEADER_SIZE = 16,
	PU_FILE_HEADER_SIZE = 104,
	PU_SECTION_SIZE = 16, /* An offset and a size. */
	PU_RECORD_HEADER_SIZE = 8,
	PU_MAX_RECORD_SIZE = UINT16_MAX,
};

enum pu_record_type {
	PU_RECORD_CALLCHAIN_DEFERRED = 22,

	/* Types from here up are written by perf, not by the kernel. */
	PU_RECORD_USER_START = 64,
	PU_RECORD_ATTR = 64,
	PU_RECORD_EVENT_TYPE = 65,
	PU_RECORD_TRACING_DATA = 66,
	PU_RECORD_BUILD_ID = 67,
	PU_RECORD_FINISHED_ROUND = 68,
	PU_RECORD_ID_INDEX = 69,
	PU_RECORD_AUXTRACE = 71,
	PU_RECORD_THREAD_MAP = 73,
	PU_RECORD_CPU_MAP = 74,
	PU_RECORD_STAT_CONFIG = 75,
	PU_RECORD_STAT = 76,
	PU_RECORD_STAT_ROUND = 77,
	PU_RECORD_EVENT_UPDATE = 78,
	PU_RECORD_TIME_CONV = 79,
	PU_RECORD_FEATURE = 80,
	PU_RECORD_COMPRESSED = 81,
	PU_RECORD_FINISHED_INIT = 82,
	PU_RECORD_COMPRESSED2 = 83,

	PU_RECORD_SIMPLEPERF_SPLIT = 32772,
	PU_RECORD_SIMPLEPERF_SPLIT_END = 32773,
	PU_RECORD_SIMPLEPERF_EVENT_ID = 32774,
	PU_RECORD_SIMPLEPERF_TRACING_DATA = 32777,
	PU_RECORD_HIPERF_CALLSTACK = INT32_MAX,
};

enum pu_feature {
	PU_FEATURE_TRACING_DATA = 1,
	PU_FEATURE_BUILD_ID = 2,
	PU_FEATURE_HOSTNAME = 3,
	PU_FEATURE_OS_RELEASE = 4,
	PU_FEATURE_VERSION = 5,
	PU_FEATURE_ARCH = 6,
	PU_FEATURE_CPU_COUNT = 7,
	PU_FEATURE_COMMAND_LINE = 11,
	PU_FEATURE_EVENT_DESC = 12,
	PU_FEATURE_AUXTRACE = 18,
	PU_FEATURE_CLOCK_RESOLUTION = 23,
	PU_FEATURE_DIR_FORMAT = 24,
	PU_FEATURE_BPF_PROG_INFO = 25,
	PU_FEATURE_BPF_BTF = 26,
	PU_FEATURE_COMPRESSED = 27,
	PU_FEATURE_CLOCK_DATA = 29,
	PU_FEATURES_OF_PERF_6_1 = 32,
	PU_FEATURE_ELF_MACHINE = 33,
	PU_FEATURE_SIMPLEPERF_META_INFO = 129,
	PU_FEATURE_HIPERF_START = 192,
	PU_FEATURE_HIPERF_STACK_TABLE = 197,
	PU_FEATURE_BITS = 256,
};

enum {
	PU_EVENT_UPDATE_NAME = 2,
	PU_MISC_BUILD_ID_SIZE = 1 << 15,
	PU_BUILD_ID_FIELD_SIZE = 24, /* 20 bytes of id, its size, and padding. */
	PU_BRANCH_COUNTERS = 1 << 19,
	PU_REGS_ABI_SIMD = 4,
	PU_ATTR_FLAGS_OFFSET = 40,
	PU_ATTR_DEFER_CALLCHAIN = 38, /* Bits of those flags, since Linux 6.19. */
	PU_ATTR_DEFER_OUTPUT = 39,
};

/* In OpenHarmony's sample_type: a list of pids lies between the user registers and the stack. */
constexpr uint64_t PU_SAMPLE_SERVER_PIDS = 1U << 31;

/* In a call chain: the next entry is a cookie, and the user frames come in a later record. */
constexpr uint64_t PU_CONTEXT_USER_DEFERRED = (uint64_t)-640;

/*
 * What perfunwind appends to a sample that it has unwound; see docs/file-format.md. Two bytes of
 * magic, the version and the stop reason are followed by four bits for each user frame.
 */
#define PU_NOTES_MAGIC "PU"
enum {
	PU_NOTES_VERSION = 1,
	PU_NOTES_HEADER_SIZE = 4,
	PU_NOTE_IS_CALL = 8, /* The bits below it are the method. */
	PU_NOTE_USUAL = 10,  /* A call found by CFI, as are all frames past the last note. */
};
