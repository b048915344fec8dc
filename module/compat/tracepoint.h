/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints by name. Pass each probe to check_trace_callback_type_NAME, to check its type. */
#ifndef KSAMPLER_COMPAT_TRACEPOINT_H
#define KSAMPLER_COMPAT_TRACEPOINT_H

#include <linux/sched.h>
#include <trace/events/task.h>

#include "probes.h"

/* The two are passed alike, but control-flow integrity tells them apart. */
#ifdef HAVE_NEW_TASK_U64
#define clone_flags_t u64
#else
#define clone_flags_t unsigned long
#endif

/* One probe may be attached many times, with different data. */
int tracepoint_attach(const char *name, void *probe, void *data);

/* The probe may still be running until tracepoint_synchronize_unregister has returned. */
void tracepoint_detach(const char *name, void *probe, void *data);

#endif
