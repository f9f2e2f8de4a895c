/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * The records that the BPF programs send to the collector. Each begins with `struct event`. Ids are
 * those of the profiler's PID namespace, and times are the kernel's monotonic clock.
 */
#pragma once

#include "abi/registers.h"

enum event_kind {
	EVENT_SAMPLE,	  /* struct stack_event */
	EVENT_WAIT_BEGIN, /* struct stack_event */
	EVENT_WAKEUP, /* struct stack_event; the header names the woken, the stack is the waker's */
	EVENT_WAIT_END,	   /* struct wait_end_event */
	EVENT_WAIT_SAMPLE, /* struct stack_event: a share of waits that were too many to send */
	EVENT_PROBE,	   /* struct stack_event */
	EVENT_COUNT,	   /* struct stack_event: a sample of a software event or a counter */
	EVENT_STALL,	   /* struct stall_event */
	EVENT_ALLOCATION,  /* struct stack_event: a sampled call to an allocator */
	EVENT_BLOCK,	   /* struct block_event, in abi/heap.h */
	EVENT_FORK,	   /* struct task_event: a new thread or process */
	EVENT_FOUND,	   /* struct task_event: an older one, which is a target from now on */
	EVENT_EXEC,    /* struct task_event: the old program is gone, the new one not yet mapped */
	EVENT_RENAME,  /* struct task_event */
	EVENT_EXIT,    /* struct task_event */
	EVENT_GONE,    /* struct task_event: some time after the exit, with the final CPU time */
	EVENT_DROPPED, /* struct task_event: it lives on, but is no longer a target */
	EVENT_COMMAND, /* struct text_event: the path given to exec, then the arguments */
	EVENT_CGROUP, /* struct text_event: cgroup names, leaf first, in fields of CGROUP_NAME_BYTES
		       */
	EVENT_SERVICE, /* struct text_event: after a command, the value of SERVICE_VARIABLE */
	EVENT_RUNTIME, /* whatever the runtime of the header's process makes of it */
	/* These two are made in user space; see process/records.h. */
	EVENT_MAPPING,
	EVENT_LOSS,
};

enum {
	TASK_NAME_BYTES = 16,
	CGROUP_NAME_BYTES = 256,
	EVENT_TEXT_BYTES = 4096,
	KERNEL_FRAME_LIMIT = 127,
};

#define SERVICE_VARIABLE "OTEL_SERVICE_NAME="

struct event {
	uint64_t time_ns;
	uint32_t pid, tid;
	uint32_t kind;
	uint32_t cpu;
	uint64_t sent_ns; /* orders the records of different rings, as `time_ns` may be backdated */
};

/* One run of one program. */
struct process_key {
	uint64_t pid, start_ns, exec_count;
};

/* What the kernel has accounted so far. */
struct usage {
	uint64_t thread_cpu_ns; /* exact when a thread leaves its CPU, else up to a tick behind */
	int64_t resident_pages; /* of the process; 0 or less if unknown */
};

struct task_event {
	struct event header;
	struct usage usage;
	uint64_t thread_start_ns, process_start_ns; /* with the ids, these tell holders apart */
	uint64_t running_since_ns;		    /* as in `struct wait` */
	uint64_t lost_ns; /* as in `struct cpu_sample`; only once it is gone */
	uint64_t exec_count;
	uint64_t initial_stack_pointer; /* 0 if there is no user memory */
	uint32_t parent_pid;		/* for a fork, the process that made it */
	uint32_t former_tid;		/* a thread that execs takes over the main thread's id */
	int32_t exit_code;		/* as wait() gives it */
	uint32_t is_oom_victim;
	char name[TASK_NAME_BYTES];
};

/* NUL-terminated strings. Two NULs in a row, or the end of the record, follow the last. */
struct text_event {
	struct event header;
	union {
		uint64_t initial_stack_pointer; /* with a command */
		uint64_t is_our_own;		/* with a cgroup: the profiler runs there too */
	};
	char text[EVENT_TEXT_BYTES];
};

enum wait_reason {
	WAIT_SLEEPING,
	WAIT_IO,
	WAIT_CPU,
	WAIT_REASON_COUNT
};

/* One spell off the CPU: blocked from `begin_ns` until `woken_ns`, and runnable after that. */
struct wait {
	uint64_t running_since_ns; /* the spell on a CPU before it; 0 if unknown */
	uint64_t begin_ns;
	uint64_t woken_ns; /* 0 if not woken yet */
	uint32_t reason;
	uint32_t was_underway; /* it began before we looked, so `begin_ns` is too late */
};

struct wait_end_event {
	struct event header;
	struct wait wait;
};

struct wait_sample {
	struct wait wait;
	uint64_t blocked_ns, runnable_ns; /* the time that this stack stands for */
};

