/* A small library with every section that ksampler's own parsers read. It is never run. */
#define SECTION(name) __attribute__((section(name), used, aligned(8)))

__asm__(".cfi_sections .eh_frame, .debug_frame");

/* The test fills it. */
static const char embedded[8192] SECTION(".gnu_debugdata") = "";
/* The linker would drop it under its real name. */
static const char debug_link[16] SECTION(".link") = "debug";

/* Go 1.20's layout, for two functions at 0x1000. Wide fields take two words. */
/* clang-format off */
static const unsigned int go_table[] SECTION(".gopclntab") = {
	0xfffffff1, 0x08010000, 2, 0, 0, 0, 0x1000, 0, 72, 0, 0, 0, 0, 0, 76, 0, 84, 0,
	0x00670066,		/* the names f and g */
	0x30080200, 0x00000038,	/* frame sizes */
	0, 20, 64, 40, 128,	/* the index */
	0, 0, 0, 0, 1,
	64, 2, 0, 0, 1,
};
/* clang-format on */

int elsewhere(int value);
int by_address(int value);

static __attribute__((noinline)) int unexported(int value)
{
	return elsewhere(value) + by_address(value);
}

static int (*choose(void))(int)
{
	return unexported;
}

static int indirect(int value) __attribute__((ifunc("choose")));

int exported(int value, int (**taken)(int))
{
	*taken = by_address;
	return indirect(value) + unexported(value);
}
