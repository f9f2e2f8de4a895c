/* Loading the BPF programs with a recording's settings. Private to the source. */
#pragma once

#include "source/source.h"

#include "programs.skel.h"

/* On failure too, `*out` is for the caller to pass to programs__destroy(). */
struct error *programs_load(const struct source_options *options, struct programs **out);
/* Attaches a program unless it was left out of the load. */
struct error *programs_attach(struct bpf_program *program, struct bpf_link **link);
uint64_t programs_memory_bytes(const struct programs *programs);
