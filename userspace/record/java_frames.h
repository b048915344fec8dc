/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the JVMs among the sampled processes, and puts their frames into the profile. */
#ifndef KSAMPLER_RECORD_JAVA_FRAMES_H
#define KSAMPLER_RECORD_JAVA_FRAMES_H

#include "jvm/jvm.h"
#include "profile/profile.h"
#include "record/binaries.h"

struct java_frames {
	struct runtime runtime;
	struct profile *profile;
	struct binaries *binaries;
	struct table processes;
	struct remote_cache *cache;
	const struct viewpoint *viewpoint;
	uint32_t entered; /* the viewpoint's row in processes, once it has been needed */
	uint64_t next_tidying;
	uint64_t walked_at;
	bool is_off;
	/* Set it after entering. With no copy of the stack there is nothing to walk. */
	enum { JAVA_ONLY_ADDRESSES, JAVA_FRAME_POINTERS, JAVA_STACK_COPY } evidence;
};

void java_frames_init(struct java_frames *frames, struct profile *profile,
		      struct binaries *binaries);
void java_frames_deinit(struct java_frames *frames);

/* Call it whenever the profile forgets its ids. */
void java_frames_forget(struct java_frames *frames);

/* How long samples may wait to be handled: the sooner a JVM is read, the less it has changed. */
uint64_t java_frames_patience(const struct java_frames *frames);

void java_frames_tidy_now(struct java_frames *frames, uint64_t time);

/* Call it between samples: it keeps memory bounded. */
static inline void java_frames_tidy(struct java_frames *frames, uint64_t time)
{
	if (time >= frames->next_tidying)
		java_frames_tidy_now(frames, time);
}

/* Call it before each unwinding. The viewpoint must last until that is over. */
static inline void java_frames_enter(struct java_frames *frames, const struct viewpoint *viewpoint)
{
	frames->viewpoint = viewpoint;
	frames->entered = 0;
	frames->evidence = JAVA_ONLY_ADDRESSES;
}

bool java_frames_is_library(const struct mapping *mapping);

/* Returns NULL unless the address is in the code cache of a JVM that can be read. */
struct runtime *java_frames_runtime(struct java_frames *frames, uint64_t address);

bool java_frames_has_jvm(const struct java_frames *frames, uint32_t pid);

/* Returns the thread's Java name, until the next call, or else short_name. sp is 0 if unknown. */
const char *java_frames_thread_name(struct java_frames *frames, const struct viewpoint *viewpoint,
				    const char *short_name, uint64_t sp);

#endif
