/*
 * The probes that the user names, which become markers. A probe in a file is hit by every process
 * that maps the file, and the BPF programs keep the hits of targets.
 */
#pragma once

#include "kernel/source.h"
#include "sampler/probe/meaning.h"

struct programs;

struct probes {
	struct programs *programs;
	struct probe_choice choice;
	struct probe_vec *meanings;
	VEC(struct bpf_link *) links;
};

/* Attaches the probes that the user named, and adds their meanings. `probes` starts zeroed. */
struct error *probes_attach(struct probes *probes, struct programs *programs,
			    const struct probe_choice *choice, struct probe_vec *meanings);
void probes_deinit(struct probes *probes);
