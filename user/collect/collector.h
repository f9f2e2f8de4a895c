/*
 * Turning events into chunks. The collector follows the live processes and threads, and unwinds
 * each stack. It belongs to one thread, which touches no file and never waits for a process: that
 * is left to workers of its own. It needs no kernel.
 */
#pragma once

#include "kernel/sampler.h"
#include "model/chunk.h"
#include "process/records.h"

struct collector_options {
	struct host host;
	struct sampler *samplers;			/* the collector takes them */
	struct source *const *kernel;			/* for the runtimes; may be NULL */
	const struct runtime *const *disabled_runtimes; /* up to a NULL; may be NULL */
	uint32_t reader_count, worker_count;		/* 0 counts as 1 */
	size_t queue_limit_bytes; /* of the stacks that wait for the workers */
	bool keeps_quiet_threads; /* those without a sample get a track too */
	bool memory_counters, cpu_counters;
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

/* Readable when the workers have results that others wait for. */
int collector_fd(const struct collector *collector);
/* Takes in the workers' results, and gives them more to do. A batch ends with this too. */
void collector_poll(struct collector *collector);
/* Waits for the workers, for at most this long. True if they have nothing left to do. */
bool collector_catch_up(struct collector *collector, int64_t patience_ns);
/* How many jobs they have finished, as a sign of progress. */
uint64_t collector_job_count(const struct collector *collector);
/* Ends the workers, so that no more is read or unwound. False if one is stuck. */
bool collector_stop(struct collector *collector);

/* Stacks that still wait are left incomplete. Ends the open chunk, for the caller to destroy, and
 * opens one with this sampling interval. */
struct chunk *collector_seal(struct collector *collector, struct moment now, int64_t interval_ns);

/* Of the open chunk. */
const struct chunk *collector_chunk(const struct collector *collector);
struct collector_figures collector_figures(const struct collector *collector);
/* The processes that are being followed and have not exited. */
size_t collector_process_count(const struct collector *collector);

enum notice_kind {
	NOTICE_ALIVE,
	NOTICE_ENDED, /* only if it has CPU time to tell of */
	NOTICE_OOM_KILL,
};

/* Its texts last for the call. The cgroup and the service may be NULL. */
struct process_notice {
	enum notice_kind kind;
	uint32_t pid;
	const char *name, *cgroup, *service;
	uint64_t cpu_ns; /* sampled since the last notice of it */
};

struct process_listener {
	void (*hear)(void *context, const struct process_notice *notice);
	void *context;
};

/* From now on, the listener hears of processes as they end. */
void collector_listen(struct collector *collector, struct process_listener listener);
/* It hears of every process that is being followed. */
void collector_tell_of_processes(struct collector *collector);
