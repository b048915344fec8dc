// SPDX-License-Identifier: MIT
/* In a shared library, pthread_create takes the place of the C library's. */
#include <dlfcn.h>
#include <errno.h>

#include "library/creation.h"
#include "library/system.h"

static thread_creator *next;

/* Early, since dlsym waits for the loader, whose holder may be waiting for a new thread. */
__attribute__((constructor)) static void find_next(void)
{
	thread_creator *found = dlsym(RTLD_NEXT, "pthread_create");

	store(&next, found);
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			    void *(*routine)(void *), void *argument)
{
	if (!load(&next))
		find_next();
	return load(&next) ? ksampler_create_thread(next, thread, attributes, routine, argument) :
			     EAGAIN;
}
