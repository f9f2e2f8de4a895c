/*
 * A recording in progress: the kernel's source feeding a collector, cut into chunks on request.
 * `record` takes one chunk, the daemon one after another. A recorder belongs to one thread.
 */
#pragma once

#include "collect/collector.h"
#include "settings/settings.h"

struct recorder;

/*
 * Checks the machine, loads the programs and finds the targets; nothing is sampled yet. The
 * settings must outlive the recorder. `command_pid` is a child that has yet to exec, or 0.
 */
struct error *recorder_create(const struct settings *settings, pid_t command_pid,
			      struct recorder **out);
void recorder_destroy(struct recorder *recorder);
DEFINE_CLEANUP(struct recorder *, recorder_destroy)

/* Opens the first chunk. */
struct error *recorder_start(struct recorder *recorder);
/* Collects until `deadline_ns` on CLOCK_MONOTONIC, or until `wake_fd`, if not -1, is readable. */
struct error *recorder_run(struct recorder *recorder, int64_t deadline_ns, int wake_fd);

/*
 * Ends the open chunk at this moment, and gives it to the caller: see record/finish.h. The next one
 * is sampled at `next_rate_hz`; at 0, the recording ends, and only recorder_destroy() may follow,
 * best after the chunk has its names.
 */
struct error *recorder_seal(struct recorder *recorder, uint32_t next_rate_hz, struct chunk **out);

/* Records the heap of this target alone, or with 0 of none, if a trigger is set to do that. */
void recorder_focus(struct recorder *recorder, uint32_t pid);

/* As the collector's functions of these names. */
void recorder_listen(struct recorder *recorder, struct process_listener listener);
void recorder_tell_of_processes(struct recorder *recorder);

/* Of the open chunk. */
struct recorder_status {
	uint64_t samples, lost_samples, lost_events;
	size_t size_bytes;
	size_t process_count; /* the targets that are alive */
	uint64_t kernel_memory_bytes;
};

struct recorder_status recorder_status(const struct recorder *recorder);
/* Lets go of the pages that unwinding has touched in the open chunk's files. */
void recorder_release_pages(const struct recorder *recorder);
