/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Building a stack event in a scratch slot: user registers, the user stack, the kernel stack. */
#pragma once

#include "core/runtime.h"
#include "core/uprobes.h"
#include "core/user_stack.h"

enum {
	X86_32_BIT_CODE_SEGMENT = 0x23,
	ARM64_32_BIT_STATE = 0x10,
	ARM64_EXCEPTION_LEVEL = 0xc,
	NEXT_CODE_BYTES = 64,
};

static __always_inline uint64_t user_stack_pointer(struct task_struct *task)
{
	return is_x86() ? ((struct pt_regs___x86 *)bpf_task_pt_regs(task))->sp
			: ((struct pt_regs___arm64 *)bpf_task_pt_regs(task))->sp;
}

static __always_inline void read_x86_registers(struct stack_event *event,
					       const struct pt_regs___x86 *from)
{
	uint64_t *value = event->registers.value;

	event->registers.pc = from->ip;
	value[X86_RAX] = from->ax;
	value[X86_RDX] = from->dx;
	value[X86_RCX] = from->cx;
	value[X86_RBX] = from->bx;
	value[X86_RSI] = from->si;
	value[X86_RDI] = from->di;
	value[X86_RBP] = from->bp;
	value[X86_RSP] = from->sp;
	value[X86_R8] = from->r8;
	value[X86_R9] = from->r9;
	value[X86_R10] = from->r10;
	value[X86_R11] = from->r11;
	value[X86_R12] = from->r12;
	value[X86_R13] = from->r13;
	value[X86_R14] = from->r14;
	value[X86_R15] = from->r15;
	if (from->cs == X86_32_BIT_CODE_SEGMENT)
		event->flags |= CAPTURE_32_BIT;
	if ((int64_t)from->orig_ax >= 0)
		event->flags |= CAPTURE_IN_SYSTEM_CALL;
}

static __always_inline void read_arm64_registers(struct stack_event *event,
						 const struct pt_regs___arm64 *from)
{
	bpf_core_read(event->registers.value, ARM64_SP * sizeof(uint64_t), &from->regs);
	event->registers.value[ARM64_SP] = from->sp;
	event->registers.pc = from->pc;
	if (from->pstate & ARM64_32_BIT_STATE)
		event->flags |= CAPTURE_32_BIT;
	if (from->syscallno >= 0)
		event->flags |= CAPTURE_IN_SYSTEM_CALL;
}

static __always_inline void capture_registers(struct scratch *slot, struct task_struct *task)
{
	if (is_x86()) {
		read_x86_registers(&slot->event, (void *)bpf_task_pt_regs(task));
	} else {
		struct task_struct___arm64 *arm64 = (void *)task;

		read_arm64_registers(&slot->event, (void *)bpf_task_pt_regs(task));
		if (bpf_core_field_exists(arm64->thread.vl))
			slot->event.flags |= BPF_CORE_READ(arm64, thread.vl[0]) / 8
					     << CAPTURE_VECTOR_SHIFT;
	}
	slot->event.registers.pc = true_pc(task, slot->event.registers.pc);
}

/* A perf event's context begins with the interrupted registers. */
static __always_inline uint64_t interrupted_pc(const void *context)
{
	if (!is_x86())
		return ((const struct pt_regs___arm64 *)context)->pc;
	uint64_t pc = ((const struct pt_regs___x86 *)context)->ip;

	PIN(pc); /* or both become one read through a moved pointer, which a context forbids */
	return pc;
}

static __always_inline bool interrupts_kernel(const void *context)
{
	if (is_x86())
		return (int64_t)interrupted_pc(context) < 0;
	return ((const struct pt_regs___arm64 *)context)->pstate & ARM64_EXCEPTION_LEVEL;
}

/* In the middle of an exec, the registers are still the old program's but the memory is not. */
static __always_inline bool has_user_stack(struct task_struct *task, const struct task_state *state)
{
	return !(task->flags & (PF_KTHREAD | PF_IO_WORKER)) && task->mm && task->mm->end_code &&
	       !state->in_exec;
}

