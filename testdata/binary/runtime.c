/*
 * A small JIT runtime for x86-64. It prints its pid, and runs main > run > "jit first" > first and
 * then main > run > "jit second" > second. Its arguments are any of:
 *
 *   map        write a perf map
 *   dump       write a jitdump, with unwinding records and lines
 *   pointer    keep a frame pointer in the code
 *   reuse      put the second function at the address of the first
 *   move       make the second function by moving the first, whose name it keeps
 *   blank      dump zeros in place of the code, so that only the table can unwind it
 *   buffered   hold the second function's records back until the end, as CPython does
 *   pause      wait for a line of input before each function, and repeat the second until a third
 */
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { CODE_LOAD, CODE_MOVE, DEBUG_INFO, CODE_CLOSE, UNWINDING_INFO };
enum { CODE_SIZE = 16, FDE_START_AT = 32 };

#define PUT(type, ...) fwrite((type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }), 1, dump)

static char **arguments;
static FILE *map, *dump;
static volatile long counter;

static bool has(const char *word)
{
	for (char **each = arguments; *each; each++)
		if (strcmp(*each, word) == 0)
			return true;
	return false;
}

static inline __attribute__((always_inline)) void spin(long step)
{
	clock_t end = clock() + CLOCKS_PER_SEC / 50;

	while (clock() < end)
		for (int i = 0; i < 20000; i++)
			counter += step;
}

static void first(void)
{
	spin(1);
}

static void second(void)
{
	spin(2);
}

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static void begin_record(uint32_t type, size_t size)
{
	PUT(uint32_t, type, 16 + size);
	PUT(uint64_t, now());
}

static void open_dump(void)
{
	char path[32];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = fopen(path, "w+");
	mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
	PUT(uint32_t, 0x4a695444, 1, 40, 62, 0, getpid());
	PUT(uint64_t, now(), 0);
}

/* One CIE, and one FDE for a function that lowers rsp by `frame` in its first 4 bytes. */
static void dump_table(uint8_t frame)
{
	/* clang-format off */
	uint8_t table[] = {
		20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1, 0, 0,
		20, 0, 0, 0, 28, 0, 0, 0, 0, 0, 0, 0, CODE_SIZE, 0, 0, 0, 0,
		0x44, 0x0e, frame + 8, 0x46, 0x0e, 8, 0,
	};
	/* clang-format on */
	int32_t to_code = -(CODE_SIZE + FDE_START_AT);

	memcpy(table + FDE_START_AT, &to_code, sizeof(to_code));
	begin_record(UNWINDING_INFO, 24 + sizeof(table));
	PUT(uint64_t, sizeof(table), 0, 0);
	fwrite(table, sizeof(table), 1, dump);
}

static void dump_function(const uint8_t *code, const char *name, uint8_t frame)
{
	static const uint8_t zeros[CODE_SIZE];
	static const char source[] = "script.js";
	static uint64_t index;
	uintptr_t address = (uintptr_t)code;

	begin_record(DEBUG_INFO, 32 + sizeof(source));
	PUT(uint64_t, address, 1, address);
	PUT(uint32_t, 42, 0);
	fwrite(source, sizeof(source), 1, dump);
	dump_table(frame);
	begin_record(CODE_LOAD, 40 + strlen(name) + 1 + CODE_SIZE);
	PUT(uint32_t, getpid(), getpid());
	PUT(uint64_t, address, address, CODE_SIZE, index++);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(has("blank") ? zeros : code, CODE_SIZE, 1, dump);
}

static void compile(uint8_t *code, const char *name, uint8_t frame)
{
	/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
	const uint8_t framed[CODE_SIZE] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
	/* sub $frame, %rsp; call *%rdi; add $frame, %rsp; ret */
	const uint8_t bare[CODE_SIZE] = { 0x48, 0x83, 0xec, frame, 0xff, 0xd7,
					  0x48, 0x83, 0xc4, frame, 0xc3 };

	memcpy(code, has("pointer") ? framed : bare, CODE_SIZE);
	if (map)
		fprintf(map, "%lx %x %s\n", (unsigned long)code, CODE_SIZE, name);
	if (dump)
		dump_function(code, name, frame);
}

static void move(const uint8_t *from, uint8_t *to)
{
	memcpy(to, from, CODE_SIZE);
	begin_record(CODE_MOVE, 48);
	PUT(uint32_t, getpid(), getpid());
	PUT(uint64_t, (uintptr_t)to, (uintptr_t)from, (uintptr_t)to, CODE_SIZE, 0);
}

static void pause_if_asked(void)
{
	char byte;

	if (has("pause") && read(STDIN_FILENO, &byte, 1) != 1)
		_exit(1);
}

__attribute__((noinline)) static void run(const uint8_t *code, void (*callee)(void))
{
	((void (*)(void (*)(void)))code)(callee);
	counter++;
}

int main(int argc, char **argv)
{
	uint8_t *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint8_t *next;
	char path[32];

	arguments = argv + (argc > 0);
	next = has("reuse") ? code : code + 4 * CODE_SIZE;
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = has("map") ? fopen(path, "w") : NULL;
	if (has("dump"))
		open_dump();
	printf("%d\n", getpid());

	compile(code, "jit first", 8);
	fflush(NULL);
	pause_if_asked();
	run(code, first);

	pause_if_asked();
	/* Without a common clock, times are only good to the moment of the first announcement. */
	usleep(100000 * has("reuse"));
	if (has("move"))
		move(code, next);
	else
		compile(next, "jit second", has("reuse") ? 40 : 8);
	if (!has("buffered"))
		fflush(NULL);
	usleep(100000 * has("reuse"));
	do
		run(next, second);
	while (has("pause") && !poll(&(struct pollfd){ .events = POLLIN }, 1, 200));
	return 0;
}
