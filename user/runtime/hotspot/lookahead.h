/*
 * Runs the next few instructions on a frame's registers, falling through branches. That
 * carries a frame that is half built or half gone to a state that can be read.
 */
#pragma once

#include "unwind/machine.h"

enum lookahead_end {
	AHEAD_UNKNOWN,
	AHEAD_RETURNS, /* the pc is where to */
	AHEAD_LEAVES,  /* the same, by a jump */
	AHEAD_JUMPS,   /* to a fixed address, or an unknown one */
	AHEAD_FRAMED,  /* it has pointed the frame pointer at the stack */
	AHEAD_ARRIVES, /* at `until` */
};

struct lookahead {
	struct machine *machine;
	struct frame_registers registers;
	struct {
		uint64_t address, value;
		bool is_known;
	} stores[32];
	size_t store_count;
};

/* Starts from the machine's registers. With `until`, it passes over jumps and calls. */
enum lookahead_end lookahead_run(struct lookahead *ahead, struct machine *machine,
				 struct bytes code, uint64_t until);
/* A word of the stack, as the instructions have left it. */
bool lookahead_read(struct lookahead *ahead, uint64_t runtime_address, uint64_t *value);
