/*
 * Keeping each chosen process's allocators probed, and no other process's. The kernel hands no
 * probe on to a child, so a process is probed as soon as it is heard of: when it forks, and when it
 * maps an allocator. What it allocates before that is missed, which the figures tell.
 */
#pragma once

#include "collect/state.h"
#include "sampler/heap/links.h"

struct coverage_figures {
	uint64_t late_processes, late_ns;
	uint64_t missed_processes;
};

struct coverage {
	struct collector *collector;
	struct link_method method; /* owns its descriptors */
	bool covers_all;
	uint32_t only_pid; /* else this one, or none */

	struct table files;	/* that hold an allocator, by their objects' serials */
	struct table processes; /* by pid */
	struct workers *closers;
	size_t probing_count; /* those that are being closed included */
	struct string_table told_paths;
	struct coverage_figures figures; /* the caller clears them */
	struct error *refusal;		 /* the first, for the caller to take */
};

void coverage_init(struct coverage *coverage);
/* Waits until the probes are gone. The collector's workers must have stopped. */
void coverage_deinit(struct coverage *coverage);

/* `object` holds an allocator, and was read from `fd`. If `pid` is not 0, it is about to map it. */
void coverage_add_file(struct coverage *coverage, struct object *object, int fd, uint32_t pid);
/* Forgets the files that nothing else holds any more. */
void coverage_release_files(struct coverage *coverage);

static inline bool coverage_has(const struct coverage *coverage, uint32_t pid)
{
	return coverage->covers_all || (pid && pid == coverage->only_pid);
}

/* A process has mapped a file at this time, which is NO_TIME if it is not known. */
void coverage_map(struct coverage *coverage, uint32_t pid, const struct object *object,
		  int64_t time_ns);
/* Probes in `pid` the allocators that `model` has mapped: itself, or its parent at a fork. */
void coverage_probe(struct coverage *coverage, uint32_t pid, const struct process *model,
		    int64_t time_ns);
/* Warns if the process has no allocator, once for each program. */
void coverage_check(struct coverage *coverage, const struct process *process);
void coverage_drop(struct coverage *coverage, uint32_t pid);
/* From now on covers only this process, or none for 0. */
void coverage_choose(struct coverage *coverage, uint32_t pid);
