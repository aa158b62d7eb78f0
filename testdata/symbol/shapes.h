/* Inline functions of every kind that DWARF describes differently, shared by two units. */
#pragma once

#define INLINE inline __attribute__((always_inline))

extern "C" int rand();
extern "C" void abort() __attribute__((cold, noreturn));

namespace shapes
{
INLINE int checked(int value)
{
	if (__builtin_expect(value < 0, 0))
		abort();
	return value;
}

template <typename Number> struct Square {
	Number side;

	INLINE Number area() const
	{
		return side * checked(rand());
	}
};

template <typename Visitor> INLINE int sum_of(int count, Visitor visit)
{
	int sum = 0;

	for (int i = 0; i < count; i++) {
		int part = visit(i);

		sum += part % 3 ? part : checked(rand());
	}
	return sum;
}

/* Each unit has a copy of this, and the linker discards all but one. */
inline __attribute__((noinline)) int shared(int count)
{
	return sum_of(count, [](int i) { return Square<int>{ i }.area(); });
}

int elsewhere(int count);
} // namespace shapes
