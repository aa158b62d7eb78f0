/* Built twice, with the same addresses but frames of different sizes. */
#include "work.h"

KEEP void NAME(void (*function)(void))
{
	volatile char frame[SIZE];

	frame[0] = 0;
	function();
	frame[1] = frame[0];
}

void entry(void (*function)(void))
{
	NAME(function);
	STAY();
}
