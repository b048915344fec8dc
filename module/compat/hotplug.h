/* SPDX-License-Identifier: GPL-2.0 */
/* CPU hotplug, over el7's notifiers and the later state machine. */
#ifndef KSAMPLER_COMPAT_HOTPLUG_H
#define KSAMPLER_COMPAT_HOTPLUG_H

/*
 * Calls online() for every CPU that is up or comes up, and offline() before one goes down. Both
 * may sleep, may run on any CPU, and return 0. A CPU stays up until its offline() has returned.
 */
int hotplug_init(int (*online)(unsigned int cpu), int (*offline)(unsigned int cpu));
void hotplug_deinit(void);

#endif
