/*
 * The probes that become markers. A probe in a file is hit by every process that maps the file, and
 * the BPF programs keep the hits of targets.
 */
#pragma once

#include "base/table.h"
#include "process/probe.h"
#include "source/source.h"

struct programs;

struct probes {
	struct programs *programs;
	struct bpf_program *uprobe;
	struct programs *late_uprobe; /* see programs_need() */
	struct probe_choice choice;
	struct probe_vec *meanings;
	VEC(struct bpf_link *) links;
	struct table marked_files; /* those with the marker header's probe, by inode */
	bool has_warned;
};

/* Attaches the probes that the user named, and adds their meanings. `probes` starts zeroed. */
struct error *probes_attach(struct probes *probes, struct programs *programs,
			    const struct probe_choice *choice, struct probe_vec *meanings);
void probes_deinit(struct probes *probes);

/* Attaches to the marker header's probe, if the mapped object has it. */
void probes_offer_mapping(struct probes *probes, struct object *object,
			  const struct mapping *mapping, const struct mapper *mapper);
/* The same for a program that is about to run, so that its first markers count. */
void probes_offer_program(struct probes *probes, const char *name);
/* Detaches from the files that nothing else holds any more. */
void probes_release_files(struct probes *probes);
