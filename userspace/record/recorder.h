/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Joins a source, the pipeline and a recording's writer, and keeps the recording's facts true. */
#ifndef KSAMPLER_RECORD_RECORDER_H
#define KSAMPLER_RECORD_RECORDER_H

#include "format/recording_writer.h"
#include "profile/summary.h"
#include "record/wait_watch.h"

struct recorder {
	const struct request *request;
	struct source *source;
	struct profile profile;
	struct pipeline pipeline;
	struct wait_watch *watch; /* NULL unless the request has waits */
	struct recording_writer writer;
	struct sample_sink tap; /* if it is set, it takes the writer's place */
	struct summary summary;
	unsigned int cpu_count;
	uint64_t handled_until;
	uint64_t next_flush;
	uint64_t next_sweep;
	int write_failure; /* an errno; nothing is written after one */
};

/* Deinit it even if this fails. The recorder must not move, and the request must outlive it. */
MUST_USE struct error *recorder_init(struct recorder *recorder, const struct request *request,
				     int descriptor);
void recorder_deinit(struct recorder *recorder);

/* Writes the first batch, so that an output which cannot be written is found out at once. */
void recorder_write_facts(struct recorder *recorder);

/* pids are the processes that will be sampled and run already; none if the request takes all. */
void recorder_start(struct recorder *recorder, const id_array *pids);

/* Waits for samples, at most this long, then handles them and writes what is due. */
void recorder_step(struct recorder *recorder, uint64_t timeout);

/* Stops sampling, and completes the recording. */
void recorder_finish(struct recorder *recorder);

#endif
