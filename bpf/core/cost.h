/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * What it will cost to capture a thread's stack, from what it cost before at about that depth.
 *
 * Costly stacks are thinned: one in N is taken, and counts N times. That is unbiased only if N is
 * known before the capture. Pausing after a costly one would give its time to whatever came next.
 */
#pragma once

#include "core/capture.h"

enum {
	/* The parts of a thread's time that captures may take: together, under 5%. */
	SAMPLE_COST_DIVISOR = 32,
	SWITCH_COST_DIVISOR = 64,
	/* The first class of depth. Each of the others is four times as deep and as costly. */
	SHALLOW_STACK_BYTES = 16 << 10,
	FIRST_GUESS_NS = 1000,
	/* Past this many sixteenths of the ring, each one more halves the rate. */
	CALM_RING_SIXTEENTHS = 5,
	PRESSURE_SHIFT_LIMIT = 6,
};

/* In capture.bpf.c. */
int current_depth_index(struct task_state *state);

static __always_inline struct depth_class *current_depth(struct task_state *state)
{
	return &state->depths[current_depth_index(state) & (DEPTH_CLASS_COUNT - 1)];
}

static __always_inline uint64_t pressure_shift(void)
{
	uint64_t used = bpf_ringbuf_query(own_stack_ring(), BPF_RB_AVAIL_DATA);
	uint64_t sixteenths = used * 16 / settings.stack_ring_bytes;

	return sixteenths > CALM_RING_SIXTEENTHS
		       ? at_most(sixteenths - CALM_RING_SIXTEENTHS, PRESSURE_SHIFT_LIMIT)
		       : 0;
}

/* A running mean. A hypervisor can stop the CPU in mid-capture, so one figure moves it little. */
static __always_inline void learn_cost(uint32_t *cost_ns, uint64_t measured_ns)
{
	*cost_ns = (*cost_ns * 3ULL + at_most(measured_ns, *cost_ns * 4ULL)) / 4 + 1;
}
