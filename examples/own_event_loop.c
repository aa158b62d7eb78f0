/*
 * A program that samples itself with perf_event_open(), and uses the library only to unwind the
 * samples and to name their frames.
 */
#include <err.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <perfunwind.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STACK_SIZE = 32768, RING_SIZE = 512 * 1024, MAX_FRAMES = 128, ROUNDS = 50 };

struct profiler {
	struct pu_unwinder *unwinder;
	struct pu_space *space;
	struct pu_walker *walker;
	struct pu_symbolizer *symbolizer;
	struct perf_event_mmap_page *ring;
	struct pu_error error;
};

static void check(const struct profiler *profiler, enum pu_status status)
{
	if (status != PU_OK)
		errx(1, "%s", profiler->error.message);
}

/* A program that loads code later would also pass on each PERF_RECORD_MMAP. */
static void map_own_code(struct profiler *profiler)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[4352], access[5];

	if (!maps)
		err(1, "/proc/self/maps");
	while (fgets(line, sizeof(line), maps)) {
		struct pu_mapping mapping = { .size = sizeof(mapping) };
		int path_start = 0;
		uint64_t end;

		line[strcspn(line, "\n")] = '\0';
		sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &mapping.start,
		       &end, access, &mapping.file_offset, &path_start);
		if (!path_start || access[2] != 'x')
			continue;
		mapping.length = end - mapping.start;
		mapping.path = line[path_start] ? line + path_start : "//anon";
		check(profiler, pu_space_map(profiler->space, &mapping, &profiler->error));
	}
	fclose(maps);
}

static void start_sampling(struct profiler *profiler)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = 1000000,
		.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = pu_unwinder_register_mask(profiler->unwinder),
		.sample_stack_user = STACK_SIZE,
		.exclude_kernel = 1,
	};
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		err(1, "perf_event_open");
	profiler->ring =
		mmap(NULL, getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (profiler->ring == MAP_FAILED)
		err(1, "mmap");
	close(fd); /* The mapping keeps the event alive. */
}

/* A sample's words: the ABI, the registers, the stack's size, its bytes, and how many are valid. */
static void print_sample(struct profiler *profiler, const uint64_t *words)
{
	uint64_t mask = pu_unwinder_register_mask(profiler->unwinder);
	const uint64_t *stack = words + 1 + __builtin_popcountll(mask);
	const struct pu_snapshot snapshot = {
		.size = sizeof(snapshot),
		.abi = words[0],
		.register_mask = mask,
		.registers = words + 1,
		.stack_room = stack[0],
		.stack = stack + 1,
		.stack_size = stack[1 + stack[0] / sizeof(*stack)],
	};
	struct pu_frame frames[MAX_FRAMES];
	const struct pu_name *name;
	enum pu_stop stop;
	size_t count;

	check(profiler, pu_walker_unwind(profiler->walker, profiler->space, &snapshot, frames,
					 MAX_FRAMES, &count, &stop, &profiler->error));
	printf("%s:", pu_stop_name(stop));
	while (count-- > 0) {
		check(profiler,
		      pu_symbolizer_lookup_location(profiler->symbolizer, frames[count].location,
						    &name, &profiler->error));
		printf(" %s", name->symbol ? name->symbol : "[unknown]");
	}
	putchar('\n');
}

static void drain(struct profiler *profiler)
{
	struct perf_event_mmap_page *ring = profiler->ring;
	const uint64_t *data = (const uint64_t *)((const char *)ring + ring->data_offset);
	uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
	static uint64_t record[UINT16_MAX / 8];
	struct perf_event_header header;

	for (uint64_t tail = ring->data_tail; tail < head; tail += header.size) {
		memcpy(&header, &data[tail % RING_SIZE / 8], sizeof(header));
		if (header.type != PERF_RECORD_SAMPLE)
			continue;
		/* A record may wrap around the ring's end, so copy it out. */
		for (size_t i = 0; i < header.size / 8; i++)
			record[i] = data[(tail / 8 + i) % (RING_SIZE / 8)];
		print_sample(profiler, record + 1);
	}
	__atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
}

__attribute__((noinline)) static void work(void)
{
	for (volatile int i = 0; i < 2000000; i++)
		;
}

int main(void)
{
	struct profiler self = { 0 };

	check(&self, pu_unwinder_new(NULL, &self.unwinder, &self.error));
	check(&self, pu_space_new(self.unwinder, getpid(), &self.space, &self.error));
	check(&self, pu_walker_new(self.unwinder, &self.walker, &self.error));
	check(&self, pu_symbolizer_new(NULL, &self.symbolizer, &self.error));
	map_own_code(&self);
	start_sampling(&self);

	for (int round = 0; round < ROUNDS; round++) {
		work();
		drain(&self);
	}

	pu_symbolizer_free(self.symbolizer);
	pu_walker_free(self.walker);
	pu_space_free(self.space);
	pu_unwinder_free(self.unwinder);
	return 0;
}
