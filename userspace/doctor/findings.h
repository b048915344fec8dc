/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What doctor has found, and how it is written. Zeroed findings are none. */
#ifndef KSAMPLER_DOCTOR_FINDINGS_H
#define KSAMPLER_DOCTOR_FINDINGS_H

#include "base/array.h"
#include "base/error.h"

enum verdict {
	VERDICT_OK,
	VERDICT_LIMITED, /* something is missing or worse, but ksampler works */
	VERDICT_FAILED,
};

struct finding {
	const char *check; /* its name, in JSON too */
	enum verdict verdict;
	char *detail;
	char *fix; /* or NULL */
};

struct findings {
	ARRAY(struct finding) list;
};

void findings_add(struct findings *findings, const char *check, enum verdict verdict,
		  const char *format, ...) PRINTF_LIKE(4, 5);

/* Gives the last finding its fix. */
void findings_fix(struct findings *findings, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds an error's message and remedy, and destroys it. */
void findings_add_error(struct findings *findings, const char *check, enum verdict verdict,
			struct error *error);

void findings_deinit(struct findings *findings);

enum verdict findings_worst(const struct findings *findings);

void findings_write_text(FILE *out, const struct findings *findings);
void findings_write_json(FILE *out, const struct findings *findings);

#endif
