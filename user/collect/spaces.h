/* Keeping address spaces up to date, and releasing the files that none of them maps. */
#pragma once

#include "collect/state.h"

void spaces_map(struct collector *collector, struct process *process,
		const struct mapping_event *event);
/* Replaces a process's regions with those that /proc shows now. */
void spaces_reload(struct collector *collector, struct process *process);
/* Also keeps the files that the open chunk has frames in. */
void spaces_release_files(struct collector *collector);
