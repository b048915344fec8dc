// SPDX-License-Identifier: GPL-2.0-or-later
/* The module's choice of instants, on a simulated clock. */
#include "base/clock.h"
#include "schedule.h"
#include "unit.h"

#define SLOTS 200000

struct outcome {
	uint64_t end, weight, weight_in_beat, busy, missed;
};

/* The work is "in the beat" for the first tenth of each cycle, when a sample costs beat_cost. */
static struct outcome simulate(uint64_t period, uint64_t cycle, uint64_t cost, uint64_t beat_cost,
			       uint32_t sessions)
{
	struct outcome outcome = { 0 };
	struct schedule schedule;

	schedule_init(&schedule, period, random_below(UINT64_MAX), 0);
	for (int slot = 0; slot < SLOTS; slot++) {
		uint64_t instant =
			schedule_advance(&schedule, outcome.end, sessions, &outcome.missed);
		bool in_beat = instant % cycle < cycle / 10;

		assert_true(instant > outcome.end);
		outcome.weight += schedule.weight;
		outcome.weight_in_beat += in_beat ? schedule.weight : 0;
		outcome.busy += in_beat ? beat_cost : cost;
		outcome.end = instant + (in_beat ? beat_cost : cost);
		schedule_charge(&schedule, outcome.end - instant);
	}
	return outcome;
}

static void work_in_step_with_the_period_gets_its_true_share(void **state)
{
	static const uint64_t cycles[] = { MILLISECOND, MILLISECOND / 2, 2 * MILLISECOND,
					   10 * MILLISECOND };

	for (size_t i = 0; i < COUNT_OF(cycles); i++) {
		struct outcome outcome = simulate(MILLISECOND, cycles[i], 2000, 2000, 1);

		assert_int_equal(outcome.weight, SLOTS);
		assert_int_equal(outcome.missed, 0);
		assert_in_range(outcome.weight_in_beat * 1000 / outcome.weight, 96, 104);
	}
}

static void costly_samples_lower_the_rate_and_keep_the_shares(void **state)
{
	struct outcome outcome = simulate(100 * MICROSECOND, 100 * MILLISECOND, 2000, 80000, 1);

	assert_true(outcome.weight > SLOTS);
	assert_in_range(outcome.weight_in_beat * 1000 / outcome.weight, 96, 104);
}

static void no_cost_or_number_of_sessions_takes_over_a_cpu(void **state)
{
	for (uint32_t sessions = 1; sessions <= 16; sessions *= 4) {
		for (uint64_t cost = 100; cost <= 10 * MILLISECOND; cost *= 10) {
			struct outcome outcome =
				simulate(50 * MICROSECOND, SECOND, cost, cost, sessions);

			assert_true((outcome.busy + SLOTS * SCHEDULE_DELIVERY_NS) * sessions * 100 /
					    outcome.end <=
				    25);
		}
	}
}

static void a_stall_is_counted_and_not_made_up_for(void **state)
{
	struct schedule schedule;
	uint64_t missed = 0, instant;

	schedule_init(&schedule, MILLISECOND, 7, 0);
	schedule_advance(&schedule, 0, 1, &missed);
	schedule_charge(&schedule, 50 * MILLISECOND);
	instant = schedule_advance(&schedule, 51 * MILLISECOND, 1, &missed);
	assert_int_equal(missed, 50);
	assert_int_equal(schedule.weight, 1);
	assert_in_range(instant, 51 * MILLISECOND, 52 * MILLISECOND);
}

RUN_TESTS(TEST(work_in_step_with_the_period_gets_its_true_share),
	  TEST(costly_samples_lower_the_rate_and_keep_the_shares),
	  TEST(no_cost_or_number_of_sessions_takes_over_a_cpu),
	  TEST(a_stall_is_counted_and_not_made_up_for))
