/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Finding out whether a thread is a Go program's, and where its runtime has put its stacks. */
#pragma once

#include "abi/goroutine.h"
#include "core/copy.h"

enum {
	GO_SIGNAL_STACK_BYTES = 32 << 10, /* the runtime gives each of its threads one */
	GO_THREAD_LOCAL_REACH_WORDS = 32,
	ARM64_GO_REGISTER = 28,
	/* `m.curg`, in Go 1.25, which dropped a word from `gobuf`, and before it. */
	GO_CURRENT_OFFSET = 184,
	GO_OLD_CURRENT_OFFSET = 192,
};

/* The head of the runtime's `g`, which has been the same since before Go 1.16. */
struct go_g {
	uint64_t stack_low, stack_high;
	uint64_t unused[4];
	uint64_t m;
	uint64_t saved_sp, saved_pc;
	uint64_t unused_too[2];
	uint64_t saved_link, old_saved_link;
};

struct go_thread {
	uint64_t m;
	uint64_t system_stack_high;
	struct goroutine goroutine;
};

/*
 * Where the running `g` may be. Go code keeps it in a register, which C code is free to reuse. It
 * is also a thread-local variable, whose place depends on what other ones the program has.
 */
static __always_inline uint64_t go_candidate(struct copier *copier, struct task_struct *other_task,
					     uint64_t thread_pointer, uint64_t index)
{
	const uint64_t *registers = copier->scratch->event.registers.value;

	if (is_x86())
		return index == 1 ? registers[X86_R14]
				  : read_user_word(other_task, thread_pointer - 8 * (index ?: 1));
	return index ? read_user_word(other_task, thread_pointer + 8 * (index + 1))
		     : registers[ARM64_GO_REGISTER];
}

/* A `g` points to its thread's `m`, whose first word points to a `g` that points back. */
static __always_inline uint64_t go_m_of(struct task_struct *other_task, uint64_t candidate,
					struct go_g *system)
{
	uint64_t m =
		candidate ? read_user_word(other_task, candidate + offsetof(struct go_g, m)) : 0;
	uint64_t g0 = m ? read_user_word(other_task, m) : 0;

	return g0 && !read_user(other_task, system, sizeof(*system), g0) && system->m == m ? m : 0;
}

static __always_inline bool read_goroutine(struct scratch *slot, struct task_struct *other_task,
					   uint64_t m, uint64_t offset, struct go_g *g)
{
	uint64_t address = read_user_word(other_task, m + offset);

	if (!address || read_user(other_task, g, sizeof(*g), address) || g->m != m)
		return false;
	slot->copy.goroutine = address;
	return true;
}

/* Leaves the `m` that a candidate leads to, or 0, in the copy's state. */
static __always_inline long try_go_candidate(struct copier *copier, struct task_struct *other_task,
					     uint32_t index)
{
	struct copy_state *copy = &copier->scratch->copy;
	struct go_g *system = spare_room(copier->scratch);

	copy->found = system ? go_m_of(other_task,
				       go_candidate(copier, other_task, copy->from, index), system)
			     : 0;
	return copy->found != 0;
}

static long try_own_go_candidate(uint32_t index, struct copier *copier)
{
	return try_go_candidate(copier, NULL, index);
}

static long try_other_go_candidate(uint32_t index, struct copier *copier)
{
	return copier->other_task ? try_go_candidate(copier, copier->other_task, index) : 1;
}

static __always_inline bool find_go_thread(struct copier *copier, bool is_other,
					   uint64_t thread_pointer, struct go_thread *thread)
{
	struct task_struct *other_task = is_other ? copier->other_task : NULL;
	struct go_g *g = spare_room(copier->scratch);

	copier->scratch->copy.from = thread_pointer;
	bpf_loop(GO_THREAD_LOCAL_REACH_WORDS,
		 is_other ? try_other_go_candidate : try_own_go_candidate, copier, 0);
	uint64_t m = copier->scratch->copy.found;

	if (!m || !g || read_user(other_task, g, sizeof(*g), read_user_word(other_task, m)))
		return false;
	*thread = (struct go_thread){ m, g->stack_high, { .system_sp = g->saved_sp } };
	if (read_goroutine(copier->scratch, other_task, m, GO_CURRENT_OFFSET, g))
		thread->goroutine.saved_link = g->saved_link;
	else if (read_goroutine(copier->scratch, other_task, m, GO_OLD_CURRENT_OFFSET, g))
		thread->goroutine.saved_link = g->old_saved_link;
	else
		return true;
	thread->goroutine.stack_low = g->stack_low;
	thread->goroutine.stack_high = g->stack_high;
	thread->goroutine.saved_sp = g->saved_sp;
	thread->goroutine.saved_pc = g->saved_pc;
	return true;
}
