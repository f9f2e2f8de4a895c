/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * The walk over Python frames would add a third to the verifier's work at every start, even as dead
 * code. So the programs that every recording loads reach it by a tail call, which does nothing
 * until user space has seen an interpreter and loaded the target.
 */
#pragma once

#include "core/shared.h"

/* A tail call's target must be made for the caller's hook, so each hook has its own. */
struct python_program {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, uint32_t);
};

struct python_program sample_python SEC(".maps") __weak;
struct python_program switch_python SEC(".maps") __weak;
struct python_program waking_python SEC(".maps") __weak;

/*
 * A tail call replaces only the function that makes it, so the target returns to our caller. The
 * kernel allows this only while the callers use less than 256 bytes of stack.
 */
static __noinline int call_python_program(void *context, void *program)
{
	bpf_tail_call(context, program, 0);
	return 0;
}
