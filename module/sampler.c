// SPDX-License-Identifier: GPL-2.0
#include <linux/err.h>
#include <linux/percpu.h>
#include <linux/smp.h>
#include <linux/vmalloc.h>

#include "compat/memory.h"
#include "compat/timer.h"
#include "sampler.h"

#define RAM_PARTS 8

static atomic_long_t ring_pages = ATOMIC_LONG_INIT(0);
static DEFINE_PER_CPU(atomic_t, sharers);

static bool has_timer(const struct sampler *sampler)
{
	return !(sampler->settings->setup_flags & KSAMPLER_SETUP_NO_TIMER);
}

/* Its timer and its waits count as one each. */
static int kinds_of(const struct sampler *sampler)
{
	return has_timer(sampler) + !!(sampler->settings->setup_flags & SAMPLER_WAIT_FLAGS);
}

u64 sampler_least_spacing(const struct sampler *sampler, u64 cost)
{
	return schedule_least_spacing(cost, atomic_read(this_cpu_ptr(&sharers)),
				      sampler->settings->budget_parts * kinds_of(sampler));
}

u64 sampler_end_interrupt(struct sampler *sampler, u64 start, u64 *smoothed_cost)
{
	struct ksampler_status *status = sampler->ring.status;
	u64 end;

	if (ring_wants_reader(&sampler->ring))
		waker_wake(sampler->settings->waker);
	end = ktime_get_mono_fast_ns();
	end = max(start, end);
	*smoothed_cost = schedule_smooth(*smoothed_cost, end - start);
	WRITE_ONCE(status->interrupts, status->interrupts + 1);
	WRITE_ONCE(status->interrupt_ns, status->interrupt_ns + end - start);
	if (end - start > status->worst_interrupt_ns)
		WRITE_ONCE(status->worst_interrupt_ns, end - start);
	return end;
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
	timer_sampler_init(sampler);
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

static void start_here(void *data)
{
	struct sampler *sampler = data;

	sampler->start = ktime_get_mono_fast_ns();
	sampler->running = true;
	if (has_timer(sampler))
		timer_sampler_start(sampler);
}

static void stop_here(void *data)
{
	((struct sampler *)data)->running = false;
}

static void rouse_here(void *sampler)
{
	timer_sampler_rouse(sampler, current);
}

void sampler_start(struct sampler *sampler)
{
	if (sampler->running)
		return;
	atomic_add(kinds_of(sampler), per_cpu_ptr(&sharers, sampler->cpu));
	smp_call_function_single(sampler->cpu, start_here, sampler, true);
}

/*
 * Probes run with interrupts off, so after the first call none arms the timer or queues work. The
 * kernel may touch work that irq_work_sync calls finished, but not once its CPU has taken a call.
 */
void sampler_stop(struct sampler *sampler)
{
	if (!sampler->running)
		return;
	smp_call_function_single(sampler->cpu, stop_here, sampler, true);
	hrtimer_cancel(&sampler->timer.timer);
	if (sampler->settings->setup_flags & SAMPLER_WAIT_FLAGS) {
		irq_work_sync(&sampler->waits.work);
		smp_call_function_single(sampler->cpu, stop_here, sampler, true);
	}
	atomic_sub(kinds_of(sampler), per_cpu_ptr(&sharers, sampler->cpu));
}

void sampler_rouse(struct sampler *sampler)
{
	smp_call_function_single(sampler->cpu, rouse_here, sampler, true);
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
