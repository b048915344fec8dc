/* Spends a moment calling a tiny function of the C library, much of it in the stub between. */
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv)
{
	/* A function whose address is taken too gets its stub in .plt.got. */
	long (*volatile taken)(const char *) = atol;
	int total = argc > 1 ? atol(argv[1]) + taken(argv[1]) : 0;

	while (clock() < CLOCKS_PER_SEC / 2)
		for (int i = 0; i < 1000000; i++)
			total ^= abs(i);
	return total == -1;
}
