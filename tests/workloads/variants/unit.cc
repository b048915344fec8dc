// Much DWARF and deep inlining, with nothing global, so that a program can link it many times.
// With -DMAIN it is the program, which runs all of the copies for five seconds.
#include <algorithm>
#include <ctime>
#include <map>
#include <vector>

typedef unsigned (*Job)(unsigned);

#ifdef MAIN
extern Job __start_jobs[], __stop_jobs[];

int main()
{
	unsigned seed = 1;

	while (std::clock() < 5 * CLOCKS_PER_SEC)
		for (Job *job = __start_jobs; job < __stop_jobs; job++)
			seed = (*job)(seed);
}
#else
namespace
{
template <int N> struct Key {
	unsigned value;

	bool operator<(Key other) const
	{
		return value < other.value;
	}
};

template <int N> unsigned group_and_sort(unsigned seed)
{
	std::map<Key<N>, std::vector<Key<N>>> groups;

	for (int i = 0; i < 600; i++) {
		seed = seed * 1664525 + 1013904223;
		groups[{ seed >> 28 }].push_back({ seed });
	}
	for (auto &group : groups) {
		std::stable_sort(group.second.begin(), group.second.end());
		seed += group.second[0].value;
	}
	return seed + group_and_sort<N - 1>(seed);
}

template <> unsigned group_and_sort<0>(unsigned seed)
{
	return seed;
}

__attribute__((section("jobs"), used)) Job job = group_and_sort<8>;
} // namespace
#endif
