/*
 * The 32-bit vdso of a running x86-64 kernel, which perf.data lacks and only 32-bit tasks map. The
 * kernel lets a process trade its vdso for that one, for the sake of CRIU, so a child does that.
 */
#include "binary/vdso.h"

#if defined(__x86_64__)

#include <asm/prctl.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_RANGES = 4 };

/* The vdso, and apart from it the pages of data that go with it. */
struct vdso_ranges {
	struct {
		uint64_t start, length;
	} vdso, data[MAX_RANGES];
	size_t data_count;
};

static struct vdso_ranges find_ranges(pid_t pid)
{
	struct vdso_ranges ranges = {};
	char line[PATH_MAX + 128];
	FILE *maps;

	snprintf(line, sizeof(line), "/proc/%d/maps", pid);
	maps = fopen(line, "re");
	while (maps && fgets(line, sizeof(line), maps)) {
		char *rest;
		uint64_t start = strtoull(line, &rest, 16);
		uint64_t length = strtoull(rest + 1, nullptr, 16) - start;

		if (strchr(line, '/'))
			continue;
		if (strstr(line, "[vdso]")) {
			ranges.vdso.start = start;
			ranges.vdso.length = length;
		} else if (strstr(line, "[vvar") && ranges.data_count < MAX_RANGES) {
			ranges.data[ranges.data_count].start = start;
			ranges.data[ranges.data_count++].length = length;
		}
	}
	if (maps)
		fclose(maps);
	return ranges;
}

/* The C library does not know of this process, so it makes nothing but system calls. */
static _Noreturn void trade_vdso(const struct vdso_ranges *ranges, const int channel[2])
{
	char byte = 0;

	syscall(SYS_close, channel[0]);
	syscall(SYS_munmap, ranges->vdso.start, ranges->vdso.length);
	for (size_t i = 0; i < ranges->data_count; i++)
		syscall(SYS_munmap, ranges->data[i].start, ranges->data[i].length);
	if (syscall(SYS_arch_prctl, ARCH_MAP_VDSO_32, 0) >= 0 &&
	    syscall(SYS_write, channel[1], &byte, 1) == 1)
		syscall(SYS_read, channel[1], &byte, 1);
	for (;;)
		syscall(SYS_exit, 0);
}

/* With no exit signal, the child stays unseen by the host program's handlers and wait() calls. */
static pid_t start_child(const int channel[2])
{
	struct vdso_ranges ranges = find_ranges(getpid());
	sigset_t all, before;
	pid_t child;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	child = syscall(SYS_clone, 0L, nullptr, nullptr, nullptr, 0L);
	if (!child)
		trade_vdso(&ranges, channel);
	pthread_sigmask(SIG_SETMASK, &before, nullptr);
	return child;
}

struct pu_elf *pu_vdso_narrow(struct pu_context *context)
{
	struct pu_elf *elf = nullptr;
	int channel[2];
	pid_t child;
	char byte;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0)
		return nullptr;
	child = start_child(channel);
	close(channel[1]);
	if (child > 0 && TEMP_FAILURE_RETRY(read(channel[0], &byte, 1)) == 1) {
		struct vdso_ranges ranges = find_ranges(child);

		elf = pu_vdso_of_process(context, child, ranges.vdso.start, ranges.vdso.length);
	}
	shutdown(channel[0], SHUT_RDWR);
	close(channel[0]);
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, nullptr, __WCLONE));
	return elf;
}

#else

struct pu_elf *pu_vdso_narrow(struct pu_context *)
{
	return nullptr;
}

#endif
