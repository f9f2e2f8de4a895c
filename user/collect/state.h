/* What the collector's parts share. Times are on the events' clock until they enter a chunk. */
#pragma once

#include <sys/param.h>

#include "base/workers.h"
#include "collect/collector.h"
#include "model/markers.h"
#include "model/stack_builder.h"
#include "process/address_space.h"
#include "process/context.h"

/* A counter of one process in the open chunk. */
struct live_counter {
	uint32_t row; /* none until its first point */
	int64_t level;
	int64_t time_ns;
};

/* When a process's context is to be read; see collect/attributes.c. */
struct context_looks {
	int64_t born_ns, last_ns, hurry_gap_ns;
	bool is_hurried, is_underway;
};

/* One run of one program: an exec ends it. */
struct process {
	uint32_t pid, parent_pid;
	uint64_t identity;
	char *name, *command_line, *cgroup; /* the last two may be NULL */
	char *service;			    /* as its environment has it, or NULL */
	struct process_context context;
	struct context_looks looks;
	struct image *image;
	int64_t start_ns, end_ns; /* NO_TIME if not seen */
	int exit_code;
	bool ended_by_exec, is_oom_victim;
	bool has_worked;	/* enough that an exec must not take over its track */
	uint64_t untold_cpu_ns; /* see notices.h */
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
	uint32_t attributes;	  /* that came with its latest stack; see model/published.h */
	/* Its last sample that had to wait for a worker, which may stand for the next few. */
	uint64_t stand_in_chunk;
	uint32_t stand_in, stand_in_uses;
	/* The samplers' states follow. */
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

struct started_runtime {
	const struct runtime *runtime;
	void *state;
};

struct collector {
	struct collector_options options;
	struct workers *file_workers, *unwind_workers;
	int wake_fd;
	bool has_stopped;
	uint64_t job_count;
	uint64_t round; /* counts the batches, and the looks at the workers' results */
	struct readers *readers;
	struct walker *walker;
	VEC(struct walker *) walkers;
	size_t queue_bytes; /* of the stacks that wait */
	bool is_overrun;    /* waiting for the workers did not help in this round */

	struct module_set modules;
	struct table files;
	size_t next_sweep_count;
	bool has_warned_of_files;
	struct space *spaces;
	VEC(struct image *) waiting_images;
	int64_t mappings_lost_until_ns;
	VEC(struct started_runtime) runtimes;
	struct mixed_frame_vec mixed; /* of the stack being added */

	struct table processes, threads; /* of struct live_entry */
	struct table containers;	 /* see collect/owners.c */
	bool has_nameless_containers;
	struct table publishers; /* see collect/attributes.c */
	char *own_cgroup;	 /* NULL until a target is seen in it */
	size_t running_process_count;
	size_t thread_bytes;
	VEC(struct cpu_state) cpus;

	struct chunk *chunk;
	uint64_t chunk_serial; /* from 1; sampling begins with the second */
	struct moment begin;
	int64_t end_ns;	 /* while the chunk is being closed */
	int64_t zero_ns; /* the chunk's time 0 */
	int64_t interval_ns;
	struct u32_vec chunk_modules; /* for each module, its row in the chunk plus one, or 0 */
	struct table pid_holders,
		tid_holders; /* of struct task_id: the next `reuse` for a number */
	uint32_t cpu_track_process;
	struct collector_figures figures;
	struct process_listener listener;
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

static inline int64_t unix_time(const struct collector *collector, int64_t time_ns)
{
	return collector->begin.unix_ns + (time_ns - collector->begin.event_ns);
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

static inline void tell_samplers(const struct collector *collector, struct thread *thread,
				 const struct event *event)
{
	samplers_with(handle, sampler, collector->options.samplers)
		sampler->handle(sampler, thread, event);
}

static inline void flush_samplers(const struct collector *collector, struct thread *thread,
				  int64_t end_ns)
{
	samplers_with(flush, sampler, collector->options.samplers)
		sampler->flush(sampler, thread, end_ns);
}

static inline struct cpu_state *cpu_state(struct collector *collector, uint32_t cpu)
{
	while (collector->cpus.count <= cpu)
		vec_push(&collector->cpus, (struct cpu_state){ .track_row = NO_INDEX });
	return &collector->cpus.items[cpu];
}
