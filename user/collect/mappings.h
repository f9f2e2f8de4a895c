/* Keeping address spaces up to date, and releasing the files that none of them maps. */
#pragma once

#include "collect/state.h"

void mappings_add(struct collector *collector, struct process *process,
		  const struct mapping_event *event);
/* For a process that was found running: takes its regions, name and arguments from /proc. */
void mappings_read_first(struct collector *collector, struct process *process);
/*
 * For one that may have made mappings, from `lost_from_ns` on, that we never heard of. Until
 * /proc has been read, its stacks are followed only through regions that turn out to be unchanged.
 */
void mappings_distrust(struct collector *collector, struct process *process, int64_t lost_from_ns);
/* Also keeps the files that the open chunk has frames in. */
void mappings_release_files(struct collector *collector);
