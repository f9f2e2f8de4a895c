/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * The walk along a chain of interpreted frames, as steps. Each takes in one of the interpreter's
 * objects and says which it wants next. Its caller does the reading, so the walk is the same for
 * the current task and for a sleeping one, and is a global function, which the verifier checks
 * once.
 */
#pragma once

#include "runtimes/interpreter/function.h"

enum {
	WALK_STEP_LIMIT = 32 * INTERPRETED_FRAME_LIMIT
};

/*
 * The includer defines this. It takes in the fetched object of `walk->stage`, and returns what
 * want(), go_on() or read_part() does, or WALK_STOP.
 */
static __always_inline enum walk_task take_step(struct walk *walk);

/* Adds the next frame outwards. Returns false if the walk must stop. */
static __always_inline bool append_frame(struct walk *walk, struct interpreted_frame frame,
					 uint64_t mark)
{
	struct block *block = next_block(slot_of(walk));

	if (!block)
		return false;
	if (walk->frame_count++ == INTERPRETED_FRAME_LIMIT) {
		frame = (struct interpreted_frame){ .flags = INTERPRETED_TOO_DEEP };
		mark = 0;
	}
	*(struct interpreted_frame *)(block + 1) = frame;
	close_block(slot_of(walk), block, BLOCK_RUNTIME, mark, sizeof(frame));
	return frame.flags < INTERPRETED_TORN;
}

/* Returns 1 at the end of the walk. */
__noinline int walk_step(uint32_t slot_index)
{
	struct scratch *slot = scratch_at(slot_index);

	if (!slot)
		return 1;
	struct walk *walk = walk_of(slot);
	enum walk_task task = take_step(walk);

	if (go_on(walk, task) == WALK_COPY)
		plan_read(&walk->memory);
	return task == WALK_STOP;
}

static __always_inline long read_and_step(struct scratch *slot, struct task_struct *other)
{
	do_read(slot, other);
	return walk_step(slot->index) != 0;
}

static long own_step(uint32_t index, struct copier *copier)
{
	return read_and_step(copier->scratch, NULL);
}

static long other_step(uint32_t index, struct copier *copier)
{
	return copier->other_task ? read_and_step(copier->scratch, copier->other_task) : 1;
}

/* The stack event does not have the task's registers yet. */
#define USER_REGISTER(task, on_x86, on_arm64)                                \
	(is_x86() ? ((struct pt_regs___x86 *)bpf_task_pt_regs(task))->on_x86 \
		  : ((struct pt_regs___arm64 *)bpf_task_pt_regs(task))->on_arm64)

/* Takes capture_frames()'s arguments. `walk->own` may be filled before, and read after. */
static __always_inline void run_walk(struct scratch *slot, struct task_struct *task,
				     struct task_state *state, bool is_other)
{
	struct copier copier = { slot, is_other ? task : NULL };
	struct walk *walk = walk_of(slot);

	walk->process = *(const struct interpreter_process *)state->runtime.process.facts;
	walk->pid = state->pid;
	walk->salt = mix(mix(task->group_leader->start_time, state->pid), task->self_exec_id);
	walk->thread_pointer = thread_pointer(task);
	walk->stage = WALK_BEGIN;
	walk->frame_count = walk->memory.read_bytes = 0;
	forget_copies(&walk->memory);
	bpf_loop(WALK_STEP_LIMIT, is_other ? other_step : own_step, &copier, 0);
}
