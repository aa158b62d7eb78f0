/* What the running kernel tells of itself through /proc and /sys. */
#pragma once

#include "base/array.h"
#include "perfunwind.h"

#include <time.h>

constexpr uint64_t PU_NS_PER_MS = 1'000'000;
constexpr uint64_t PU_NS_PER_S = 1'000'000'000;

/* Of CPUs or of tasks. */
struct pu_numbers {
	PU_ARRAY(int32_t) all;
};

bool pu_numbers_have(const struct pu_numbers *numbers, int32_t number);

/* The text of a file, which the caller frees; or NULL, with errno set. */
PU_PRINTF(1, 2)
char *pu_read_text(const char *path_format, ...);

/* A number in /proc/sys/kernel. */
long pu_kernel_setting(const char *name, long fallback);

/* A number in /proc/TID/status, such as "Tgid"; -1 if there is none. */
long pu_task_status(int32_t tid, const char *field);

bool pu_task_is_gone(int32_t tid);

/* Fails unless /proc numbers tasks as we do. Tells whether some may be hidden from us. */
enum pu_status pu_check_pid_namespace(bool *is_nested, struct pu_error *error);

/* Appends a process's threads or, for pid 0, all processes. One that has exited has no threads. */
enum pu_status pu_list_tasks(int32_t pid, struct pu_numbers *tasks, struct pu_error *error);

enum pu_status pu_online_cpus(struct pu_numbers *cpus, struct pu_error *error);

/* Parses a list such as "0,2-3". A CPU that is listed twice is added once. */
enum pu_status pu_parse_cpus(const char *list, struct pu_numbers *cpus, struct pu_error *error);

/* A clock as the kernel reads it for records, which is outside any time namespace. */
struct pu_clock {
	clockid_t id;
	int64_t namespace_offset;
};

/* `name` is as for `perf record -k`. */
enum pu_status pu_clock_init(struct pu_clock *clock, const char *name, struct pu_error *error);
uint64_t pu_clock_now(const struct pu_clock *clock);
