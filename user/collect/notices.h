/* Telling the collector's listener of processes; see collector.h. */
#pragma once

#include "collect/state.h"

/* For a process that is being retired. */
void notices_end(struct collector *collector, struct process *process);
/* For one of which the first thread has just died for lack of memory. */
void notices_oom_kill(struct collector *collector, struct process *process);
