/* The optional track for each CPU, which shows who ran there. */
#pragma once

#include "collect/state.h"

/* Repeats a thread's sample under its name. */
void cpu_tracks_add_sample(struct collector *collector, const struct thread *thread, uint32_t cpu,
			   int64_t time_ns, uint32_t stack, uint32_t weight);
void cpu_tracks_add_spell(struct collector *collector, const struct thread *thread, uint32_t cpu,
			  int64_t start_ns, int64_t end_ns);
