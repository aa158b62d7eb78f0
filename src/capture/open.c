#include "capture/open.h"

#include "base/error.h"
#include "capture/system.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Left free for /proc and for binaries, without which no stack could be unwound. */
enum { SPARE_FILES = 64 };

static rlim_t file_limit()
{
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur;
}

int pu_event_open(const struct perf_event_attr *attr, int32_t tid, int32_t cpu)
{
	struct perf_event_attr copy = *attr; /* The kernel may write to it. */
	int fd = syscall(SYS_perf_event_open, &copy, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 || (rlim_t)fd + SPARE_FILES < file_limit())
		return fd;
	close(fd);
	errno = EMFILE;
	return -1;
}

struct perf_event_attr pu_dummy_event(const struct perf_event_attr *model)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = model->size,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = model->sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID |
						     PERF_SAMPLE_TIME | PERF_SAMPLE_CPU),
		.read_format = model->read_format,
		.exclude_kernel = true,
		.exclude_hv = true,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = model->clockid,
	};
}

/* Recent kernels ask for that permission for kernel call chains too, even of user-mode samples. */
void pu_event_exclude_kernel(struct perf_event_attr *attr)
{
	attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = true;
}

static enum pu_status refuse_by_level(const char *what, const char *name, long level, long needed,
				      struct pu_error *error)
{
	return pu_fail(
		error, PU_ERR_DENIED,
		"%s%s is not permitted: kernel.perf_event_paranoid is %ld. Run as root (in a container, with --cap-add PERFMON), or: sudo sysctl kernel.perf_event_paranoid=%ld",
		what, name, level, needed);
}

static enum pu_status refuse_by_seccomp(struct pu_error *error)
{
	return pu_fail(
		error, PU_ERR_DENIED,
		"a seccomp filter blocks perf_event_open. In a container, allow it with: docker run --cap-add PERFMON, or --security-opt seccomp=unconfined");
}

/* A filter refuses even a call with no attr, which the kernel itself finds at fault. */
static bool is_filtered()
{
	return pu_task_status(getpid(), "Seccomp") > 0 &&
	       syscall(SYS_perf_event_open, nullptr, 0, -1, -1, ~0UL) < 0 && errno != EINVAL;
}

static enum pu_status refuse_access(const char *name, const struct perf_event_attr *attr,
				    int32_t tid, struct pu_error *error)
{
	long level = pu_kernel_setting("perf_event_paranoid", 2);

	if (is_filtered())
		return refuse_by_seccomp(error);
	if (attr->type == PERF_TYPE_TRACEPOINT && tid <= 0 && level > -1)
		return refuse_by_level("tracepoint ", name, level, -1, error);
	if (tid == PU_ANY_TASK && level > 0)
		return refuse_by_level("sampling all tasks", "", level, 0, error);
	if (tid > 0)
		return pu_fail(
			error, PU_ERR_DENIED,
			"sampling task %d is not permitted: it is another user's, or is not dumpable. Run as root, with sudo",
			tid);
	if (!attr->exclude_kernel && level > 1)
		return refuse_by_level("sampling the kernel for ", name, level, 1, error);
	if (level > 2)
		return refuse_by_level("sampling", "", level, 2, error);
	return pu_fail(
		error, PU_ERR_DENIED,
		"a security policy, such as SELinux or lockdown, forbids %s. To see which: sudo dmesg | tail",
		name);
}

static enum pu_status refuse_more_files(struct pu_error *error)
{
	return pu_fail(
		error, PU_ERR_DENIED,
		"each event needs an open file for each thread and CPU, and the limit of %llu open files is too low. Raise it with `ulimit -n`, or: sudo prlimit --nofile=1048576 --pid $$",
		(unsigned long long)file_limit());
}

enum pu_status pu_event_refusal(const char *name, const struct perf_event_attr *attr, int32_t tid,
				int32_t cpu, struct pu_error *error)
{
	switch (errno) {
	case EACCES:
	case EPERM:
		return refuse_access(name, attr, tid, error);
	case ENOSYS:
		if (is_filtered())
			return refuse_by_seccomp(error);
		return pu_fail(error, PU_ERR_UNSUPPORTED,
			       "this kernel has no perf_event_open; it needs CONFIG_PERF_EVENTS=y");
	case EMFILE:
		return refuse_more_files(error);
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
		return pu_fail(error, PU_ERR_UNSUPPORTED,
			       "CPU %d of this machine cannot sample %s. Try -e cpu-clock", cpu,
			       name);
	default:
		return pu_fail_errno(error, "the kernel refuses event %s", name);
	}
}
