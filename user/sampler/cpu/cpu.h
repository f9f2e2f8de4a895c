/* Samples of threads that are on a CPU, and the time that each stands for. */
#pragma once

#include "collect/state.h"

void cpu_samples_add(struct collector *collector, struct thread *thread,
		     const struct stack_event *event);
/* For EVENT_GONE. */
void cpu_samples_end(struct collector *collector, struct thread *thread,
		     const struct task_event *event);
/* Before the thread's track is finished. Its account goes on, in the next chunk or program. */
void cpu_samples_flush(struct collector *collector, struct thread *thread);
