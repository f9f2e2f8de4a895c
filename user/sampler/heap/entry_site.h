/*
 * Choosing the instruction at which a function's calls are seen. The kernel emulates a few kinds
 * under a probe, and has to step through any other, which costs about ten times as much.
 */
#pragma once

#include "abi/heap.h"
#include "sampler/function_exits.h"

/*
 * The first emulated instruction that each call passes exactly once, with its arguments still in
 * hand and, if it allocates, its return address untouched; else the entry. Renumbers `arguments`
 * to the registers that hold them there.
 */
uint64_t entry_site_choose(struct exit_finder *finder, struct code_range function,
			   struct heap_arguments *arguments);
