/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A reader that makes random calls from two processes, and writes random ring positions. */
#ifndef STRESS_FUZZ_H
#define STRESS_FUZZ_H

#include "session.h"

void fuzz_session(struct session *session);

#endif
