/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Times of day and spans of time, as journalctl spells them. Times are nanoseconds since 1970. */
#ifndef KSAMPLER_BASE_CALENDAR_H
#define KSAMPLER_BASE_CALENDAR_H

#include "base/clock.h"
#include "base/text.h"

/* "90s", "15m", "1h 30min", "7d"; a bare number is seconds. */
bool calendar_read_span(const char *text, uint64_t *span);

/* "2026-03-01 03:10", "03:10:30", "yesterday", "-15m", "1h ago", "@1772334600". */
bool calendar_read_time(const char *text, uint64_t now, uint64_t *time);

/* In local time: "2026-03-01 03:10:00". */
struct short_text calendar_time(uint64_t time);

/* In its largest unit: "45 s", "2.5 hours". */
struct short_text calendar_span(double seconds);

#endif
