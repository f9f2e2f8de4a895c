/*
 * The kernel's side of a recording: BPF programs and perf events, whose records it hands on in
 * order of cause and effect. Everything in the kernel hangs on descriptors, so nothing outlives the
 * process.
 */
#pragma once

#include "abi/control.h"
#include "base/error.h"
#include "base/vec.h"
#include "kernel/sampler.h"
#include "process/records.h"

/* Borrowed lists. */
struct target_choice {
	struct u32_vec pids; /* with their descendants */
	struct string_vec names;
	struct string_vec cgroups;
};

struct source_options {
	struct sampler *samplers; /* they must outlive the source */
	bool all;
	struct target_choice included, excluded;
	uint32_t command_pid; /* a child of ours that becomes a target when it execs; or 0 */
	bool starts_late;     /* the command will have run for a while when sampling begins */
	uint32_t rate_hz;
	bool kernel_stacks, reads_attributes;
	uint64_t stack_limit_bytes;
	uint32_t ring_count; /* of stack rings */
	uint64_t ring_bytes; /* of them all; 0 to suit the rate and the machine */
	batch_handler *handle;
	void *context;
};

struct source;

/* By the number of CPUs that are online. */
uint32_t source_default_ring_count(void);

/*
 * Loads the programs, and hands on the targets that already exist. Sampling has not begun. `*out`
 * is set before the first event, and is for the caller to destroy even after an error.
 */
struct error *source_create(const struct source_options *options, struct source **out);
void source_destroy(struct source *source);
DEFINE_CLEANUP(struct source *, source_destroy)

struct runtime_programs *source_runtime_programs(struct source *source);

/* Begins sampling, and hands on the stacks of the targets that are waiting. */
struct error *source_start(struct source *source);
struct error *source_set_rate(struct source *source, uint32_t rate_hz);
void source_stop_sampling(struct source *source);
/* Ends all events. The programs stay loaded, so that their frames in kernel stacks can be named. */
void source_detach(struct source *source);

/* Readable when events should be fetched soon. Even if not, fetch a few times a second. */
int source_fd(const struct source *source);
/* Hands on the events so far. */
struct error *source_fetch(struct source *source);
/* The same, and also the stacks of the waits in progress that have not been sent. */
struct error *source_fetch_all(struct source *source);

/* The size of the BPF maps and the perf rings. */
uint64_t source_kernel_memory_bytes(const struct source *source);
