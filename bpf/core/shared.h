/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The settings, status and maps that all programs share. */
#pragma once

#include "abi/control.h"
#include "core/kernel.h"

#define NS_PER_MS 1000000ULL

/* In globals.bpf.c. */
extern const volatile struct bpf_settings settings;
extern struct bpf_status status;
extern struct cpu_seat cpu_seats[CPU_LIMIT];
/* Any other variable. It stays out of the map of those above, which has one size in all objects. */
#define CORE_VARIABLE SEC(".data")

/* Where a task stands with the pid filters, which pass from parent to child. */
enum lineage {
	LINEAGE_NONE,
	LINEAGE_INCLUDED = VERDICT_INCLUDE,
	LINEAGE_EXCLUDED = VERDICT_EXCLUDE
};

enum {
	DEPTH_CLASS_COUNT = 4
};

/* What is known of a thread's stacks of one depth; see core/cost.h. */
struct depth_class {
	uint32_t sample_cost_ns, switch_cost_ns;
	uint32_t turn; /* a fraction; a thinned sample is taken when it wraps */
	uint32_t padding;
};

/* See core/runtime.h. An exec clears it. */
struct task_runtime {
	struct runtime_process process;
	struct attribute_sources attributes;
	uint64_t thread[RUNTIME_THREAD_WORDS]; /* the runtime's own; zeros at first */
	uint32_t generation;		       /* as of the last look at `runtime_processes` */
	uint32_t slot;			       /* where the runtime is to add its frames */
	bool is_new;			       /* no stack has had the runtime's frames yet */
};

/* Kept for targets and their kin only, so that other tasks cost one failed look-up. */
struct task_state {
	uint32_t pid, tid;
	uint8_t lineage;
	uint8_t name_verdicts; /* kept until the next exec */
	bool is_target;	       /* and the collector has been told */
	bool in_exec;
	bool has_new_executable;
	uint64_t executable_pages; /* at the last sample */
	uint64_t cgroup;	   /* the one that the collector was last told of */

	uint64_t tick_ns;  /* when the clock's last tick in this task was due */
	uint64_t lost_ns;  /* as in `struct cpu_sample` */
	uint32_t switches; /* its count of context switches at that tick */
	struct depth_class depths[DEPTH_CLASS_COUNT];

	struct wait wait;	   /* begin_ns is 0 while the task runs */
	uint64_t sent_wait_ns;	   /* begin_ns of the last wait that the collector was told of */
	uint64_t departure_cpu_ns; /* its CPU time when the wait began */
	uint64_t detail_due_ns;
	int64_t owed_blocked_ns, owed_runnable_ns;
	uint64_t wait_sites, sites_since_ns, watched_until_ns; /* see samplers/sparing.h */
	uint64_t stash_position;
	uint32_t stash_capacity, stash_size;
	uint32_t wait_stride; /* how many short waits this one stands for; may be 0 */
	uint32_t capture_ns;  /* what capturing it added to its length */
	bool is_newborn;      /* it has not run yet, so it has no stack */
	bool is_settled; /* the open wait was sampled as it was woken, and stands for this long: */
	uint64_t settled_ns;

	struct stack_notes stack_notes;
	struct task_runtime runtime;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct task_state);
} tasks SEC(".maps") __weak;

/* User space makes this, and its banks. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
} scratch SEC(".maps") __weak;

static __always_inline void *only_value(void *map)
{
	uint32_t zero = 0;

	return bpf_map_lookup_elem(map, &zero);
}

static __always_inline struct task_state *state_of(struct task_struct *task)
{
	return bpf_task_storage_get(&tasks, task, NULL, 0);
}

static __always_inline struct task_state *target_state_of(struct task_struct *task)
{
	struct task_state *state = state_of(task);

	return state && state->is_target ? state : NULL;
}

static __always_inline struct scratch *scratch_at(uint32_t slot)
{
	uint32_t key = slot >> SCRATCH_BANK_SHIFT;
	void *bank = bpf_map_lookup_elem(&scratch, &key);

	if (!bank)
		return NULL;
	key = slot % (1 << SCRATCH_BANK_SHIFT);
	uint8_t *room = bpf_map_lookup_elem(bank, &key);

	if (!room)
		return NULL;
	struct scratch *found = (struct scratch *)(room + RUNTIME_ROOM_BYTES);

	PIN(found);
	found->index = slot;
	return found;
}

static __always_inline struct cpu_seat *own_seat(void)
{
	return &cpu_seats[bpf_get_smp_processor_id() % CPU_LIMIT];
}

static __always_inline uint32_t scratch_index(enum scratch_context context)
{
	return own_seat()->slots[context];
}

static __always_inline struct scratch *scratch_for(enum scratch_context context)
{
	return scratch_at(scratch_index(context));
}

static __always_inline void fill_header(struct event *header, enum event_kind kind,
					const struct task_state *state, uint64_t time_ns)
{
	header->time_ns = time_ns;
	header->pid = state->pid;
	header->tid = state->tid;
	header->kind = kind;
	header->cpu = bpf_get_smp_processor_id();
}

/* A token bucket, held as the time at which it will be full again. */
static __always_inline bool can_spend(uint64_t due_ns, uint64_t now_ns, uint64_t window_ns)
{
	return due_ns < now_ns + window_ns;
}

static __always_inline void spend(uint64_t *due_ns, uint64_t now_ns, uint64_t cost_ns)
{
	*due_ns = (*due_ns > now_ns ? *due_ns : now_ns) + cost_ns;
}

static __always_inline void fill_usage(struct usage *usage, struct task_struct *task)
{
	struct mm_struct *mm = task->mm;
	int64_t pages = 0;

	usage->thread_cpu_ns = task->se.sum_exec_runtime;
	if (bpf_core_type_exists(struct mm_rss_stat)) {
		struct mm_struct___old *old = (void *)mm;

		/* These kernels' verifiers refuse a direct read of an array of a typedef. */
		if (old)
			pages = BPF_CORE_READ(old, rss_stat.count[MM_FILEPAGES].counter) +
				BPF_CORE_READ(old, rss_stat.count[MM_ANONPAGES].counter) +
				BPF_CORE_READ(old, rss_stat.count[MM_SHMEMPAGES].counter);
	} else if (mm) {
		pages = mm->rss_stat[MM_FILEPAGES].count + mm->rss_stat[MM_ANONPAGES].count +
			mm->rss_stat[MM_SHMEMPAGES].count;
	}
	usage->resident_pages = pages;
}

static __always_inline uint32_t switch_count(struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

static __always_inline uint64_t executable_hash(struct task_struct *task)
{
	const struct inode *inode = task->mm->exe_file->f_inode;

	return ((inode->i_ino ^ (uint64_t)inode->i_sb->s_dev << 32) * 0x9e3779b97f4a7c15ULL >> 16) +
	       inode->i_generation;
}

/* In namespace.bpf.c. */
uint32_t id_of_pid(uint64_t pid_address);

/* A task's id in our PID namespace, or 0 if it lives outside it. */
static __always_inline uint32_t id_in_our_namespace(struct task_struct *task)
{
	return id_of_pid((uint64_t)BPF_CORE_READ(task, thread_pid));
}
