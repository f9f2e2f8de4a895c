/* Samples of threads that are on a CPU, and the time that each stands for. */
#pragma once

#include "collect/state.h"

void cpu_samples_add(struct collector *collector, struct thread *thread,
		     const struct stack_event *event);