/* The clock's ticks that one stack stands for. */
struct cpu_sample {
	struct wait wait; /* `begin_ns` is 0 unless the tick came in mid-switch */
	uint64_t weight_ns;
	uint64_t
		doubtful_ns; /* of that, what the kernel may turn out not to charge to the thread */
	uint64_t lost_ns;    /* the weight of its samples that were lost since the last one */
};

struct count_sample {
	uint64_t weight; /* how many of the event it stands for */
	uint64_t number; /* of the event */
};

struct allocation {
	uint64_t size_bytes;
	uint64_t weight_bytes; /* what the block stands for */
};

/* The thread was away from its event loop, from `begin_ns` until the header's time. */
struct stall_event {
	struct event header;
	uint64_t begin_ns;
};

struct waker {
	uint32_t pid, tid; /* 0 for the idle task and for tasks outside our namespace */
	uint32_t is_idle_task;
	uint32_t padding;
	char name[TASK_NAME_BYTES];
};

/* What a probe stands on. A function's probes are at its entry, its returns, and its callers. */
enum probe_role {
	PROBE_MARKER,
	PROBE_INSTANT,
	PROBE_ENTRY,
	PROBE_RETURN,
	PROBE_RETURNED,
	PROBE_COUNT, /* a tracepoint that is only a measure, and makes no markers */
};

enum {
	PROBE_ARGUMENT_LIMIT = 6,
	TRACEPOINT_RECORD_LIMIT_BYTES = 512,
	/* In the record of a system call's entry. */
	FIRST_ARGUMENT_OFFSET = 16,
	PATH_LIMIT_BYTES = 4096,
	DETAIL_PATHS_SHIFT = 10,
};

/*
 * The detail of a function's probe says that it is Go's. A tracepoint's is its record's size, and
 * from DETAIL_PATHS_SHIFT on has a bit for each argument of a system call that is a path.
 */
static inline uint64_t probe_cookie(uint32_t probe, enum probe_role role, uint16_t detail)
{
	return (uint64_t)detail << 48 | (uint64_t)role << 32 | probe;
}

static inline uint32_t cookie_probe(uint64_t cookie)
{
	return (uint32_t)cookie;
}

static inline enum probe_role cookie_role(uint64_t cookie)
{
	return (enum probe_role)(uint16_t)(cookie >> 32);
}

static inline uint16_t cookie_detail(uint64_t cookie)
{
	return cookie >> 48;
}

struct probe_hit {
	uint64_t cookie;
	uint64_t losses;		/* of probe events, so far */
	uint64_t frame, return_address; /* equal at the two ends of one call */
	uint64_t weight;      /* the hits of a tracepoint that this one's stack stands for */
	uint32_t phase;	      /* of the marker header's probe */
	uint32_t field_count; /* how many of an instant's fields have values, at most */
};

enum capture_flags {
	CAPTURE_HAS_USER = 1, /* there are registers, and any user stack that could be read */
	CAPTURE_SKIPPED = 2,  /* there is a user stack, but it was too dear to copy, or stalled */
	CAPTURE_32_BIT = 4,
	CAPTURE_IN_SYSTEM_CALL = 8,
	CAPTURE_UNBROKEN = 16,	   /* the thread has not left its CPU since the clock's last tick */
	CAPTURE_AFTER_INT3 = 32,   /* the byte before the pc may be a uprobe's */
	CAPTURE_CUT = 64,	   /* the copy of the stack reached the limit on its size */
	CAPTURE_VECTOR_SHIFT = 24, /* from this bit on: the words in a vector of SVE */
};

enum block_kind {
	BLOCK_KERNEL_STACK,   /* addresses, innermost first */
	BLOCK_PROBE_DATA,     /* a name and a text, arguments, a tracepoint's record, or the path at
				 that offset in it */
	BLOCK_USER_STACK,     /* the bytes at `runtime_address` */
	BLOCK_GOROUTINE,      /* a struct goroutine */
	BLOCK_NEXT_CODE,      /* the instructions at an interrupted pc */
	BLOCK_HIDDEN_RETURNS, /* each a struct hidden_return; the address is what replaced them */
	BLOCK_ATTRIBUTES,     /* see abi/attributes.h */
	BLOCK_RUNTIME,	      /* a frame or more, in the form of the process's runtime */
};

/* Followed by `size_bytes` of data, a multiple of 8. */
struct block {
	uint64_t runtime_address;
	uint32_t size_bytes;
	uint32_t kind;
};

/* Followed by blocks, to the end of the record. */
struct stack_event {
	struct event header;
	struct usage usage;
	union {
		struct cpu_sample sample;
		struct wait wait;
		struct wait_sample wait_sample;
		struct count_sample count;
		struct allocation allocation;
		struct waker waker;
		struct probe_hit probe;
	};
	uint32_t flags;
	uint32_t block_bytes;
	struct registers registers;
};
