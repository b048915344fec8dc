/* A library to load and unload. Builds differ in NAME, and in FRAME_BYTES at the same address. */
#include "work.h"

#ifndef TIME
#define TIME 0.02
#endif

static KEEP void NAME(void)
{
	volatile char room[FRAME_BYTES];

	room[0] = 1;
	burn(TIME);
	sink += room[0];
}

void enter(void)
{
	NAME();
	sink++;
}
