/*
 * A program without libc in which every function has one caller, so the right stack of a sample
 * follows from its innermost frame. Build it with -fno-optimize-sibling-calls.
 */
#include "system.h"

#define FRAME __attribute__((noinline, used))

static volatile unsigned sink;

static INLINE void spin(unsigned rounds)
{
	while (rounds--)
		sink++;
}

/* So short that most samples fall in prologues and epilogues. */
FRAME unsigned short_leaf(unsigned n)
{
	return 5 * n + sink;
}

FRAME unsigned short_inner(unsigned n)
{
	volatile unsigned slots[16];

	slots[n % 16] = n;
	return short_leaf(n) + slots[n % 16];
}

/* It returns early, on a path that needs no frame. */
FRAME unsigned short_outer(unsigned n)
{
	if (n % 4 == 0)
		return n;
	return short_inner(n) ^ n;
}

FRAME void short_calls(void)
{
	for (unsigned i = 0; i < 40000; i++)
		sink = short_outer(i);
}

FRAME void sized_leaf(volatile unsigned *slots)
{
	slots[0] = 1;
	spin(8);
}

/* Too large for the immediate operand of some architectures. */
FRAME void large_frame(void)
{
	volatile unsigned slots[1100];

	sized_leaf(slots);
}

FRAME void variable_frame(unsigned count)
{
	volatile unsigned slots[count];

	slots[0] = count;
	large_frame();
	sink = slots[0];
}

FRAME void sized_calls(void)
{
	for (unsigned i = 0; i < 12000; i++)
		variable_frame(1 + sink % 32);
}

FRAME void plain_work(void)
{
	spin(50);
}

FRAME void plain_handler(void)
{
	plain_work();
}

FRAME void info_work(void)
{
	spin(50);
}

FRAME void info_handler(void)
{
	info_work();
}

/* Each is a leaf, so its return address is in the link register that the signal saved. */
FRAME void plain_victim(long pid)
{
	system_call(KILL, pid, SIGUSR1, 0, 0);
}

FRAME void info_victim(long pid)
{
	system_call(KILL, pid, SIGUSR2, 0, 0);
}

/* i386 and arm have a second kind of signal frame for handlers with SA_SIGINFO. */
FRAME void signal_calls(void)
{
	long pid = system_call(GETPID, 0, 0, 0, 0);

	handle(SIGUSR1, plain_handler, 0);
	handle(SIGUSR2, info_handler, SA_SIGINFO);
	for (unsigned i = 0; i < 1500; i++) {
		plain_victim(pid);
		info_victim(pid);
	}
}

/* A chain as deep as a real program's, for the benchmark. */
FRAME void level_0(void)
{
	spin(100000);
}

#define LEVEL(number, below) \
	FRAME void level_##number(void) \
	{ \
		level_##below(); \
	}

LEVEL(1, 0)
LEVEL(2, 1)
LEVEL(3, 2)
LEVEL(4, 3)
LEVEL(5, 4)
LEVEL(6, 5)
LEVEL(7, 6)
LEVEL(8, 7)
LEVEL(9, 8)
LEVEL(10, 9)
LEVEL(11, 10)
LEVEL(12, 11)
LEVEL(13, 12)
LEVEL(14, 13)
LEVEL(15, 14)
LEVEL(16, 15)
LEVEL(17, 16)
LEVEL(18, 17)
LEVEL(19, 18)
LEVEL(20, 19)

FRAME void bind_work(void)
{
	spin(8);
}

FRAME void lazy_calls(void)
{
#ifdef __aarch64__
	for (unsigned i = 0; i < 10000; i++)
		unbound_stub();
#endif
}

/* The first stack holds argc, then argv. The arguments are the command to run next, if any. */
static const long *first_stack;
_Alignas(16) char other_stack[1024];

FRAME void thread_main(void)
{
	spin(50000);
	if (first_stack[0] > 1)
		system_call(EXECVE, first_stack[2], (long)&first_stack[2], 0, 0);
	system_call(EXIT, first_stack[0] > 1, 0, 0, 0);
}

static INLINE void finish(void)
{
#if defined(__x86_64__) || defined(__i386__)
	thread_main();
#else
	start_thread(other_stack + sizeof(other_stack));
#endif
}

FRAME void context_main(void)
{
	spin(50000);
	finish();
}

/* It never returns, so only its prologue shows its frame. */
FRAME void run(const long *stack)
{
	first_stack = stack;
	short_calls();
	sized_calls();
	signal_calls();
	lazy_calls();
	level_20();
#if defined(__x86_64__) || defined(__i386__)
	finish();
#else
	start_context(other_stack + sizeof(other_stack));
#endif
	__builtin_debugtrap(); /* Told that it is the end, clang would not save the link. */
}
