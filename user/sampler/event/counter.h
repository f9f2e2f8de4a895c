/* One perf event, opened on every CPU with a program attached. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/vec.h"

struct bpf_program;

/* As the kernel gives it. Of the time that it was enabled, it had a counter while running. */
struct counter_totals {
	uint64_t count, enabled_ns, running_ns;
};

struct counter_on_cpu {
	struct bpf_link *link; /* owns the descriptor */
	int fd;		       /* or -1 */
	void *ring;	       /* may be NULL */
	bool lacks_event;
};

struct counter {
	const char *name; /* borrowed */
	uint32_t number;
	struct perf_event_attr attributes;
	const struct bpf_program *program;
	uint32_t rate_hz;
	VEC(struct counter_on_cpu) cpus; /* each possible one, while it is open */
	uint32_t lacking_cpu_count;	 /* online, but of a kind that does not have the event */
	struct counter_totals closed;	 /* the sum of those that have been closed */
};

/* Whether its samples come from an interrupt at the sampling rate, and not at each hit. */
bool counter_interrupts(const struct counter *counter);
/* Fails if no CPU can sample it, and says what they can. */
struct error *counter_check(const struct counter *counter);
/* Closes it first, if it is open. */
struct error *counter_open(struct counter *counter, const struct bpf_program *program,
			   uint32_t rate_hz);
/* Replaces the event of one CPU that has come or gone. */
struct error *counter_follow_cpu(struct counter *counter, int cpu);
void counter_close(struct counter *counter);
/* Since it was first opened, over all CPUs. */
struct counter_totals counter_total(const struct counter *counter);
/* Adds to an error about an event those that the machine has. */
struct error *counter_refusal(struct error *error, const char *name);
