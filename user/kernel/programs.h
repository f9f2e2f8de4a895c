/* Loading the BPF programs with a recording's settings. Private to the source. */
#pragma once

#include "kernel/source.h"

#include "programs.skel.h"

/* On failure too, `*out` is for the caller to pass to programs__destroy(). */
struct error *programs_load(const struct source_options *options, struct programs **out);
/*
 * Verifying programs is most of the cost of starting, so those that a recording may never need are
 * left out. If `*program` was, this loads a copy that shares the maps, and points `*program` at it.
 * The copy's `*owner` starts as NULL, and is for the caller to destroy.
 */
struct error *programs_need(const struct programs *programs, struct bpf_program **program,
			    struct programs **owner);
/* The same for several that were left out, in one copy. On failure, `wanted` is of no more use. */
struct error *programs_need_all(const struct programs *programs, struct bpf_program **wanted,
				size_t count, struct programs **owner);

/* Whether a target may exist already. The hooks see a command from its start. */
static inline bool has_older_targets(const struct source_options *options)
{
	const struct target_choice *included = &options->included;

	return !options->command_pid || options->starts_late || options->all ||
	       included->pids.count || included->names.count || included->cgroups.count;
}

/* Attaches a program unless it was left out of the load. */
struct error *programs_attach(struct bpf_program *program, struct bpf_link **link);
uint64_t programs_memory_bytes(const struct programs *programs);
