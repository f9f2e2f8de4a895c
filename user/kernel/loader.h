/* Loading the BPF programs with a recording's settings, and the maps that they share. */
#pragma once

#include "base/reader.h"
#include "kernel/scratch.h"
#include "kernel/source.h"

#include "programs.skel.h"

/* It starts zeroed. */
struct loader {
	struct programs *programs;
	VEC(struct programs *) late_copies;
	FILE *types;		    /* see kernel_types.h */
	const struct u32_vec *cpus; /* borrowed: all that have been online, in order of arrival */
	uint32_t cpus_per_ring;
	struct scratch_banks scratch;
	uint64_t map_bytes; /* of all but the scratch banks */
};

struct error *loader_init(struct loader *loader, const struct source_options *options,
			  const struct u32_vec *cpus);
void loader_deinit(struct loader *loader);
/* Before the load: includes a program that builds stack events. */
void loader_choose(struct loader *loader, struct bpf_program *program,
		   enum scratch_context context);
/*
 * Verifying programs is most of the cost of starting, so those that a recording may never need are
 * left out. If `*program` was, this loads a copy that shares the maps, and points `*program` at it.
 */
struct error *loader_need(struct loader *loader, struct bpf_program **program,
			  enum scratch_context context);
/* The program of this name, or NULL if it is not loaded. */
const struct bpf_program *loader_find_loaded(const struct loader *loader, const char *name);
/*
 * For another object that is linked with bpf/core/globals.bpf.c. It shares the maps that it has in
 * common with the core or, unless that is NULL, with an earlier `sibling`.
 */
struct error *loader_open_other(const struct loader *loader, struct bytes elf,
				struct bpf_object **out);
struct error *loader_load_other(struct loader *loader, struct bpf_object *object,
				const struct bpf_object *sibling);
/* Gives a ring and scratch slots to the CPUs that have been added to the list. */
struct error *loader_seat_cpus(struct loader *loader);
struct bpf_map *loader_stack_ring(const struct programs *programs, uint32_t number);

static inline uint64_t power_of_two_from(uint64_t value)
{
	return 1ULL << (64 - __builtin_clzll(value - 1));
}

/* Whether a target may exist already. The hooks see a command from its start. */
static inline bool has_older_targets(const struct source_options *options)
{
	const struct target_choice *included = &options->included;

	return !options->command_pid || options->starts_late || options->all ||
	       included->pids.count || included->names.count || included->cgroups.count;
}

/* Attaches a program unless it is attached already, or was left out of the load. */
struct error *loader_attach(struct bpf_program *program, struct bpf_link **link);
#define ATTACH(programs, name) loader_attach((programs)->progs.name, &(programs)->links.name)
