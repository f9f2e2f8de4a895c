/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Which bytes of a user stack are in use, and so are copied. */
#pragma once

#include "core/attributes.h"
#include "core/copy.h"
#include "core/goroutine.h"
#include "core/ocaml.h"

enum {
	RED_ZONE_BYTES = 128, /* an epilogue's rules still point below the stack pointer */
	THREAD_STACK_REACH_BYTES = 8 << 20,
	UNKNOWN_STACK_BYTES = 64 << 10,
	LEFT_STACK_BYTES = 8 << 10,
	ABSENT_PAGE_LIMIT = 128,
	OWN_STACK_ABSENT_PAGE_LIMIT = 1024,
	HOLE_MEMORY = 64, /* copies, after which a hole is looked into again */
	GO_BLIND_COPY_BYTES = 256 << 10,
	VDSO_STACK_BYTES = 512,
	SIGNAL_FRAME_REACH_BYTES = 16 << 10, /* the largest register state, with room to spare */
	/* From ucontext's uc_stack to the interrupted stack pointer. */
	X86_SAVED_SP_OFFSET = 144,
	ARM64_SAVED_SP_OFFSET = 416,
};

static __always_inline uint64_t thread_pointer(struct task_struct *task)
{
	uint64_t segment = 0;

	if (!is_x86())
		return ((struct task_struct___arm64 *)task)->thread.uw.tp_value;
	if (((struct task_struct___x86 *)task)->thread.fsbase)
		return ((struct task_struct___x86 *)task)->thread.fsbase;
	/* A 32-bit thread's is the base of a segment. */
	bpf_core_read(&segment, sizeof(segment),
		      &((struct task_struct___x86 *)task)->thread.tls_array);
	return (segment >> 16 & 0xffffff) | segment >> 56 << 24;
}

/* Where the stack that holds `sp` ends, or 0 if the kernel has no way to know. */
static __always_inline uint64_t stack_top(struct task_struct *task, uint64_t sp)
{
	uint64_t main_top = task->mm->start_stack + sizeof(uint64_t);
	uint64_t thread_top = thread_pointer(task);

	if (main_top - sp <= (task->mm->stack_vm << settings.page_shift))
		return main_top;
	/* C libraries put a new thread's own data just above its stack. */
	if ((task->flags & PF_FORKNOEXEC) && thread_top - sp <= THREAD_STACK_REACH_BYTES)
		return thread_top;
	return 0;
}

/* Ruby's threads, for one, keep a mebibyte that they hardly touch in the middle of their stacks. */
static __always_inline void copy_stack_at(struct copier *copier, bool is_other,
					  struct stack_notes *notes, uint64_t sp, uint64_t top)
{
	struct copy_state *copy = &copier->scratch->copy;
	uint64_t from = is_x86() ? sp - RED_ZONE_BYTES : sp;

	if (!is_other && top && copy_at_once(copier->scratch, from, top))
		return;
	if (notes->copy_count % HOLE_MEMORY)
		copy->hole = notes->hole;
	copy_range(copier, is_other, from, top ?: sp + UNKNOWN_STACK_BYTES,
		   top ? OWN_STACK_ABSENT_PAGE_LIMIT : UNKNOWN_STACK_BYTES / COPY_STEP_BYTES / 2);
	notes->hole = copy->hole;
}

struct signal_search {
	struct scratch *scratch;
	uint64_t base, size; /* of the alternate stack */
};

/* Searches down from the end of the copy for the kernel's note of this stack in a ucontext. */
static long find_signal_frame(uint32_t index, struct signal_search *search)
{
	uint64_t reach = is_x86() ? X86_SAVED_SP_OFFSET : ARM64_SAVED_SP_OFFSET;
	uint64_t at = search->scratch->event.block_bytes - reach - (index + 1) * 8ULL;

	PIN(at);
	if (at >= settings.block_limit_bytes)
		return 1;
	const uint64_t *words = (const uint64_t *)(search->scratch->blocks + at);

	if (words[0] != search->base || words[2] != search->size)
		return 0;
	search->scratch->copy.found = words[reach / 8];
	return 1;
}

/* Copies the used part of an alternate stack, and returns the stack pointer that it interrupted. */
static __always_inline uint64_t copy_alternate_stack(struct copier *copier, bool is_other,
						     struct task_struct *task, uint64_t sp)
{
	struct signal_search search = { copier->scratch, task->sas_ss_sp, task->sas_ss_size };

