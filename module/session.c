// SPDX-License-Identifier: GPL-2.0
#include <linux/cpumask.h>
#include <linux/err.h>
#include <linux/log2.h>
#include <linux/vmalloc.h>

#include "compat/hotplug.h"
#include "session.h"

/*
 * sessions_lock covers the two below, and every start and stop of a sampler. Hotplug takes it
 * with the kernel's hotplug lock held, so nothing under it may wait for hotplug: attaching a
 * tracepoint and allocating both happen outside it. It nests inside a session's setup_lock.
 */
static DEFINE_MUTEX(sessions_lock);
static LIST_HEAD(sessions);
static struct cpumask usable_cpus;

struct sampler *session_sampler(struct session *session, unsigned long cpu)
{
	/* Pairs with the release in session_add_cpu. */
	return cpu < nr_cpu_ids ? smp_load_acquire(&session->samplers[cpu]) : NULL;
}

/* A sampler runs exactly while its session is started and its CPU is usable. */
static void update_sampler(struct session *session, unsigned int cpu)
{
	struct sampler *sampler = session_sampler(session, cpu);

	lockdep_assert_held(&sessions_lock);
	if (!sampler)
		return;
	if (session->started && cpumask_test_cpu(cpu, &usable_cpus))
		sampler_start(sampler);
	else
		sampler_stop(sampler);
}

static int set_usable(unsigned int cpu, bool usable)
{
	struct session *session;

	mutex_lock(&sessions_lock);
	if (usable)
		cpumask_set_cpu(cpu, &usable_cpus);
	else
		cpumask_clear_cpu(cpu, &usable_cpus);
	list_for_each_entry(session, &sessions, link)
		update_sampler(session, cpu);
	mutex_unlock(&sessions_lock);
	return 0;
}

static int on_cpu_online(unsigned int cpu)
{
	return set_usable(cpu, true);
}

static int on_cpu_offline(unsigned int cpu)
{
	return set_usable(cpu, false);
}

int sessions_init(void)
{
	return hotplug_init(on_cpu_online, on_cpu_offline);
}

void sessions_deinit(void)
{
	hotplug_deinit();
}

struct session *session_create(void)
{
	struct waker *waker = waker_acquire();
	struct session *session;

	if (!waker)
		return ERR_PTR(-EBUSY);
	session = vzalloc(sizeof(*session) + nr_cpu_ids * sizeof(struct sampler *));
	if (!session) {
		waker_release(waker);
		return ERR_PTR(-ENOMEM);
	}
	mutex_init(&session->setup_lock);
	session->settings.waker = waker;
	session->settings.sample.pid_namespace = get_pid_ns(task_active_pid_ns(current));

	mutex_lock(&sessions_lock);
	list_add(&session->link, &sessions);
	mutex_unlock(&sessions_lock);
	return session;
}

/*
 * Who may still hold a reference, and what ends it:
 *   - system calls and mappings: each holds the file, and this runs after its last release;
 *   - the timers: sampler_stop waits for them; a wake-up that they queued knows no session;
 *   - hotplug: it finds sessions through the list, and starts none that is not started;
 *   - the wait samplers' interrupts: sampler_stop waits for them too, and no more are raised;
 *   - the scheduler's probes: waits_destroy waits for them, before the samplers and targets go;
 *   - the new-task probe: targets_destroy waits for it, once no timer reads the targets.
 */
void session_destroy(struct session *session)
{
	unsigned int cpu;

	session_set_started(session, false);
	mutex_lock(&sessions_lock);
	list_del(&session->link);
	mutex_unlock(&sessions_lock);

	if (session->waits)
		waits_destroy(session->waits);
	for_each_possible_cpu(cpu)
		if (session->samplers[cpu])
			sampler_destroy(session->samplers[cpu]);
	if (session->settings.targets)
		targets_destroy(session->settings.targets);
	put_pid_ns(session->settings.sample.pid_namespace);
	waker_release(session->settings.waker);
	vfree(session);
}