/* A probe can be preempted, so it claims its slot, and takes another CPU's if its own is in use. */
static __always_inline struct scratch *claim_slot(void)
{
	uint32_t first = scratch_index(SCRATCH_PROBE);
	struct scratch *slot = scratch_at(first);

	if (slot && !__sync_lock_test_and_set(&slot->is_claimed, true))
		return slot;
	slot = scratch_at(first + 1);
	return slot && !__sync_lock_test_and_set(&slot->is_claimed, true) ? slot : NULL;
}

static __always_inline void release_slot(struct scratch *slot)
{
	__sync_lock_test_and_set(&slot->is_claimed, false);
}

static __always_inline void begin_capture(struct scratch *slot, enum event_kind kind,
					  const struct task_state *state, uint64_t time_ns)
{
	fill_header(&slot->event.header, kind, state, time_ns);
	slot->event.flags = 0;
	slot->event.block_bytes = 0;
}

/* Generated code is in no file, and may be gone by the time that its stack is unwound. */
static __always_inline void capture_next_code(struct scratch *slot)
{
	struct block *block = next_block(slot);
	uint64_t pc = slot->event.registers.pc;

	if (block && !(slot->event.flags & CAPTURE_IN_SYSTEM_CALL) &&
	    !read_user(NULL, block + 1, NEXT_CODE_BYTES, pc))
		close_block(slot, block, BLOCK_NEXT_CODE, pc, NEXT_CODE_BYTES);
}

/* `is_other` must be a constant: true in a sleepable program, where the task is not the current. */
static __always_inline void capture_user_of(struct scratch *slot, struct task_struct *task,
					    bool is_other)
{
	struct copier copier = { slot, is_other ? task : NULL };

	capture_registers(slot, task);
	/* The kernel's own workers inside a process have no user registers. */
	if (!slot->event.registers.pc && !slot->event.registers.value[X86_RSP])
		return;
	slot->event.flags |= CAPTURE_HAS_USER;
	capture_uprobes(&copier, is_other, task);
	copy_user_stack(&copier, is_other, task);
	if (!next_block(slot))
		slot->event.flags |= CAPTURE_CUT;
	if (!is_other)
		capture_next_code(slot);
}

/* In capture.bpf.c. */
int capture_current_user(uint32_t slot_index);

/* Of the current task. `runtimes` belongs to the calling program. */
static __always_inline void capture_user(void *context, struct runtime_table *runtimes,
					 struct scratch *slot, struct task_struct *task,
					 struct task_state *state)
{
	if (!has_user_stack(task, state))
		return;
	capture_current_runtime(context, runtimes, slot, state);
	capture_current_user(slot->index);
}

enum {
	KERNEL_STACK_BYTES = KERNEL_FRAME_LIMIT * sizeof(uint64_t)
};

static __always_inline void close_kernel_block(struct scratch *slot, struct block *block, long size)
{
	if (size > 0)
		close_block(slot, block, BLOCK_KERNEL_STACK, 0, size);
}

static __always_inline void capture_own_kernel(struct scratch *slot, void *context)
{
	struct block *block = next_block(slot);

	if (block)
		close_kernel_block(slot, block,
				   bpf_get_stack(context, block + 1, KERNEL_STACK_BYTES, 0));
}

/* For a task that is off its CPU. */
static __always_inline void capture_other_kernel(struct scratch *slot, struct task_struct *task)
{
	struct block *block = next_block(slot);

	if (block)
		close_kernel_block(slot, block,
				   bpf_get_task_stack(task, block + 1, KERNEL_STACK_BYTES, 0));
}

static __always_inline bool send_capture(struct scratch *slot, enum priority priority, bool urgent)
{
	uint64_t size = slot->event.block_bytes;

	PIN(size);
	return size <= settings.block_limit_bytes + sizeof(struct block) + BULK_COPY_BYTES &&
	       send(&slot->event, sizeof(slot->event) + size, priority, urgent);
}
