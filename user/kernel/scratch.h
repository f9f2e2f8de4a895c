/* The slots in which the BPF programs build their events; see `enum scratch_context`. */
#pragma once

#include <pthread.h>

#include "abi/control.h"
#include "base/error.h"
#include "base/vec.h"

/* It starts zeroed, but for the first two members. */
struct scratch_banks {
	uint32_t slot_bytes;
	bool is_needed[SCRATCH_CONTEXT_COUNT];
	uint32_t count;
	uint64_t size_bytes;
	int banks_fd, newest_fd;
	pthread_t installer;
	int install_errno;
};

/*
 * Adds a bank with the slots that these CPUs lack, if any. Installing it waits for an RCU grace
 * period, so that goes on beside the caller's next work, until scratch_settle().
 */
struct error *scratch_provide(struct scratch_banks *banks, struct cpu_seat *seats,
			      const struct u32_vec *cpus);
struct error *scratch_settle(struct scratch_banks *banks);
void scratch_deinit(struct scratch_banks *banks);
