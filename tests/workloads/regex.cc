// Slow to compile, and deep in the compiler's stack: half of the mixed job.
#include <iostream>
#include <regex>
#include <string>

int main()
{
	std::regex pair("(\\w+)=(\\d+)");
	std::smatch match;

	for (std::string line; std::getline(std::cin, line);)
		if (std::regex_search(line, match, pair))
			std::cout << std::regex_replace(line, pair, "$2=$1") << '\n';
}
