/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Finding which runtime a task belongs to, and having that capture its frames. Each runtime is an
 * object of its own, which user space loads on first sight; see runtimes/hooks.h.
 */
#pragma once

#include "core/shared.h"

enum {
	RUNTIME_EXECUTABLE_SLOTS = 64
};

/* In runtime.bpf.c: hashes of the executables that have turned out to have a runtime. */
extern uint64_t runtime_executables[RUNTIME_EXECUTABLE_SLOTS];
int learn_current_runtime(void);

/* User space alone writes this, and then changes `status.runtime_generation`. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, RUNTIME_PROCESS_LIMIT);
	__type(key, struct process_key);
	__type(value, struct runtime_process);
} runtime_processes SEC(".maps") __weak;

/* And this, for a process whose threads have attributes, whatever its runtime. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, ATTRIBUTE_PROCESS_LIMIT);
	__type(key, struct process_key);
	__type(value, struct attribute_sources);
} attribute_processes SEC(".maps") __weak;

/* The collector is woken early for the next run of this program. */
static __always_inline void note_executable(struct task_struct *task)
{
	uint64_t hash = executable_hash(task);

	runtime_executables[hash % RUNTIME_EXECUTABLE_SLOTS] = hash;
}

static __always_inline void learn_runtime(struct task_struct *task, struct task_state *state)
{
	struct task_runtime *known = &state->runtime;
	struct process_key key = { state->pid, task->group_leader->start_time, task->self_exec_id };

	known->generation = status.runtime_generation;
	const struct attribute_sources *attributes =
		bpf_map_lookup_elem(&attribute_processes, &key);

	if (attributes) {
		known->is_new |= !known->attributes.items[0].form;
		known->attributes = *attributes;
		note_executable(task);
	}
	const struct runtime_process *process = bpf_map_lookup_elem(&runtime_processes, &key);

	if (!process)
		return;
	known->is_new |= process->runtime != known->process.runtime;
	known->process = *process;
	note_executable(task);
}

/*
 * A tail call's target must be made for the caller's hook. So each program NAME that takes stacks
 * has one of these, named NAME_runtimes, which holds each runtime's program NAME under its id.
 */
struct runtime_table {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, RUNTIME_LIMIT);
	__type(key, uint32_t);
	__type(value, uint32_t);
};

/*
 * A tail call replaces only the function that makes it, so the target returns to our caller. The
 * kernel allows this only while the callers use less than 256 bytes of stack.
 */
static __noinline int call_runtime(void *context, struct runtime_table *table, uint32_t runtime)
{
	bpf_tail_call(context, table, runtime);
	return 0;
}

static __always_inline void capture_current_runtime(void *context, struct runtime_table *table,
						    struct scratch *slot, struct task_state *state)
{
	if (state->runtime.generation != status.runtime_generation)
		learn_current_runtime();
	if (!state->runtime.process.runtime)
		return;
	/* This hook may have interrupted another that is about to make the same call. */
	uint32_t interrupted_slot = state->runtime.slot;

	state->runtime.slot = slot->index;
	call_runtime(context, table, state->runtime.process.runtime);
	state->runtime.slot = interrupted_slot;
}
