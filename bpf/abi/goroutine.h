/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * A thread of a Go program moves between two stacks: its current goroutine's, and a *system stack*
 * of its own, on which the scheduler and C code run. The links between them are in the runtime's
 * memory and not on either stack, so the BPF programs send them along.
 */
#pragma once

#include <stdint.h>

struct goroutine {
	uint64_t stack_low, stack_high; /* both 0 if the thread has no goroutine */
	/* The goroutine's registers when the thread last left its stack. */
	uint64_t saved_sp, saved_pc, saved_link;
	uint64_t system_sp; /* where the thread last left the system stack, and will return to it */
};
