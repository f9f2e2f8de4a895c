/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What user space and the BPF programs share besides events: settings, status and filters. */
#pragma once

#include "abi/attributes.h"
#include "abi/runtime.h"

/* Fixed before loading, so that the verifier drops the code that is not in use. */
struct bpf_settings {
	uint64_t pid_namespace_inode;
	uint64_t lifetime_ring_bytes, stack_ring_bytes;
	uint64_t shortest_stall_ns;
	uint64_t heap_interval_bytes;
	uint32_t stack_ring_count;
	uint32_t own_pid;
	uint32_t command_pid; /* becomes a target when it execs */
	uint32_t page_shift;
	uint32_t block_limit_bytes; /* the room for blocks in one stack event */
	uint32_t stash_bytes;	    /* a power of two */
	uint32_t glob_count, cgroup_pattern_count;
	uint8_t all;
	uint8_t has_pid_filters;
	uint8_t reads_attributes;
	uint8_t kernel_stacks;
	uint8_t off_cpu, spares_waits;
	uint8_t traces_functions;
	uint8_t has_urgent_forks; /* a new process needs probes of its own */
};

enum {
	WALK_STALL_LIMIT = 3
};

/* Read and written by both sides while the programs run. */
struct bpf_status {
	uint64_t interval_ns;
	uint64_t lost_samples, lost_events;
	uint64_t lost_sample_ns;	      /* the time that the lost samples stood for */
	uint64_t lost_probes;		      /* counted among the events too */
	uint64_t first_loss_ns, last_loss_ns; /* user space clears the first */
	uint64_t cpus_changed_ns;	      /* the first change since user space cleared it */
	uint64_t own_cgroups; /* the address of the kernel's record of those that we are in */
	uint32_t last_loss_tid;
	uint32_t pid_level;	   /* the depth of our PID namespace */
	uint32_t walk_wanted;	   /* a task could not be dealt with from a hook */
	uint32_t walk_reconsiders; /* this walk looks for targets, not only for waits */
	uint32_t walk_was_cut;	   /* the ring filled up, so the walk must be repeated */
	uint32_t walk_pid;	   /* whose memory the walk reads, or last read */
	uint32_t stalled_pids[WALK_STALL_LIMIT]; /* not to be read again; once full, none is */
	uint32_t waits_pending; /* a wait may be in progress whose stack we have not sent */
	uint32_t recording;	/* the first walk only finds targets; later ones also take stacks */
	uint64_t youngest_wait_ns; /* a walk leaves shorter waits to end by themselves */
	uint64_t wait_quantum_ns; /* if waits are spared: the largest since user space cleared it */
	uint32_t walk_runtime;	  /* the id of the runtime whose walk this is; 0 for the core's */
	uint32_t runtime_generation; /* changes when a process is given a runtime */
};

/*
 * At a round rate, a clock keeps step with the scheduler's tick and with programs' own timers, and
 * threads that share a CPU get up to a sixth too many samples or too few. So it runs 0.3% fast.
 */
static inline uint64_t clock_period_ns(uint64_t interval_ns)
{
	return interval_ns - interval_ns / 331;
}

/* A thinned wait of this length has markers after all, and a sleep of it is work worth a track. */
#define NOTABLE_WAIT_NS 20000000

/* Where waits are spared, a younger process's get no markers, so that brief ones stay small. */
#define UNMARKED_INTERVALS 50

/* The state of each CPU's budget for context switches. */
struct switch_budget {
	uint64_t detail_due_ns;
	uint64_t copy_due_ns;
	uint64_t last_switch_ns, gap_sum_ns;
	uint64_t period_end_ns;
	uint64_t thinned_waits;
	uint32_t sent_in_period;
	uint32_t quantum_shift;
};

/* The values of the pid, cgroup and name filters. An exclusion wins. */
enum verdict {
	VERDICT_INCLUDE = 1,
	VERDICT_EXCLUDE = 2
};

struct cgroup_key {
	uint64_t inode;
	uint64_t device; /* as the kernel packs it: major << 20 | minor */
};

enum {
	GLOB_LIMIT = 64,
	GLOB_POSITION_LIMIT = 63,
	CGROUP_PATTERN_PARTS = 6,
};

/*
 * A glob as an automaton with one bit for each position, of which bit 0 is the start. On a byte, an
 * active position moves to the next if that accepts the byte, and also stays if a `*` follows it.
 */
struct glob {
	uint64_t accepts[256];
	uint64_t stays;
	uint64_t final;
	uint64_t verdict;
};

/* A glob of a path, in parts that follow each other. The first has the verdict. */
struct cgroup_pattern {
	struct cgroup_key start; /* the directory; zeros for any hierarchy's root */
	struct glob parts[CGROUP_PATTERN_PARTS];
};

static inline uint64_t glob_step(const struct glob *glob, uint64_t positions, uint8_t byte)
{
	return (positions << 1 & glob->accepts[byte]) | (positions & glob->stays);
}

/*
 * Programs that can interrupt each other build their events in separate scratch slots. Slots are
 * large, so they are made only for the CPUs that are online and the programs that are loaded, a
 * bank at a time. A slot's number is its bank's, from 1, and then its place there.
 */
enum scratch_context {
	SCRATCH_SAMPLE,
	SCRATCH_SCHEDULER,
	SCRATCH_PROBE, /* the slot after each of these is another CPU's, or a spare */
	SCRATCH_WALK,  /* it sleeps, so it has no CPU of its own, and takes the first one's */
	SCRATCH_CONTEXT_COUNT
};

enum {
	CPU_LIMIT = 4096,
	STACK_RING_LIMIT = 16,
	SCRATCH_BANK_SHIFT = 16
};

/* What a CPU is given when it is first seen online. */
struct cpu_seat {
	uint32_t slots[SCRATCH_CONTEXT_COUNT]; /* 0 for none */
	uint16_t stack_ring;
	uint16_t is_leaving; /* it has taken a step towards offline, so its events may be dead */
};

/* A run of absent pages. */
struct stack_hole {
	uint64_t low, high;
};

/* What earlier copies have learned of a thread's stacks. */
struct stack_notes {
	uint64_t thread_pointer; /* at the time; an exec changes it */
	uint64_t copy_count;
	uint64_t ocaml_domain;
	struct stack_hole hole;
};

/* The working state of a stack copy. It is not on the BPF stack, where loops defeat verifiers. */
struct copy_state {
	uint64_t from, to;
	uint64_t found;
	uint64_t goroutine; /* the address of the thread's current one, or 0 */
	uint64_t absent_since;
	struct stack_hole hole;
	uint32_t open_block; /* the offset of the block being extended, plus one */
	uint16_t absences_left;
	uint16_t by_page;
};

/*
 * In its slot, this follows RUNTIME_ROOM_BYTES. As a member they would put the event beyond the
 * 32 KiB that one instruction can reach, and triple the cost of each access.
 */
struct scratch {
	uint64_t index;			   /* its own number */
	uint64_t is_claimed, stack_due_ns; /* for probes only */
	struct copy_state copy;
	struct stack_event event;
	uint8_t blocks[];
};

enum {
	COPY_STEP_BYTES = 4096,
	BULK_COPY_BYTES = 64 * 1024,
	STASH_LIMIT_BYTES = 64 * 1024
};

/* The verifier adds the largest offset to the largest length, so a slot needs this much spare. */
#define SCRATCH_SLOT_BYTES(block_limit_bytes)                                \
	(RUNTIME_ROOM_BYTES + sizeof(struct scratch) + (block_limit_bytes) + \
	 sizeof(struct block) + BULK_COPY_BYTES)
