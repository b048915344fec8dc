/* A library whose functions have several names each, as the C library's do. */
#define ALIAS(name, target) extern __typeof__(target) name __attribute__((alias(#target)))

int __internal_fetch(int value)
{
	return value * 3;
}
ALIAS(fetch, __internal_fetch) __attribute__((weak));
ALIAS(__GI_fetch, __internal_fetch) __attribute__((visibility("hidden")));

int release(int value)
{
	return value * 5;
}
ALIAS(release_as_it_was, release);
__asm__(".symver release_as_it_was, drop@V1");

int open_first(int value)
{
	return value * 7;
}
__asm__(".symver open_first, open_it@V1");

int open_second(int value)
{
	return value * 11;
}
__asm__(".symver open_second, open_it@@V2");
