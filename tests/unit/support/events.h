/* Made-up kernel events for a collector, with real stacks taken from the running test program. */
#pragma once

#include "collect/collector.h"

/* For this machine, with a tick of 4 ms. */
struct collector_options events_options(void);

/* A collector whose chunk begins at event time `EVENTS_EPOCH_NS`, with an interval of 1 ms. */
#define EVENTS_EPOCH_NS INT64_C(1000000000)
struct collector *events_collector(struct collector_options options);
/* Events wait for the workers only when this is called, or the chunk is sealed. */
void events_catch_up(struct collector *collector);
struct chunk *events_seal(struct collector *collector, int64_t time_ns);

/* Starts a process that has this program's code, or, if `parent_pid` is not 0, forks one. */
void events_start_process(struct collector *collector, uint32_t pid, uint32_t parent_pid,
			  int64_t time_ns);
/* Any other task_event. */
void events_send_task(struct collector *collector, enum event_kind kind, uint32_t pid, uint32_t tid,
		      int64_t time_ns);

/*
 * A stack event, for the caller to address, send and free, of `depth` nested calls. Each bit of
 * `path` chooses between two functions.
 */
struct stack_event *events_capture(unsigned int depth, uint64_t path);
void events_send_stack(struct collector *collector, struct stack_event *event, struct event header);
