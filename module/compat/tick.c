// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/string.h>

#include "compat/tick.h"
#include "compat/tracepoint.h"

#define TRIES 20

static void *tick_function;

static void look(void *unused, EXPIRY_PARAMETERS(timer))
{
	char name[32];

	if (READ_ONCE(tick_function))
		return;
	snprintf(name, sizeof(name), "%ps", timer->function);
	if (!strcmp(name, "tick_sched_timer") || !strcmp(name, "tick_nohz_highres_handler") ||
	    !strcmp(name, "tick_nohz_handler"))
		WRITE_ONCE(tick_function, timer->function);
}

/* It is a tick that ends each of these sleeps. */
int tick_find(void)
{
	struct probe_set probes = { 0 };
	int error = 0, tries;

	check_trace_callback_type_hrtimer_expire_entry(look);
	if (!READ_ONCE(tick_function))
		error = probes_attach(&probes, "hrtimer_expire_entry", look, &probes);
	for (tries = 0; !error && !READ_ONCE(tick_function); tries++) {
		msleep(1);
		error = tries < TRIES ? 0 : -EOPNOTSUPP;
	}
	probes_detach(&probes);
	return error;
}

bool tick_is(const struct hrtimer *timer)
{
	return timer->function == READ_ONCE(tick_function);
}
