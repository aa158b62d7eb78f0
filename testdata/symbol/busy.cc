/* Spends its time in two static functions, below calls that are inlined. */
#include <time.h>

#define INLINE inline __attribute__((always_inline))

static volatile long total;

static __attribute__((noinline)) void add(int count)
{
	for (int i = 0; i < count; i++)
		total = total + i;
}

static __attribute__((noinline)) void multiply(int count)
{
	for (int i = 0; i < count; i++)
		total = total * 3 % 1001;
}

namespace busy
{
/* The call is its last instruction, so the return address is in second(). */
INLINE void first()
{
	add(200000); /* first calls */
}

INLINE void second()
{
	multiply(50000); /* second calls */
}

__attribute__((noinline)) void both()
{
	first();  /* both calls first */
	second(); /* both calls second */
	total = 0;
}
} // namespace busy

int main()
{
	while (clock() < CLOCKS_PER_SEC / 8)
		busy::both();
}
