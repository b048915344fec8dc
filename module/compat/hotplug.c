// SPDX-License-Identifier: GPL-2.0
#include <linux/cpu.h>
#include <linux/notifier.h>

#include "compat/hotplug.h"
#include "probes.h"

#ifdef HAVE_CPUHP_STATES

static int state;

int hotplug_init(int (*online)(unsigned int cpu), int (*offline)(unsigned int cpu))
{
	state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "ksampler:online", online, offline);
	return state < 0 ? state : 0;
}

void hotplug_deinit(void)
{
	cpuhp_remove_state_nocalls(state);
}

#else

static int (*on_online)(unsigned int cpu);
static int (*on_offline)(unsigned int cpu);

static int notify(struct notifier_block *block, unsigned long action, void *cpu)
{
	switch (action & ~CPU_TASKS_FROZEN) {
	case CPU_ONLINE:
	case CPU_DOWN_FAILED:
		on_online((unsigned long)cpu);
		break;
	case CPU_DOWN_PREPARE:
		on_offline((unsigned long)cpu);
		break;
	}
	return NOTIFY_OK;
}

static struct notifier_block notifier = { .notifier_call = notify };

int hotplug_init(int (*online)(unsigned int cpu), int (*offline)(unsigned int cpu))
{
	unsigned int cpu;
	int error;

	on_online = online;
	on_offline = offline;
	cpu_notifier_register_begin();
	for_each_online_cpu(cpu)
		online(cpu);
	error = __register_cpu_notifier(&notifier);
	cpu_notifier_register_done();
	return error;
}

void hotplug_deinit(void)
{
	unregister_cpu_notifier(&notifier);
}

#endif
