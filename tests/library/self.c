#include "self.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <linux/perf_event.h>
#include <string.h>
#include <unistd.h>

enum { BP_SP_IP_MASK = 7 << 6 };

[[gnu::noinline]] static ssize_t descend(struct self *self, int memory, int depth)
{
	volatile ssize_t copied; /* Prevents tail calls. */

	if (depth > 1) {
		copied = descend(self, memory, depth - 1);
		return copied;
	}
#ifdef __x86_64__
	__asm__ volatile("mov %%rbp, %0; mov %%rsp, %1; lea 0(%%rip), %2"
			 : "=&a"(self->registers[SELF_BP]), "=&c"(self->registers[SELF_SP]),
			   "=&d"(self->registers[SELF_IP]));
#else
	skip();
#endif
	/* Unlike memcpy(), this stops at the stack's end, and ASan lets it read red zones. */
	copied = pread(memory, self->stack, sizeof(self->stack), (off_t)self->registers[SELF_SP]);
	return copied;
}

void self_capture(struct self *self)
{
	int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	ssize_t copied = descend(self, memory, SELF_DEPTH);

	assert_true(copied > 0);
	close(memory);
	self->snapshot = (struct pu_snapshot){
		.size = sizeof(self->snapshot),
		.abi = PERF_SAMPLE_REGS_ABI_64,
		.register_mask = BP_SP_IP_MASK,
		.registers = self->registers,
		.stack = self->stack,
		.stack_size = copied,
	};
}

static int map_object(struct dl_phdr_info *object, size_t, void *space)
{
	char program[PATH_MAX] = "";
	enum pu_status status = PU_OK;

	assert_true(readlink("/proc/self/exe", program, sizeof(program) - 1) > 0);
	for (int i = 0; i < object->dlpi_phnum && status == PU_OK; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		const struct pu_mapping mapping = {
			.size = sizeof(mapping),
			.start = object->dlpi_addr + segment->p_vaddr,
			.length = segment->p_memsz,
			.file_offset = segment->p_offset,
			.path = *object->dlpi_name ? object->dlpi_name : program,
		};

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && *mapping.path == '/')
			status = pu_space_map(space, &mapping, nullptr);
	}
	return status;
}

enum pu_status self_map(struct pu_space *space)
{
	return dl_iterate_phdr(map_object, space);
}

enum pu_status self_check(const struct walk *walk, struct pu_symbolizer *symbolizer, bool *right)
{
	*right = walk->stop == PU_STOP_WHOLE && walk->count > SELF_DEPTH;
	for (size_t i = 0; *right && i <= SELF_DEPTH; i++) {
		const char *expected = i < SELF_DEPTH ? "descend" : "self_capture";
		const struct pu_name *name;
		enum pu_status status = pu_symbolizer_lookup_location(
			symbolizer, walk->frames[i].location, &name, nullptr);

		if (status != PU_OK)
			return status;
		/* The compiler may add a suffix, such as ".isra.0". */
		*right = name->symbol && strncmp(name->symbol, expected, strlen(expected)) == 0;
	}
	return PU_OK;
}

enum pu_status self_sample(struct pu_session **session)
{
	const int32_t thread = gettid();
	const struct pu_options options = { .size = sizeof(options),
					    .detail = PU_DETAIL_ADDRESSES,
					    .jobs = 2 };
	const struct pu_capture_options capture = {
		.size = sizeof(capture),
		.events = (const char *[]){ "cpu-clock:u", nullptr },
		.tids = &thread,
		.tid_count = 1,
		.stack_size = 4096,
		.ring_pages = 16,
	};

	return pu_session_capture(&capture, &options, session, nullptr);
}

int self_open_descriptors()
{
	DIR *folder = opendir("/proc/self/fd");
	int count = 0;

	while (folder && readdir(folder))
		count++;
	assert_true(folder && closedir(folder) == 0);
	return count;
}
