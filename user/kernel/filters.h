/* Checking the user's choice of targets, and turning it into the BPF programs' filter maps. */
#pragma once

#include "base/table.h"
#include "kernel/source.h"

struct pid_filter {
	uint32_t pid;
	uint8_t verdict;
};

struct filters {
	VEC(struct pid_filter) pids;
	VEC(struct cgroup_pattern) cgroups;
	VEC(struct glob) globs;
};

/* Fails for a process that does not exist. `filters` starts zeroed. */
struct error *filters_add(struct filters *filters, const struct target_choice *choice,
			  enum verdict verdict);
void filters_deinit(struct filters *filters);
