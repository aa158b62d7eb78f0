// Throws through frames with destructors, for stepping through. An argument adds a breakpoint.
#include <cstdlib>

static volatile int sink;

struct Guard {
	__attribute__((noinline)) ~Guard()
	{
		sink = sink + 1;
	}
};

__attribute__((noinline)) void descend(int depth)
{
	Guard guard;

	if (depth == 0)
		throw depth;
	descend(depth - 1);
}

__attribute__((noinline)) void catcher()
{
	try {
		descend(1 + sink);
	} catch (int) {
		sink = 0;
	}
}

int main(int argc, char **)
{
	if (argc > 1)
		__asm__ volatile("int3");
	catcher();
	std::exit(0);
}
