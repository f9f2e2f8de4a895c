/*
 * Turning events into chunks. The collector follows the live processes and threads, unwinds each
 * stack as it arrives, and keeps none of its bytes. It belongs to one thread, and needs no kernel.
 */
#pragma once

#include "model/chunk.h"
#include "process/probe.h"
#include "process/records.h"
#include "runtimes/python/abi.h"

/* Hears of each mapping of a file by a target. */
typedef void mapping_hook(void *context, struct object *object, const struct mapping *mapping,
			  const struct mapper *mapper);

typedef void python_hook(void *context, enum python_news news, const struct process_key *key,
			 const struct python_process *process);

struct collector_options {
	const struct probe_vec *probes; /* borrowed */
	mapping_hook *on_mapping;	/* may be NULL */
	python_hook *on_python;		/* NULL for no Python frames */
	void *context;
	const struct arch *arch;
	uint64_t pointer_signature_mask;
	int64_t tick_ns; /* how far the kernel's CPU times can lag */
	uint32_t reader_count;
	bool off_cpu;
	bool keeps_quiet_threads; /* those without a sample get a track too */
	bool memory_counters, cpu_counters;
	bool cpu_tracks;
	bool names_generated_code;
};

/* A moment on the events' clock, and on the wall clock. */
struct moment {
	int64_t event_ns;
	int64_t unix_ns;
};

struct collector_figures {
	uint64_t samples;
	uint64_t lost_samples, lost_sample_ns, lost_events;
};

struct collector;

/* Until the first collector_seal(), whose chunk is of no use, it only learns what exists. */
struct collector *collector_create(const struct collector_options *options, struct moment now);
void collector_destroy(struct collector *collector);
DEFINE_CLEANUP(struct collector *, collector_destroy)

/* An event_handler; `context` is the collector. */
void collector_handle(void *context, const struct event *event, size_t size_bytes);
/* A batch_handler. */
void collector_handle_batch(void *context, const struct record *records, size_t count);

/* Ends the open chunk, for the caller to destroy, and opens one with this sampling interval. */
struct chunk *collector_seal(struct collector *collector, struct moment now, int64_t interval_ns);

/* Of the open chunk. */
const struct chunk *collector_chunk(const struct collector *collector);
struct collector_figures collector_figures(const struct collector *collector);
/* The processes that are being followed and have not exited. */
size_t collector_process_count(const struct collector *collector);
