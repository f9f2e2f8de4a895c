/*
 * Generated code keeps a frame pointer, but not in its first and last instructions. There the
 * register is the caller's, and following it would skip that caller. The few instructions ahead
 * tell: they set up a frame, or they return, and in neither case use the register before.
 */
#pragma once

#include "analysis/instruction.h"

/*
 * Whether `code`, from an interrupted pc on, runs without a frame. If so, the return address is in
 * the link register or, without one, `*return_offset` bytes above the stack pointer.
 */
bool analysis_is_frameless(const struct instruction_set *set, const uint8_t *code, size_t size,
			   int64_t *return_offset);
