// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/wait_books.h"

#include <math.h>

#include "base/clock.h"

/* How long a pool waits for a stack, and how long it remembers one. */
#define POOL_PATIENCE (10 * SECOND)

void wait_books_init(struct wait_books *books, struct sample_sink sink, bool by_number)
{
	*books = (struct wait_books){ .sink = sink, .by_number = by_number, .end = UINT64_MAX };
	table_init(&books->pools, sizeof(struct wait_pool), offsetof(struct wait_pool, count));
}

void wait_books_deinit(struct wait_books *books)
{
	table_deinit(&books->pools);
}

static void emit(const struct wait_books *books, struct sample sample, enum wait_kind kind,
		 uint64_t time, double weight)
{
	sample.wait = kind;
	sample.time = time - books->start;
	sample.weight = round(weight);
	if (sample.weight > 0 && sample.thread)
		books->sink.add(books->sink.context, &sample);
}

static void emit_time(const struct wait_books *books, const struct sample *sample,
		      enum wait_kind kind, uint64_t time, double blocked, double queued)
{
	emit(books, *sample, kind, time, blocked / MICROSECOND);
	emit(books, *sample, WAIT_CPU, time, queued / MICROSECOND);
}

/* Returns false if nothing is left of it. */
static bool clip(const struct wait_books *books, struct stretch *stretch)
{
	stretch->from = MAX(MAX(stretch->from, stretch->wait.left), books->start);
	stretch->until = MIN(stretch->until, books->end);
	return stretch->from <= stretch->until &&
	       (!books->by_number ||
		(!stretch->wait.is_partial && stretch->from == stretch->wait.left));
}

static uint64_t queued_time(const struct stretch *stretch)
{
	uint64_t woken = stretch->wait.kind == WAIT_CPU ? stretch->from : stretch->wait.woken;

	return woken && woken < stretch->until ? stretch->until - MAX(woken, stretch->from) : 0;
}

void wait_books_enter(struct wait_books *books, const struct sample *sample,
		      const struct stretch *stretch, double factor)
{
	enum wait_kind kind =
		stretch->wait.kind == WAIT_BLOCKED ? sample->wait : stretch->wait.kind;
	struct stretch part = *stretch;

	if (!clip(books, &part))
		return;
	if (books->by_number)
		emit(books, *sample, kind, part.from, factor);
	else
		emit_time(books, sample, kind, part.until,
			  factor * (double)(part.until - part.from - queued_time(&part)),
			  factor * (double)queued_time(&part));
}

/* Lengths within a factor of two share a class. The low bit is set if the wait was for a CPU. */
struct wait_pool *wait_books_pool(struct wait_books *books, uint32_t owner,
				  const struct stretch *stretch)
{
	uint64_t length = (stretch->until - stretch->from) / (8 * MICROSECOND);
	struct wait_pool key = { owner, 2 * __builtin_clzll(length | 1) +
						(stretch->wait.kind == WAIT_CPU) };

	return table_row(&books->pools, table_intern(&books->pools, &key));
}

void wait_pool_add(struct wait_books *books, struct wait_pool *pool, const struct stretch *stretch)
{
	struct stretch part = *stretch;

	if (!clip(books, &part))
		return;
	if (!pool->count++)
		pool->first_until = part.until;
	pool->last_until = part.until;
	pool->time += part.until - part.from;
	pool->queued_time += queued_time(&part);
}

static void empty(struct wait_pool *pool)
{
	pool->count = pool->time = pool->queued_time = 0;
}

static void enter_pooled(const struct wait_books *books, struct wait_pool *pool)
{
	enum wait_kind kind = pool->class & 1 ? WAIT_CPU : pool->sample.wait;

	if (pool->count && books->by_number)
		emit(books, pool->sample, kind, pool->last_until, (double)pool->count);
	else if (pool->count)
		emit_time(books, &pool->sample, kind, pool->last_until,
			  (double)(pool->time - pool->queued_time), (double)pool->queued_time);
	empty(pool);
}

/* A stack that was chosen by number keeps its own length, or a pool would favour its short waits.
 */
void wait_pool_enter(struct wait_books *books, struct wait_pool *pool, const struct sample *sample,
		     const struct stretch *stretch, bool by_time)
{
	wait_pool_add(books, pool, stretch);
	pool->sample = *sample;
	if (by_time) {
		enter_pooled(books, pool);
		return;
	}
	wait_books_enter(books, sample, stretch, (double)pool->count);
	empty(pool);
}

struct settling {
	struct wait_books *books;
	uint64_t now;
	bool is_final;
};

static bool settle_pool(void *row, void *context)
{
	const struct settling *settling = context;
	struct wait_pool *pool = row;

	if (settling->is_final || pool->sample.cut != CUT_NOT_SEEN ||
	    pool->first_until + POOL_PATIENCE < settling->now)
		enter_pooled(settling->books, pool);
	return !settling->is_final && pool->last_until + 2 * POOL_PATIENCE > settling->now;
}

void wait_books_settle(struct wait_books *books, uint64_t now, bool is_final)
{
	table_retain(&books->pools, settle_pool, &(struct settling){ books, now, is_final });
}
