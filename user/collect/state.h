/* What the collector's parts share. Times are on the events' clock until they enter a chunk. */
#pragma once

#include <sys/param.h>

#include "collect/collector.h"
#include "collect/cpu_account.h"
#include "model/markers.h"
#include "model/stack_builder.h"
#include "process/address_space.h"
#include "runtime/python/mix.h"

/* A counter of one process in the open chunk. */
struct live_counter {
	uint32_t row; /* none until its first point */
	int64_t level;
	int64_t time_ns;
};

struct process_runtime {
	struct process_key key;
	int64_t start_unix_ns;
	uint64_t forked_from;		/* the parent's identity, or 0 */
	const struct runtime *compiler; /* may be NULL */
	struct jit_files *jit;		/* NULL until it has generated code */
	struct python_process python;
	uint64_t loop_start, loop_end; /* as in `struct python_stack` */
	bool has_unknown_python;
	uint64_t stripped_compiler; /* its file's serial, if it names its builtins; or 0 */
};

struct collector_runtimes {
	struct table verdicts; /* by object */
	struct python_functions python;
	struct mixed_frame_vec mixed; /* of the stack being added */
	int64_t clock_offset_ns;
};

/* One run of one program: an exec ends it. */
struct process {
	uint32_t pid, parent_pid;
	uint64_t identity;
	char *name, *command_line, *cgroup; /* the last two may be NULL */
	struct address_space space;
	struct process_runtime runtime;
	uint64_t initial_stack_pointer;
	int64_t start_ns, end_ns; /* NO_TIME if not seen */
	int exit_code;
	bool ended_by_exec;
	bool has_worked; /* enough that an exec must not take over its track */
	struct thread *threads;
	uint32_t running_thread_count; /* those that have not exited */

	uint32_t row, first_thread_row; /* in the open chunk, or none */
	struct live_counter memory, cpu;
};

struct thread {
	uint32_t tid;
	uint64_t kernel_start_ns; /* tells holders of one tid apart */
	struct process *process;
	struct thread *next, **link; /* among the process's threads */
	char name[TASK_NAME_BYTES];
	int64_t start_ns, end_ns; /* NO_TIME if not seen */
	int64_t seen_ns;	  /* when it became a target */
	uint64_t cpu_ns;	  /* of its CPU time so far, what the samples account for */
	uint32_t row;		  /* in the open chunk, or none */

	struct cpu_account account;
	int64_t unweighed_cpu_ns;	/* sampled time that has not yet made up an interval */
	uint32_t first_doubtful_sample; /* in its track, while the account has doubts */

	/* The spell on a CPU that it was last seen in; `running_until_ns` is 0 if there is none. */
	int64_t running_since_ns, running_until_ns;
	uint32_t cpu;
	/* The wait in progress, if `wait.begin_ns` is not 0. */
	struct wait wait;
	uint32_t wait_stack;
	uint64_t wait_cpu_ns;			 /* its CPU time when that began */
	int64_t unweighed_ns[WAIT_REASON_COUNT]; /* waiting that has not yet made up an interval */
};

/* A row of the tables of live processes and threads. */
struct live_entry {
	uint32_t id;
	void *task;
};

struct cpu_state {
	struct stack_builder builder;
	uint32_t track_row; /* in the open chunk, or none */
};

struct collector {
	struct collector_options options;
	struct unwinder *unwinder;
	struct unwind_input unwind_input; /* too large to set up for each stack */
	struct module_set modules;
	struct collector_runtimes runtimes;
	size_t modules_at_last_sweep;
	struct table processes, threads; /* of struct live_entry */
	size_t running_process_count;
	VEC(struct cpu_state) cpus;
	struct table intervals; /* of probes: begun, but not yet ended */

	struct chunk *chunk;
	struct moment begin;
	int64_t zero_ns; /* the chunk's time 0 */
	int64_t interval_ns;
	struct u32_vec chunk_modules; /* for each module, its row in the chunk plus one, or 0 */
	struct table pid_holders,
		tid_holders; /* of struct task_id: the next `reuse` for a number */
	uint32_t cpu_track_process;
	struct table cpu_balances;
	bool is_sampling; /* the first chunk has been sealed */
	struct collector_figures figures;
};

/* A time as the open chunk has it. */
static inline int64_t chunk_time(const struct collector *collector, int64_t time_ns)
{
	return MAX(time_ns, collector->begin.event_ns) - collector->zero_ns;
}

static inline int64_t whole_intervals(const struct collector *collector, int64_t time_ns)
{
	return (time_ns + collector->interval_ns / 2) / collector->interval_ns;
}

static inline void *find_live(const struct table *table, uint32_t id)
{
	const struct live_entry *entry = table_find(table, &id);

	return entry ? entry->task : NULL;
}

static inline struct thread *find_thread(const struct collector *collector, uint32_t tid)
{
	return find_live(&collector->threads, tid);
}

static inline struct process *find_process(const struct collector *collector, uint32_t pid)
{
	return find_live(&collector->processes, pid);
}

static inline struct cpu_state *cpu_state(struct collector *collector, uint32_t cpu)
{
	while (collector->cpus.count <= cpu)
		vec_push(&collector->cpus, (struct cpu_state){ .track_row = NO_INDEX });
	return &collector->cpus.items[cpu];
}
