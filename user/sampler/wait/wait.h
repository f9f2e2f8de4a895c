/*
 * Off-CPU samples and scheduling markers.
 *
 * A wait's weight is its length in sampling intervals, and what is left over goes to the thread's
 * next wait for the same reason. At 1 ms, sleeps of 0.4, 0.4 and 5.2 ms weigh 0, 1 and 5. A wait
 * has at most two rows, one at each end, however long it lasts.
 */
#pragma once

#include "collect/state.h"

void waits_begin(struct collector *collector, struct thread *thread,
		 const struct stack_event *event);
void waits_wake(struct collector *collector, struct thread *thread,
		const struct stack_event *event);
void waits_end(struct collector *collector, struct thread *thread,
	       const struct wait_end_event *event);
void waits_add_share(struct collector *collector, struct thread *thread,
		     const struct stack_event *event);

/* The thread is on a CPU. A wait that is still open has lost its end, and so counts for nothing. */
void waits_note_running(struct thread *thread, const struct event *header, uint64_t since_ns);
/* Writes out the spell on a CPU, or the wait so far, which stays open. */
void waits_flush(struct collector *collector, struct thread *thread, int64_t now_ns);
