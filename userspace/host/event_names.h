/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events that the kernel's ABI names: software, hardware and cache events. */
#ifndef KSAMPLER_HOST_EVENT_NAMES_H
#define KSAMPLER_HOST_EVENT_NAMES_H

#include "base/name_list.h"
#include "host/event_spec.h"

/* The kernel's PERF_COUNT_SW_CGROUP_SWITCHES, from Linux 5.13. */
#define SOFTWARE_CGROUP_SWITCHES 11

/* Takes any spelling, and sets the class, canonical name, type and config. */
bool event_names_find(struct event_spec *spec, const char *name);

/* Appends the canonical names of a class. */
void event_names_list(name_list *names, enum event_class class);

/* The other name of a software or hardware event, or NULL. */
const char *event_names_alias(const char *canonical);

#endif
