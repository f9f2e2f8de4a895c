/*
 * What /proc knows of a process that began before we looked. Its text is untrusted.
 * Reading its maps, arguments or environment can wait for the process, so that is for workers.
 */
#pragma once

#include "process/mapping.h"

#define PROC_HERE "/proc"

static inline struct task task_here(uint32_t tid)
{
	return (struct task){ PROC_HERE, tid };
}

/* One of the task's entries, or -1. */
int proc_open(struct task task, const char *name, int flags);

typedef void mapping_visitor(void *context, const struct mapping *mapping);

/*
 * Visits the executable mappings in the text of /proc/PID/maps, skipping lines that are not valid.
 * Anonymous code amid a file's mappings is visited a second time, with a load address. Returns the
 * address of OpenTelemetry's process context, or 0.
 */
uint64_t proc_parse_maps(FILE *maps, mapping_visitor *visit, void *context);
/* The same for a live thread. A main thread that has exited shows none. */
uint64_t proc_read_maps(struct task task, mapping_visitor *visit, void *context);

/* Reads up to `size` bytes of NUL-separated arguments, and returns how many. */
size_t proc_read_arguments(struct task task, char *arguments, size_t size);
/* The value of the one variable "NAME=", for the caller to free; or NULL. */
char *proc_read_variable(struct task task, const char *prefix, size_t limit_bytes);
/* The base name of the executable's file, for the caller to free; or NULL. */
char *proc_read_executable_name(struct task task);
/* The process's id in its own namespace, and the user who owns the files that it makes. */
void proc_read_ids(struct task task, uint32_t *own_pid, uint32_t *uid);
/* Whether the arguments and the environment can be read, and neither has this text. */
bool proc_was_started_without(struct task task, const char *text);
/* How far the task's CLOCK_MONOTONIC is ahead of the kernel's, in a time namespace. */
int64_t proc_clock_offset_ns(struct task task);
/* Whether a process has one thread, which is not asleep. True if it has gone. */
bool proc_runs_alone(struct task task);
bool proc_has_task(struct task task);
