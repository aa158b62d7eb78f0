// Linked many times over, this makes a program with hundreds of MB of DWARF. Each copy runs once.
#include "templates.cc"

static size_t work()
{
	std::vector<std::string> words;

	for (int i = 0; i < 400; i++)
		words.push_back("w" + std::to_string(i * 7919 % 1000));
	return run(words).size();
}

static const size_t result = work();

int main()
{
	return result == 0;
}
