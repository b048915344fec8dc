// SPDX-License-Identifier: GPL-2.0
#include <linux/err.h>
#include <linux/percpu.h>
#include <linux/random.h>
#include <linux/smp.h>
#include <linux/vmalloc.h>
#include <asm/irq_regs.h>

#include "compat/memory.h"
#include "compat/timer.h"
#include "sampler.h"

#define RAM_PARTS 8

static atomic_long_t ring_pages = ATOMIC_LONG_INIT(0);
static DEFINE_PER_CPU(atomic_t, sharers);

u32 sampler_sharers(const struct sampler *sampler)
{
	return atomic_read(per_cpu_ptr(&sharers, sampler->cpu));
}

static ktime_t next_instant(struct sampler *sampler, u64 now)
{
	struct ksampler_status *status = sampler->ring.status;
	u64 missed = status->missed;
	u64 instant = schedule_advance(&sampler->schedule, now, sampler_sharers(sampler), &missed);

	WRITE_ONCE(status->missed, missed);
	return ns_to_ktime(instant);
}

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	struct sampler *sampler = container_of(timer, struct sampler, timer);
	const struct sampler_settings *settings = sampler->settings;
	struct ksampler_status *status = sampler->ring.status;
	/* NULL when el7 runs expired timers from a process, during hotplug. */
	struct pt_regs *interrupted = get_irq_regs();
	u64 start = ktime_get_mono_fast_ns(), end = start;

	if (!interrupted) {
		WRITE_ONCE(status->missed, status->missed + sampler->schedule.weight);
	} else if (!settings->targets || targets_contain(settings->targets, current)) {
		sample_take(&sampler->ring, &sampler->draft, &settings->sample, interrupted, start,
			    sampler->schedule.weight);
		sampler_wake_reader(sampler);
		end = ktime_get_mono_fast_ns();
	}
	schedule_charge(&sampler->schedule, end > start ? end - start : 0);
	hrtimer_set_expires(timer, next_instant(sampler, end));
	return HRTIMER_RESTART;
}

static long pages_of(const struct sampler_settings *settings)
{
	return ring_memory_bytes(settings->ring_bytes) >> PAGE_SHIFT;
}

struct sampler *sampler_create(const struct sampler_settings *settings, unsigned int cpu)
{
	int node = cpu_online(cpu) ? cpu_to_node(cpu) : NUMA_NO_NODE;
	struct sampler *sampler = NULL;
	struct sysinfo memory;
	void *pages;

	BUILD_BUG_ON(PAGE_SIZE != KSAMPLER_PAGE_BYTES);
	si_meminfo(&memory);
	if (atomic_long_add_return(pages_of(settings), &ring_pages) > memory.totalram / RAM_PARTS)
		goto fail;
	sampler = vzalloc_node(sizeof(*sampler), node);
	if (!sampler)
		goto fail;
	pages = vzalloc_node(ring_memory_bytes(settings->ring_bytes), node);
	if (!pages)
		goto fail;

	sampler->settings = settings;
	sampler->cpu = cpu;
	ring_init(&sampler->ring, pages, settings->ring_bytes);
	hrtimer_setup(&sampler->timer, on_timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
	wait_sampler_init(sampler);
	return sampler;

fail:
	vfree(sampler);
	atomic_long_sub(pages_of(settings), &ring_pages);
	return ERR_PTR(-ENOMEM);
}

void sampler_destroy(struct sampler *sampler)
{
	atomic_long_sub(pages_of(sampler->settings), &ring_pages);
	vfree(sampler->ring.reader);
	vfree(sampler);
}

static void arm_here(void *data)
{
	struct sampler *sampler = data;

	hrtimer_start(&sampler->timer, next_instant(sampler, ktime_get_mono_fast_ns()),
		      HRTIMER_MODE_ABS_PINNED_HARD);
}

static bool has_timer(const struct sampler *sampler)
{
	return !(sampler->settings->setup_flags & KSAMPLER_SETUP_NO_TIMER);
}

static bool has_waits(const struct sampler *sampler)
{
	return sampler->settings->setup_flags & SAMPLER_WAIT_FLAGS;
}

void sampler_start(struct sampler *sampler)
{
	u64 seed;

	if (sampler->running)
		return;
	sampler->running = true;
	atomic_add(has_timer(sampler) + has_waits(sampler), per_cpu_ptr(&sharers, sampler->cpu));
	get_random_bytes(&seed, sizeof(seed));
	schedule_init(&sampler->schedule, sampler->settings->period_ns, seed,
		      ktime_get_mono_fast_ns());
	if (has_timer(sampler))
		smp_call_function_single(sampler->cpu, arm_here, sampler, true);
	if (has_waits(sampler))
		wait_sampler_start(sampler);
}

void sampler_stop(struct sampler *sampler)
{
	if (!sampler->running)
		return;
	sampler->running = false;
	hrtimer_cancel(&sampler->timer);
	if (has_waits(sampler))
		wait_sampler_stop(sampler);
	atomic_sub(has_timer(sampler) + has_waits(sampler), per_cpu_ptr(&sharers, sampler->cpu));
}

int sampler_map(struct sampler *sampler, struct vm_area_struct *vma, unsigned long first_page)
{
	unsigned long pages = first_page ? pages_of(sampler->settings) - 1 : 1, i;
	u8 *memory = (u8 *)sampler->ring.reader + first_page * PAGE_SIZE;

	if (first_page > 1 || vma_pages(vma) != pages || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	if (first_page) {
		if (vma->vm_flags & VM_WRITE)
			return -EPERM;
		vm_flags_clear(vma, VM_MAYWRITE);
	}
	/* The ring holds other processes' stacks: keep it out of children and core dumps. */
	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP);

	for (i = 0; i < pages; i++) {
		int error = vm_insert_page(vma, vma->vm_start + i * PAGE_SIZE,
					   vmalloc_to_page(memory + i * PAGE_SIZE));

		if (error)
			return error;
	}
	return 0;
}
