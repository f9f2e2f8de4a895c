/* The rows that live processes and threads have in the open chunk: made on first use, then
 * finished. */
#pragma once

#include "collect/state.h"

uint32_t track_open(struct collector *collector, struct thread *thread);

static inline uint32_t track_row(struct collector *collector, struct thread *thread)
{
	return thread->row != NO_INDEX ? thread->row : track_open(collector, thread);
}

static inline struct profile_thread *track_of(struct collector *collector, struct thread *thread)
{
	uint32_t row = track_row(collector, thread);

	return &collector->chunk->profile->threads.items[row];
}

/* Appends a sample to a track. `time_ns` is on the events' clock, and never runs backwards. */
void track_append(struct collector *collector, uint32_t row, struct profile_sample sample);

/* Adds a sample of `weight` intervals that carries the thread's CPU time up to `cpu_total_ns`. */
void track_add_sample(struct collector *collector, struct thread *thread, uint8_t series,
		      int64_t time_ns, uint32_t stack, uint32_t weight, uint64_t cpu_total_ns);
/* Adds a sample that stands for `count` of some event. A stack of none becomes `[kernel]`. */
void track_add_count(struct collector *collector, struct thread *thread, uint32_t series,
		     int64_t time_ns, uint32_t stack, uint64_t count);
/* Makes the track's CPU time agree with a total from the thread's end. */
void track_settle_cpu(struct collector *collector, struct thread *thread, uint64_t cpu_total_ns);
/* The marker's times are on the events' clock. */
void track_add_marker(struct collector *collector, uint32_t row, struct new_marker marker);

/* These write names, lifetimes and their markers, and leave the task without a row. */
void track_finish_thread(struct collector *collector, struct thread *thread);
void track_finish_process(struct collector *collector, struct process *process);
