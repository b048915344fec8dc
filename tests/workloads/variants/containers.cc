// Spends a second all over the standard library's inlined code, and in the C library.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <string>
#include <vector>

int main()
{
	while (std::clock() < CLOCKS_PER_SEC) {
		std::map<std::string, std::vector<double>> groups;
		char key[64];

		for (int i = 0; i < 5000; i++) {
			std::snprintf(key, sizeof(key), "%20.3f", std::rand() % 500 / 7.0);
			groups[key].push_back(std::strtod(key, nullptr) * std::rand());
		}
		for (auto &group : groups)
			std::sort(group.second.begin(), group.second.end(),
				  [](double left, double right) { return left > right; });
	}
}
