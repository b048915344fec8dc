// Spends its time in a C++ member function, for two seconds beyond its start-up.
#include <ctime>

namespace store
{
template <typename T> struct Table {
	volatile T total = 0;

	__attribute__((noinline, noclone)) void insert(const T &value)
	{
		for (int i = 0; i < 1000000; i++)
			total = total + value;
	}
};
} // namespace store

int main()
{
	store::Table<long> table;

	for (auto end = std::clock() + 2 * CLOCKS_PER_SEC; std::clock() < end;)
		table.insert(1);
}
