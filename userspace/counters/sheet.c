// SPDX-License-Identifier: GPL-2.0-or-later
#include "counters/sheet.h"

#include <math.h>

/* For Welford's running variance. */
struct tally {
	unsigned int runs;
	double squares;
};

void sheet_init(struct sheet *sheet, const counter_array *counters, size_t columns)
{
	*sheet = (struct sheet){
		.counters = counters,
		.columns = columns,
		.counts = memory_zeroed(counters->count * columns, sizeof(*sheet->counts)),
		.capacities = memory_zeroed(columns, sizeof(*sheet->capacities)),
		.tallies = memory_zeroed(counters->count * columns + 1, sizeof(*sheet->tallies)),
	};
}

void sheet_deinit(struct sheet *sheet)
{
	free(sheet->counts);
	free(sheet->capacities);
	free(sheet->tallies);
}

static void add_to_mean(double *mean, double value, unsigned int runs)
{
	*mean += (value - *mean) / runs;
}

static void add_count(struct count *mean, struct tally *tally, const struct count *count)
{
	double distance = count->value - mean->value;

	if (!tally->runs) {
		*mean = *count;
		tally->runs = count->state == COUNT_TAKEN;
		return;
	}
	if (count->state != COUNT_TAKEN)
		return;
	tally->runs++;
	add_to_mean(&mean->value, count->value, tally->runs);
	add_to_mean(&mean->run_time, count->run_time, tally->runs);
	add_to_mean(&mean->share, count->share, tally->runs);
	mean->is_lower_bound |= count->is_lower_bound;
	tally->squares += distance * (count->value - mean->value);
	mean->error = sqrt(tally->squares / (tally->runs - 1) / tally->runs);
}

void sheet_add_run(struct sheet *sheet, const struct sheet *run)
{
	size_t cells = sheet->counters->count * sheet->columns;

	sheet->runs++;
	for (size_t i = 0; i < cells; i++)
		add_count(&sheet->counts[i], &sheet->tallies[i], &run->counts[i]);
	add_count(&sheet->elapsed, &sheet->tallies[cells], &run->elapsed);
	for (size_t i = 0; i < sheet->columns; i++)
		add_to_mean(&sheet->capacities[i], run->capacities[i], sheet->runs);
	add_to_mean(&sheet->periods, run->periods, sheet->runs);
	sheet->cpu_limit = run->cpu_limit;
}
