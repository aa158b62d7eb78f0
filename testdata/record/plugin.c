/* A library whose one function is named by -DNAME. */
#include "spin.h"

void NAME(double seconds);

void NAME(double seconds)
{
	outer(seconds);
	STAY();
}
