/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What uprobes, ours or another tool's, have done to a thread's pc and return addresses. */
#pragma once

#include "core/copy.h"

enum {
	LONGEST_INSTRUCTION_BYTES = 15,
	HIDDEN_RETURN_LIMIT = 64, /* the kernel's own */
};

/* While a probed instruction is stepped in a page of the kernel's, gives its true address. */
static __always_inline uint64_t true_pc(struct task_struct *task, uint64_t pc)
{
	if (!bpf_core_field_exists(task->utask) || !task->utask || !task->utask->xol_vaddr)
		return pc;
	uint64_t distance = pc - task->utask->xol_vaddr;

	return distance < LONGEST_INSTRUCTION_BYTES + 1 ? task->utask->vaddr + distance : pc;
}

static long add_hidden_return(uint32_t index, struct copier *copier)
{
	struct scratch *slot = copier->scratch;
	struct return_instance *instance = (void *)slot->copy.found;
	struct hidden_return *out = (struct hidden_return *)next_block(slot);

	if (!instance || !out)
		return 1;
	*out = (struct hidden_return){ BPF_CORE_READ(instance, stack),
				       BPF_CORE_READ(instance, orig_ret_vaddr) };
	slot->event.block_bytes += sizeof(*out);
	slot->copy.found = (uint64_t)BPF_CORE_READ(instance, next);
	return 0;
}

static __always_inline void capture_uprobes(struct copier *copier, bool is_other,
					    struct task_struct *task)
{
	struct scratch *slot = copier->scratch;
	struct block *block = next_block(slot);

	if (!bpf_core_field_exists(task->utask) || !task->utask || !block)
		return;
	if (is_x86() && !task->utask->xol_vaddr &&
	    (uint8_t)read_user_word(is_other ? task : NULL, slot->event.registers.pc - 1) ==
		    X86_INT3)
		slot->event.flags |= CAPTURE_AFTER_INT3;
	close_block(slot, block, BLOCK_HIDDEN_RETURNS,
		    BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr), 0);

	uint32_t start = slot->event.block_bytes;

	slot->copy.found = (uint64_t)BPF_CORE_READ(task, utask, return_instances);
	bpf_loop(HIDDEN_RETURN_LIMIT, add_hidden_return, copier, 0);
	block->size_bytes = slot->event.block_bytes - start;
}
