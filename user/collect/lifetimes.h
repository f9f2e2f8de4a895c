/* The live processes and threads: how they begin, change and end. */
#pragma once

#include "collect/state.h"

/* For EVENT_FORK and EVENT_FOUND. */
void lifetimes_begin(struct collector *collector, const struct task_event *event);
void lifetimes_exec(struct collector *collector, const struct task_event *event);
/* For EVENT_EXIT, EVENT_GONE, EVENT_DROPPED and EVENT_RENAME. */
void lifetimes_change(struct collector *collector, const struct task_event *event);
/* For EVENT_COMMAND and EVENT_CGROUP. */
void lifetimes_describe(struct collector *collector, const struct text_event *event,
			size_t size_bytes);

/* Finishes a thread's track and frees it, and its process if it was the last. */
void lifetimes_retire(struct collector *collector, struct thread *thread, int64_t time_ns);
/* Retires the threads that exited before `time_ns`, and those that /proc lacks if so asked. */
void lifetimes_reap(struct collector *collector, int64_t time_ns, bool asks_proc);
