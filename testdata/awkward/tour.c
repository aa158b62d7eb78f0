/* Many shapes of function, each run briefly, for stepping through. An argument adds a breakpoint.
 */
#include <alloca.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEEP __attribute__((noinline))

static volatile long sink;
static jmp_buf escape;

KEEP void use(void *memory)
{
	*(volatile char *)memory = 1;
}

KEEP long leaf(long n)
{
	return n * 3 + sink;
}

KEEP long recursive(long n)
{
	return n < 2 ? leaf(n) : recursive(n - 1) ^ recursive(n - 2);
}

KEEP long tail_caller(long n)
{
	return n & 1 ? leaf(n + 1) : recursive(n & 3);
}

KEEP long computed_tail_caller(long (*function)(long), long n)
{
	return function(leaf(n) & 3);
}

KEEP long on_the_stack(long a, long b, long c, long d, long e, long f, long g, long h)
{
	return leaf(a + b) + leaf(c + d) + leaf(e + f) + g + h;
}

KEEP long variadic(int count, ...)
{
	va_list arguments;
	long sum = 0;

	va_start(arguments, count);
	while (count--)
		sum += leaf(va_arg(arguments, long));
	va_end(arguments);
	return sum;
}

KEEP long with_switch(long n)
{
	switch (n & 7) {
	case 0:
		return leaf(n) + 1;
	case 1:
		return tail_caller(n);
	case 2:
		return on_the_stack(n, 1, 2, 3, 4, 5, 6, sink) + 2;
	case 3:
		return variadic(2, n, n) * 3;
	case 4:
		return computed_tail_caller(tail_caller, n) - 4;
	case 5:
		return n;
	case 6:
		return leaf(leaf(n));
	default:
		return recursive(3) + n;
	}
}

KEEP void variable_size(long n)
{
	char first[n + 1];

	use(first);
	for (int i = 0; i < 2; i++)
		use(alloca(n + 16));
}

KEEP void realigned(long n)
{
	_Alignas(64) char aligned[64];

	use(aligned);
	sink += n;
}

KEEP void realigned_and_variable(long n)
{
	_Alignas(64) char aligned[64];

	use(aligned);
	use(alloca(n + 1));
	sink += on_the_stack(n, 1, 2, 3, 4, 5, 6, sink);
}

/* With -fstack-clash-protection this probes its frame in a loop. */
KEEP void large(void)
{
	char pages[20000];

	use(pages);
}

struct triple {
	long a, b, c;
};

/* On i386 this pops the address of its result. */
KEEP struct triple by_value(long n)
{
	return (struct triple){ leaf(n), n, sink };
}

KEEP __attribute__((noreturn)) void bail_out(void)
{
	longjmp(escape, 1);
}

KEEP void ends_in_a_call(long n)
{
	sink += leaf(n);
	bail_out();
}

KEEP int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

KEEP void through_libc(long n)
{
	char words[3][8] = { "pear", "fig", "apple" };
	char *text = malloc(64);
	struct timespec now;

	qsort(words, 3, sizeof(words[0]), compare);
	snprintf(text, 64, "%s %ld", words[0], n);
	sink += strlen(text) + clock_gettime(CLOCK_MONOTONIC, &now);
	free(text);
}

static void on_signal(int number)
{
	sink += leaf(number);
	if (number == SIGUSR1)
		raise(SIGUSR2);
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1)
		__asm__ volatile("int3");
	signal(SIGPROF, on_signal);
	signal(SIGUSR1, on_signal);
	signal(SIGUSR2, on_signal);
	for (long n = 0; n < 8; n++)
		sink += with_switch(n);
	variable_size(sink & 63);
	realigned(sink);
	realigned_and_variable(sink & 63);
	large();
	sink += by_value(sink).a;
	if (!setjmp(escape))
		ends_in_a_call(sink);
	raise(SIGUSR1);
	through_libc(sink);
	exit(0);
}
