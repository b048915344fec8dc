/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every unit test includes: cmocka, and seeded random numbers. */
#ifndef KSAMPLER_UNIT_UNIT_H
#define KSAMPLER_UNIT_UNIT_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* splitmix64, from a fixed seed. Returns a number below the limit. */
static inline uint64_t random_below(uint64_t limit)
{
	static __thread uint64_t state = 20260101;
	uint64_t value = state += UINT64_C(0x9e3779b97f4a7c15);

	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return (value ^ value >> 31) % limit;
}

#define assert_near(value, truth, share) \
	assert_true(fabs((double)(value) / (double)(truth)-1) < (share))

#define TEST cmocka_unit_test
#define RUN_TESTS(...)                                                           \
	int main(void)                                                           \
	{                                                                        \
		const struct CMUnitTest tests[] = { __VA_ARGS__ };               \
		return cmocka_run_group_tests_name(__FILE__, tests, NULL, NULL); \
	}

#endif
