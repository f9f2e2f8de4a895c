/* The table of samplers, and what they are told of a recording. */
#pragma once

#include "base/vec.h"
#include "kernel/sampler.h"

/* Borrowed lists, as in the settings. */
struct probe_choice {
	bool markers;
	struct string_vec usdt, functions, tracepoints;
	const struct string_vec *symbol_directories;
};

struct heap_choice {
	bool is_on;	/* for every target */
	bool stands_by; /* for the one that is put in focus */
	uint64_t interval_bytes;
	const struct string_vec *environment; /* what is added to the command's */
};

struct sampler_options {
	uint32_t rate_hz;
	bool off_cpu;
	bool spares_waits; /* see bpf/samplers/sparing.h */
	bool cpu_tracks;
	bool power;
	int64_t shortest_stall_ns; /* 0 if stalls are not watched for */
	struct string_vec events;  /* borrowed */
	struct probe_choice probes;
	struct heap_choice heap;
};

/* The list of those that the options ask for. */
struct sampler *samplers_create(const struct sampler_options *options);
