/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * OCaml 5 runs on stacks of its own, one for each effect handler, and calls C on the thread's. Its
 * unwind tables lead from one to the next, so all that is needed is to find and copy them.
 */
#pragma once

#include "core/copy.h"

enum {
	OCAML_THREAD_LOCAL_REACH_WORDS = 32,
	OCAML_STACK_LIMIT_BYTES = 1 << 30,
	OCAML_BLIND_COPY_BYTES = 64 << 10,
	OCAML_PARENT_LIMIT = 8,
	OCAML_ABSENT_PAGE_LIMIT = 16,
	OCAML_HANDLER_BYTES = 32, /* its last word points to the parent stack */
};

/* The head of `caml_domain_state`, to which a thread-local variable points. */
struct ocaml_domain {
	uint64_t young_limit, young_ptr, young_start, young_end, young_trigger;
	uint64_t current_stack;
	uint64_t unused[2];
	uint64_t c_stack; /* where the thread's own stack was left */
};

/* The head of `stack_info`, which lies below its stack as the handler lies above it. */
struct ocaml_stack {
	uint64_t saved_sp, unused, handler;
};

static __always_inline bool read_ocaml_stack(struct task_struct *other_task, uint64_t address,
					     struct ocaml_stack *stack)
{
	return address && !read_user(other_task, stack, sizeof(*stack), address) &&
	       stack->handler - address - 1 < OCAML_STACK_LIMIT_BYTES;
}

static __always_inline bool read_ocaml_domain(struct task_struct *other_task, uint64_t address,
					      struct ocaml_domain *domain,
					      struct ocaml_stack *stack)
{
	return address >= OCAML_BLIND_COPY_BYTES &&
	       !read_user(other_task, domain, sizeof(*domain), address) &&
	       domain->young_start < domain->young_end &&
	       domain->young_ptr - domain->young_start <= domain->young_end - domain->young_start &&
	       domain->c_stack && read_ocaml_stack(other_task, domain->current_stack, stack);
}

struct ocaml_search {
	struct copier *copier;
	uint64_t thread_pointer;
};

static __always_inline long try_ocaml_word(uint32_t index, struct ocaml_search *search,
					   struct task_struct *other_task)
{
	uint64_t word = read_user_word(other_task, search->thread_pointer +
							   (is_x86() ? -8LL : 8LL) * (index + 1));
	struct ocaml_domain *domain = spare_room(search->copier->scratch);
	struct ocaml_stack stack;

	if (!domain || !read_ocaml_domain(other_task, word, domain, &stack))
		return 0;
	search->copier->scratch->copy.found = word;
	return 1;
}

static long try_own_ocaml_word(uint32_t index, struct ocaml_search *search)
{
	return try_ocaml_word(index, search, NULL);
}

static long try_other_ocaml_word(uint32_t index, struct ocaml_search *search)
{
	return search->copier->other_task
		       ? try_ocaml_word(index, search, search->copier->other_task)
		       : 1;
}

/* The thread's domain, or 0. A runtime starts early, so it is sought ever less often. */
static __always_inline uint64_t find_ocaml_domain(struct copier *copier, bool is_other,
						  struct stack_notes *notes,
						  uint64_t thread_pointer)
{
	struct ocaml_search search = { copier, thread_pointer };

	if (notes->thread_pointer != thread_pointer)
		*notes = (struct stack_notes){ .thread_pointer = thread_pointer };
	notes->copy_count++;
	if (notes->ocaml_domain || !thread_pointer || (notes->copy_count & (notes->copy_count - 1)))
		return notes->ocaml_domain;
	copier->scratch->copy.found = 0;
	bpf_loop(OCAML_THREAD_LOCAL_REACH_WORDS,
		 is_other ? try_other_ocaml_word : try_own_ocaml_word, &search, 0);
	return notes->ocaml_domain = copier->scratch->copy.found;
}

static __always_inline long copy_ocaml_parent(struct ocaml_search *search, bool is_other)
{
	struct task_struct *other_task = is_other ? search->copier->other_task : NULL;
	uint64_t address = search->copier->scratch->copy.found;
	struct ocaml_stack stack;

	if ((is_other && !other_task) || !read_ocaml_stack(other_task, address, &stack))
		return 1;
	copy_range(search->copier, is_other, address, address + sizeof(stack), 0);
	copy_range(search->copier, is_other, stack.saved_sp, stack.handler + OCAML_HANDLER_BYTES,
		   0);
	search->copier->scratch->copy.found =
		read_user_word(other_task, stack.handler + OCAML_HANDLER_BYTES - 8);
	return 0;
}

static long copy_own_ocaml_parent(uint32_t index, struct ocaml_search *search)
{
	return copy_ocaml_parent(search, false);
}

static long copy_other_ocaml_parent(uint32_t index, struct ocaml_search *search)
{
	return copy_ocaml_parent(search, true);
}

/* Copies OCaml's stacks, if the thread has any. Returns the stack pointer on its own stack. */
static __always_inline uint64_t copy_ocaml_stacks(struct copier *copier, bool is_other,
						  uint64_t domain_address, uint64_t sp)
{
	struct task_struct *other_task = is_other ? copier->other_task : NULL;
	struct ocaml_search search = { copier };
	struct ocaml_domain domain;
	struct ocaml_stack stack;

	if (!read_ocaml_domain(other_task, domain_address, &domain, &stack))
		return sp;
	uint64_t size = stack.handler - domain.current_stack;
	bool is_on_it = sp - domain.current_stack <= size;
	/* A call of C code that allocates nothing saves no stack pointer. */
	uint64_t from = stack.handler - at_most(size, OCAML_BLIND_COPY_BYTES);

	if (is_on_it)
		from = sp;
	else if (stack.saved_sp - domain.current_stack - OCAML_BLIND_COPY_BYTES / 16 < size)
		from = at_most(from, stack.saved_sp - OCAML_BLIND_COPY_BYTES / 16);
	copy_range(copier, is_other, from, stack.handler + OCAML_HANDLER_BYTES,
		   OCAML_ABSENT_PAGE_LIMIT);
	copier->scratch->copy.found =
		read_user_word(other_task, stack.handler + OCAML_HANDLER_BYTES - 8);
	bpf_loop(OCAML_PARENT_LIMIT, is_other ? copy_other_ocaml_parent : copy_own_ocaml_parent,
		 &search, 0);
	return is_on_it ? domain.c_stack : sp;
}
