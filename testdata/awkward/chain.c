/* main, outer, middle, inner. The middle one has a file of its own, to be built in another way. */
#include "work.h"

void middle(void (*function)(void));

/* It uses the frame pointer's register for data, so that only a table or the code can help. */
KEEP void inner(void)
{
	for (int i = 0; i < 20; i++)
		__asm__ volatile("" ::: "ebx", "ebp");
}

KEEP void outer(void)
{
	WORK(middle(inner));
}

int main(void)
{
	outer();
	return 0;
}
