#include "shapes.h"

using namespace shapes;

static INLINE int twice(int count)
{
	return sum_of(count, [](int i) { return Square<long>{ i }.area(); }) + shared(count);
}

int never_called(int count)
{
	return twice(count) * twice(count + 1);
}

int main(int argc, char **)
{
	struct Local {
		static __attribute__((noinline)) int nested(int count)
		{
			return twice(count) + checked(count);
		}
	};

	return twice(argc) + elsewhere(rand()) + Local::nested(rand());
}