	copy_range(copier, is_other, sp - RED_ZONE_BYTES, search.base + search.size,
		   ABSENT_PAGE_LIMIT);
	copier->scratch->copy.found = 0;
	bpf_loop(SIGNAL_FRAME_REACH_BYTES / 8, find_signal_frame, &search, 0);
	return copier->scratch->copy.found;
}

/* Without a C library, the thread pointer leads into the runtime's `m`, and not above a stack. */
static __always_inline uint64_t go_system_stack_top(struct task_struct *task,
						    const struct go_thread *thread, uint64_t sp)
{
	uint64_t top = stack_top(task, sp);

	if (top && top - thread->m > GO_OLD_CURRENT_OFFSET)
		return top;
	return thread->system_stack_high - sp <= THREAD_STACK_REACH_BYTES
		       ? thread->system_stack_high
		       : sp + UNKNOWN_STACK_BYTES;
}

/* Where the goroutine's frames begin, for a thread that is on its system stack. */
static __always_inline uint64_t goroutine_bottom(const struct goroutine *goroutine, uint64_t sp)
{
	uint64_t size = goroutine->stack_high - goroutine->stack_low;
	uint64_t blind = goroutine->stack_high - at_most(size, GO_BLIND_COPY_BYTES);
	/* A call into the vDSO, which needs little stack, saves no stack pointer in the goroutine.
	 */
	bool may_be_stale = goroutine->system_sp - sp < VDSO_STACK_BYTES;

	if (goroutine->saved_sp - goroutine->stack_low >= size)
		return blind;
	return may_be_stale ? at_most(blind, goroutine->saved_sp) : goroutine->saved_sp;
}

/* Each of the two stacks may lead to the other, and the one in use is copied first. */
static __always_inline void copy_go_stacks(struct copier *copier, bool is_other,
					   struct task_struct *task, const struct go_thread *thread,
					   uint64_t sp)
{
	const struct goroutine *goroutine = &thread->goroutine;
	bool on_goroutine = goroutine->stack_low <= sp && sp < goroutine->stack_high;
	uint64_t system_sp = on_goroutine ? goroutine->system_sp : sp;
	uint64_t system_top = go_system_stack_top(task, thread, system_sp);
	struct block *block = next_block(copier->scratch);

	if (!block)
		return;
	*(struct goroutine *)(block + 1) = *goroutine;
	close_block(copier->scratch, block, BLOCK_GOROUTINE, 0, sizeof(*goroutine));
	copy_range(copier, is_other, sp - RED_ZONE_BYTES,
		   on_goroutine ? goroutine->stack_high : system_top, ABSENT_PAGE_LIMIT);
	copy_range(copier, is_other, on_goroutine ? system_sp : goroutine_bottom(goroutine, sp),
		   on_goroutine ? system_top : goroutine->stack_high, ABSENT_PAGE_LIMIT);
}

static __always_inline void copy_user_stack(struct copier *copier, bool is_other,
					    struct task_struct *task)
{
	uint64_t sp = copier->scratch->event.registers.value[is_x86() ? X86_RSP : ARM64_SP];
	uint64_t thread_top = thread_pointer(task);
	struct task_state *state = state_of(task);
	struct go_thread go_thread;

	copier->scratch->copy.hole = (struct stack_hole){ 0 };
	if (sp - task->sas_ss_sp < task->sas_ss_size)
		sp = copy_alternate_stack(copier, is_other, task, sp);
	if (!sp || !state)
		return;
	copier->scratch->copy.goroutine = 0;
	bool is_go = task->sas_ss_size == GO_SIGNAL_STACK_BYTES &&
		     find_go_thread(copier, is_other, thread_top, &go_thread);

	/* Before the stack, which may take all the room. */
	capture_attributes(copier, is_other, state, thread_top);
	if (is_go) {
		copy_go_stacks(copier, is_other, task, &go_thread, sp);
		return;
	}
	sp = copy_ocaml_stacks(copier, is_other,
			       find_ocaml_domain(copier, is_other, &state->stack_notes, thread_top),
			       sp);
	uint64_t top = stack_top(task, sp), first_sp = task->mm->start_stack;

	copy_stack_at(copier, is_other, &state->stack_notes, sp, top);
	/* A runtime that has left the first stack, as SBCL does, may still lead back to it. */
	if (!top && task->pid == task->tgid)
		copy_range(copier, is_other, first_sp - LEFT_STACK_BYTES,
			   first_sp + sizeof(uint64_t), ABSENT_PAGE_LIMIT);
}
