/*
 * Generated code keeps a frame pointer, but not in its first and last instructions. There the
 * register is the caller's, and following it would skip that caller. The few instructions ahead
 * tell: they set up a frame, or they return, and in neither case use the register before.
 */
#pragma once

#include "analysis/instruction.h"

struct frameless {
	int64_t return_offset; /* from the stack pointer, unless there is a link register */
	/* The frame pointer is half set, and its old value is just below the return address. */
	bool has_saved_frame_pointer;
};

/*
 * Whether `code`, from an interrupted pc on, runs without a frame. `pointers_are_equal` says that
 * the frame pointer has the stack pointer's value.
 */
bool analysis_is_frameless(const struct instruction_set *set, const uint8_t *code, size_t size,
			   bool pointers_are_equal, struct frameless *found);
