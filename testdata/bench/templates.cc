// Keeps a C++ compiler busy in its front end and its optimizers alike. It is compiled, never run.
#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <regex>
#include <sstream>
#include <string>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#ifndef KINDS
#define KINDS 12
#endif

template <int N> struct Item {
	std::string name;
	std::variant<int, double, std::string> value;
	int weights[N + 1];

	bool operator<(const Item &other) const
	{
		return std::tie(weights[N], name) < std::tie(other.weights[N], other.name);
	}
};

template <int N> std::string digest(const std::vector<std::string> &words)
{
	std::vector<Item<N>> items;
	std::map<Item<N>, std::deque<Item<N>>> groups;
	std::unordered_map<std::string, std::shared_ptr<Item<N>>> index;
	std::ostringstream text;
	std::function<void(const Item<N> &)> print = [&](const Item<N> &item) {
		std::visit([&](const auto &value) { text << value; }, item.value);
	};

	for (const auto &word : words)
		if (std::regex_match(word, std::regex("[a-z]+[0-9]*")))
			items.push_back({ word, word, { N } });
	std::stable_sort(items.begin(), items.end());
	for (const auto &item : items) {
		groups[item].push_front(item);
		index.emplace(item.name, std::make_shared<Item<N>>(item));
	}
	for (const auto &group : groups)
		std::for_each(group.second.begin(), group.second.end(), print);
	return text.str();
}

template <int... N>
std::string digest_all(const std::vector<std::string> &words, std::integer_sequence<int, N...>)
{
	return (digest<N>(words) + ...);
}

std::string run(const std::vector<std::string> &words)
{
	return digest_all(words, std::make_integer_sequence<int, KINDS>());
}