static bool is_valid(const struct ksampler_setup *setup)
{
	return !(setup->flags & ~SESSION_SETUP_FLAGS) &&
	       (setup->flags & SAMPLER_WAIT_FLAGS) != SAMPLER_WAIT_FLAGS &&
	       setup->period_ns >= KSAMPLER_MIN_PERIOD_NS &&
	       setup->period_ns <= KSAMPLER_MAX_PERIOD_NS && is_power_of_2(setup->ring_bytes) &&
	       setup->ring_bytes >= KSAMPLER_MIN_RING_BYTES &&
	       setup->ring_bytes <= KSAMPLER_MAX_RING_BYTES;
}

static void on_wait(void *session, struct task_struct *task, struct ksampler_wait *wait)
{
	struct sampler *sampler = session_sampler(session, smp_processor_id());

	if (sampler)
		wait_sampler_offer(sampler, task, wait);
}

static int attach_probes(struct session *session, u32 flags)
{
	struct targets *targets = flags & KSAMPLER_SETUP_TARGETS ? targets_create() : NULL;
	struct waits *waits;

	if (IS_ERR(targets))
		return PTR_ERR(targets);
	waits = flags & SAMPLER_WAIT_FLAGS ? waits_create(targets, on_wait, session) : NULL;
	if (IS_ERR(waits)) {
		if (targets)
			targets_destroy(targets);
		return PTR_ERR(waits);
	}
	session->settings.targets = targets;
	session->waits = waits;
	return 0;
}

static int apply_setup(struct session *session, struct ksampler_setup *setup)
{
	struct sampler_settings *settings = &session->settings;
	u32 room = setup->ring_bytes / 4 - SAMPLE_MAX_OVERHEAD;
	int error = settings->period_ns ? -EBUSY : attach_probes(session, setup->flags);

	BUILD_BUG_ON(SAMPLE_MAX_OVERHEAD > KSAMPLER_MIN_RING_BYTES / 4);
	if (error)
		return error;
	settings->setup_flags = setup->flags;
	room = min(room, KSAMPLER_MAX_STACK_BYTES);
	setup->stack_bytes = round_down(min(setup->stack_bytes, room), 8);
	settings->sample.stack_bytes = setup->stack_bytes;
	settings->sample.chain = setup->flags & KSAMPLER_SETUP_CHAIN;
	settings->ring_bytes = setup->ring_bytes;
	settings->period_ns = setup->period_ns;
	return 0;
}

int session_setup(struct session *session, struct ksampler_setup *setup)
{
	int error;

	if (!is_valid(setup))
		return -EINVAL;
	mutex_lock(&session->setup_lock);
	error = apply_setup(session, setup);
	mutex_unlock(&session->setup_lock);
	return error;
}

static int add_sampler(struct session *session, unsigned int cpu)
{
	struct sampler *sampler;

	if (!session->settings.period_ns)
		return -EINVAL;
	if (session->samplers[cpu])
		return -EEXIST;
	sampler = sampler_create(&session->settings, cpu);
	if (IS_ERR(sampler))
		return PTR_ERR(sampler);
	/* Pairs with the acquire in session_sampler. */
	smp_store_release(&session->samplers[cpu], sampler);

	mutex_lock(&sessions_lock);
	update_sampler(session, cpu);
	mutex_unlock(&sessions_lock);
	return 0;
}

int session_add_cpu(struct session *session, unsigned long cpu)
{
	int error;

	if (cpu >= nr_cpu_ids || !cpu_possible(cpu))
		return -ENODEV;
	mutex_lock(&session->setup_lock);
	error = add_sampler(session, cpu);
	mutex_unlock(&session->setup_lock);
	return error;
}

int session_add_target(struct session *session, const struct ksampler_target *target)
{
	struct sampler_settings *settings = &session->settings;
	int error = -EINVAL;

	mutex_lock(&session->setup_lock);
	if (settings->targets)
		error = targets_add(settings->targets, target, settings->sample.pid_namespace);
	mutex_unlock(&session->setup_lock);
	return error;
}

int session_get_wait(struct session *session, struct ksampler_wait_query *query)
{
	int error = -EINVAL;

	mutex_lock(&session->setup_lock);
	if (session->waits)
		error = waits_query(session->waits, query, session->settings.sample.pid_namespace);
	mutex_unlock(&session->setup_lock);
	return error;
}

void session_set_started(struct session *session, bool started)
{
	unsigned int cpu;

	mutex_lock(&sessions_lock);
	session->started = started;
	for_each_possible_cpu(cpu)
		update_sampler(session, cpu);
	mutex_unlock(&sessions_lock);
}
