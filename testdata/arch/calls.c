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

/* The stack holds argc, then argv. The arguments are the command to run next, if any. */
FRAME void run(const long *stack)
{
	short_calls();
	sized_calls();
	signal_calls();
	if (stack[0] > 1)
		system_call(EXECVE, stack[2], (long)&stack[2], 0, 0);
	system_call(EXIT, stack[0] > 1, 0, 0, 0);
}
