/* What /proc knows of a process that began before we looked. Its text is untrusted. */
#pragma once

#include "process/mapping.h"

typedef void mapping_visitor(void *context, const struct mapping *mapping);

/* Visits the executable mappings in the text of /proc/PID/maps, skipping lines that are not valid.
 */
void proc_parse_maps(FILE *maps, mapping_visitor *visit, void *context);
/* The same for a live thread. A main thread that has exited shows none. */
void proc_read_maps(uint32_t tid, mapping_visitor *visit, void *context);

/* Reads up to `size` bytes of NUL-separated arguments, and returns how many. */
size_t proc_read_arguments(uint32_t tid, char *arguments, size_t size);
/* The base name of the executable's file, for the caller to free; or NULL. */
char *proc_read_executable_name(uint32_t tid);
/* The process's id in its own namespace, and the user who owns the files that it makes. */
void proc_read_ids(uint32_t tid, uint32_t *own_pid, uint32_t *uid);
/* Whether the arguments and the environment can be read, and neither has this text. */
bool proc_was_started_without(uint32_t tid, const char *text);
/* How far the task's CLOCK_MONOTONIC is ahead of the kernel's, in a time namespace. */
int64_t proc_clock_offset_ns(uint32_t tid);
/* Whether a process has one thread, which is not asleep. True if it has gone. */
bool proc_runs_alone(uint32_t pid);
bool proc_has_task(uint32_t tid);
