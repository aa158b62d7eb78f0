// A C++ host of the library. It has functions by the names of some that the library uses inside,
// and it throws, which fails if another unwinder has displaced the compiler's.
#include <perfunwind.h>

#include <cstdlib>
#include <iostream>
#include <stdexcept>

extern "C" {
void xmalloc()
{
	std::abort();
}
void cplus_demangle()
{
	std::abort();
}
void cplus_demangle_v3_callback()
{
	std::abort();
}
void pu_fail()
{
	std::abort();
}
}

namespace host
{
__attribute__((noinline)) void name_address(pu_symbolizer *symbolizer, const char *path,
					    uint64_t address)
{
	const pu_name *name;
	pu_error error;

	if (pu_symbolizer_lookup(symbolizer, path, address, &name, &error) != PU_OK)
		throw std::runtime_error(error.message);
	std::cout << name->symbol << '\n';
}
} // namespace host

// It is linked at a fixed address, so a function's address is the one in the file.
int main(int, char **argv)
{
	pu_symbolizer *symbolizer;

	if (pu_symbolizer_new(nullptr, &symbolizer, nullptr) != PU_OK)
		return 1;
	try {
		host::name_address(symbolizer, argv[0], (uintptr_t)host::name_address);
		host::name_address(symbolizer, "/no/such.so", 0);
	} catch (const std::runtime_error &) {
		std::cout << "caught\n";
	}
	pu_symbolizer_free(symbolizer);
}
