// SPDX-License-Identifier: GPL-2.0-or-later
#include "service/trigger.h"

#include <inttypes.h>
#include <math.h>

#include "base/calendar.h"
#include "host/kernel_file.h"
#include "host/system.h"

#define LEAST_INTERVAL (900 * MILLISECOND)

/* The columns of /proc/stat. Time that the hypervisor took is neither use nor idleness. */
enum { USER, NICE, SYSTEM, IDLE, IO_WAIT, IRQ, SOFTIRQ, COLUMNS };

static const char *const load_names[LOAD_COUNT] = { "CPU use", "system time", "CPU pressure",
						    "memory pressure", "I/O pressure" };
static const char *const pressure_files[] = { "cpu", "memory", "io" };

static uint64_t threshold_of(const struct settings *settings, size_t load)
{
	return load == LOAD_CPU	   ? settings->trigger_cpu :
	       load == LOAD_SYSTEM ? settings->trigger_system :
				     settings->trigger_pressure;
}

static void read_use(struct load_counters *counters)
{
	AUTO_FREE char *line = system_read_line("/proc/stat");
	double ticks[COLUMNS], all = 0;

	for (unsigned int i = 0; i < COLUMNS; i++)
		all += ticks[i] = kernel_file_column(line, 1 + i);
	counters->parts[LOAD_CPU] = all - ticks[IDLE] - ticks[IO_WAIT];
	counters->parts[LOAD_SYSTEM] = ticks[SYSTEM] + ticks[IRQ] + ticks[SOFTIRQ];
	counters->wholes[LOAD_CPU] = counters->wholes[LOAD_SYSTEM] = all;
}

/* "some avg10=0.00 avg60=0.00 avg300=0.00 total=1234", in microseconds. */
static void read_pressure(struct load_counters *counters, uint64_t now)
{
	for (size_t i = 0; i < COUNT_OF(pressure_files); i++) {
		AUTO_FREE char *line = system_read_line("/proc/pressure/%s", pressure_files[i]);
		const char *total = line ? strstr(line, "total=") : NULL;

		counters->parts[LOAD_CPU_PRESSURE + i] =
			total ? strtod(total + strlen("total="), NULL) : NAN;
		counters->wholes[LOAD_CPU_PRESSURE + i] = (double)now / MICROSECOND;
	}
}

static struct load_counters read_counters(const struct settings *settings, uint64_t now)
{
	struct load_counters counters = { { 0 } };

	if (settings->trigger_cpu || settings->trigger_system)
		read_use(&counters);
	if (settings->trigger_pressure)
		read_pressure(&counters, now);
	return counters;
}

struct error *trigger_init(struct trigger *trigger, const struct settings *settings)
{
	uint64_t now = clock_now();

	*trigger = (struct trigger){ settings, read_counters(settings, now), now };
	if (isnan(trigger->last.parts[LOAD_CPU]))
		return error_create(
			"trigger-cpu and trigger-system need /proc/stat, which cannot be read");
	if (isnan(trigger->last.parts[LOAD_CPU_PRESSURE]))
		return error_advise(
			error_create(
				"trigger-pressure needs /proc/pressure, which this kernel lacks"),
			"on EL8 and later, boot with psi=1; or use trigger-cpu");
	return NULL;
}

char *trigger_judge(struct trigger *trigger, const struct load_counters *counters, uint64_t now)
{
	const struct settings *settings = trigger->settings;
	char *reason = NULL;

	for (size_t load = 0; load < LOAD_COUNT; load++) {
		uint64_t threshold = threshold_of(settings, load),
			 *since = &trigger->above_since[load];
		double whole = counters->wholes[load] - trigger->last.wholes[load];
		double percent =
			whole > 0 ?
				100 * (counters->parts[load] - trigger->last.parts[load]) / whole :
				0;

		if (!threshold || !(percent >= (double)threshold))
			*since = 0;
		else if (!*since)
			*since = trigger->looked_at;
		if (!reason && *since && now - *since >= settings->trigger_after &&
		    now >= trigger->quiet_until)
			reason = string_format(
				"%s was %.0f%%, and %" PRIu64 "%% or more for %s", load_names[load],
				percent, threshold,
				calendar_span(round(clock_seconds(now - *since))).text);
	}
	trigger->last = *counters;
	trigger->looked_at = now;
	if (reason)
		trigger->quiet_until = now + settings->burst + settings->cool_down;
	return reason;
}

char *trigger_look(struct trigger *trigger, uint64_t now)
{
	struct load_counters counters;

	if (now - trigger->looked_at < LEAST_INTERVAL)
		return NULL;
	counters = read_counters(trigger->settings, now);
	return trigger_judge(trigger, &counters, now);
}
