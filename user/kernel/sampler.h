/*
 * One way of measuring, from its BPF programs to its rows in a chunk. The source calls the first
 * group of hooks and the collector the second, on one thread. Any hook may be NULL. The table is in
 * sampler/samplers.c.
 */
#pragma once

#include "abi/event.h"
#include "base/error.h"

struct chunk;
struct object;
struct process;
struct thread;

/* The first member of a sampler's own state, which is a block from malloc(). */
struct sampler {
	/* Chooses its programs, and sets their settings and the sizes of their maps. */
	void (*load)(struct sampler *sampler);
	/* Before any target is found. */
	struct error *(*attach)(struct sampler *sampler);
	/* As sampling begins, and again whenever the rate changes. */
	struct error *(*start)(struct sampler *sampler, uint32_t rate_hz);
	/* While sampling, a CPU has come or gone, and any perf event on it must be opened again. */
	struct error *(*follow_cpu)(struct sampler *sampler, int cpu);
	void (*stop)(struct sampler *sampler);
	/* Lets go of all that it holds in the kernel. It may come at any time, and twice. */
	void (*detach)(struct sampler *sampler);

	/* Hears of every event of a thread, from its fork on, but for an exec. */
	void (*handle)(struct sampler *sampler, struct thread *thread, const struct event *event);
	/* Writes out what it holds of a thread. `end_ns` is NO_TIME if the thread is done. */
	void (*flush)(struct sampler *sampler, struct thread *thread, int64_t end_ns);
	void (*close_chunk)(struct sampler *sampler);
	/* The next chunk is open; what goes on in it can still be copied from the last. */
	void (*open_chunk)(struct sampler *sampler, const struct chunk *sealed);
	/* Asked, on a worker, of each file that is read. Those that it wants are handed to it. */
	bool (*wants_file)(const struct object *object);
	void (*take_file)(struct sampler *sampler, struct object *object, int path_fd);
	/* A file that the command may run, before it starts. If this is NULL, take_file() gets it.
	 */
	void (*foresee_program)(struct sampler *sampler, struct object *object, int fd);
	/* The file has joined the process's address space. `time_ns` is NO_TIME if it was found
	 * there. */
	void (*map_file)(struct sampler *sampler, const struct process *process,
			 const struct object *object, int64_t time_ns);
	/* Turns on for one process what is too costly to leave on for all; for none with 0. */
	void (*focus)(struct sampler *sampler, uint32_t pid);
	void (*deinit)(struct sampler *sampler);

	bool wants_mappings_at_once;
	/* Of its state in each thread, which starts zeroed and outlasts an exec. */
	size_t thread_bytes;

	struct sampler *next;
	struct loader *loader; /* NULL without a kernel */
	struct collector *collector;
	size_t thread_offset;
};

/* Each of a list of samplers that has this hook. */
#define samplers_with(hook, each, first)                                       \
	for (struct sampler * (each) = (first); (each); (each) = (each)->next) \
		if ((each)->hook)

static inline void *sampler_thread_state(const struct sampler *sampler, struct thread *thread)
{
	return (char *)thread + sampler->thread_offset;
}

static inline void samplers_destroy(struct sampler *first)
{
	for (struct sampler *next; first; first = next) {
		next = first->next;
		if (first->deinit)
			first->deinit(first);
		free(first);
	}
}
DEFINE_CLEANUP(struct sampler *, samplers_destroy)
