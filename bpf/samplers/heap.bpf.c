/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Sampling the blocks that an allocator hands out, and following them until they are freed.
 *
 * A block of S bytes is taken with a chance of S / interval, and then stands for a whole interval;
 * a larger one is always taken, and stands for itself. So the expected weight of any block is its
 * size, whatever came before it.
 *
 * An allocator's functions call each other. Each entry replaces what the thread's last one noted,
 * and the first return ends it, so only the innermost call counts, and a missed return harms no
 * later call.
 */
#include "abi/heap.h"
#include "core/cost.h"

struct runtime_table on_allocator_runtimes SEC(".maps");
struct runtime_table on_allocator_session_runtimes SEC(".maps");

/* Of a thread's latest call to allocate. It is kept from the thread's first sampled one on. */
struct heap_call {
	uint64_t entry_sp; /* 0 unless it is sampled, and has not returned */
	uint64_t size_bytes, weight_bytes;
	uint64_t result_address;
	uint64_t block; /* what it returned, if it was sampled */
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct heap_call);
} heap_calls SEC(".maps");

/* The sampler sets the size. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, struct heap_key);
	__type(value, uint8_t);
} heap_blocks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct heap_counts);
} heap_counts SEC(".maps");

/* The registers that matter here. */
struct call_registers {
	uint64_t arguments[HEAP_ARGUMENT_LIMIT + 2]; /* from 1; padded to a power of two */
	uint64_t sp, result;
};

static __always_inline void read_call(struct call_registers *out, struct task_struct *task)
{
	const struct pt_regs___x86 *x86 = (void *)bpf_task_pt_regs(task);
	const struct pt_regs___arm64 *arm64 = (void *)x86;

	if (is_x86()) {
		*out = (struct call_registers){ { 0, x86->di, x86->si, x86->dx, x86->cx, x86->r8,
						  x86->r9 },
						x86->sp,
						x86->ax };
		return;
	}
	*out = (struct call_registers){ .sp = arm64->sp };
	bpf_core_read(&out->arguments[1], HEAP_ARGUMENT_LIMIT * sizeof(uint64_t), &arm64->regs);
	out->result = out->arguments[1];
}

static __always_inline uint64_t argument(const struct call_registers *registers, uint64_t number)
{
	PIN(number);
	return registers->arguments[number % (HEAP_ARGUMENT_LIMIT + 2)];
}

static __always_inline struct heap_key key_of(struct task_struct *task, uint64_t address)
{
	return (struct heap_key){ (task->group_leader->start_time ^ (uint64_t)task->tgid << 42) +
					  task->self_exec_id,
				  address };
}

static __always_inline bool send_block(struct task_struct *task, uint64_t former_address,
				       uint64_t address)
{
	const struct task_state *state = target_state_of(task);
	struct block_event event = { .owner = key_of(task, 0).owner, former_address, address };

	if (!state)
		return false;
	fill_header(&event.header, EVENT_BLOCK, state, bpf_ktime_get_ns());
	if (send(&event, sizeof(event), PRIORITY_ESSENTIAL, false))
		return true;
	count_loss(&status.lost_events, state->tid);
	return false;
}

/* If the news of it is lost, the sampler finds the block missing from the table. */
static __always_inline bool forget_block(struct task_struct *task, uint64_t address)
{
	struct heap_key key = key_of(task, address);

	return bpf_map_lookup_elem(&heap_blocks, &key) && !bpf_map_delete_elem(&heap_blocks, &key);
}

/* Sets `call->block` to the block's address, or to 0 if it cannot be followed. */
static __always_inline bool follow_block(struct task_struct *task, struct heap_call *call,
					 uint64_t address)
{
	struct heap_key key = key_of(task, address);
	uint64_t former_address = call->block;

	call->block =
		bpf_map_update_elem(&heap_blocks, &key, &(uint8_t){ 0 }, BPF_ANY) ? 0 : address;
	if (send_block(task, former_address, call->block))
		return true;
	forget_block(task, address);
	call->block = 0;
	return false;
}

static __always_inline void end_call(struct task_struct *task, struct heap_call *call,
				     const struct call_registers *registers, uint32_t role,
				     struct heap_counts *counts)
{
	uint64_t address = registers->result, sp = registers->sp;

	if (is_x86() && role == HEAP_RETURNED)
		sp -= sizeof(uint64_t);
	/* An outer call may align what the inner one gave it, and that is what will be freed. */
	if (call->block && address > call->block && address - call->block < call->size_bytes &&
	    role == HEAP_RETURNED && forget_block(task, call->block))
		counts->lost_frees += !follow_block(task, call, address);
	if (sp != call->entry_sp)
		return;
	call->entry_sp = 0;
	if (call->result_address)
		address = (int32_t)address ? 0 : read_user_word(NULL, call->result_address);
	if (address && !follow_block(task, call, address))
		counts->lost_bytes += call->weight_bytes;
}

/* What a block that is to be sampled stands for, else 0. */
static __always_inline uint64_t draw_weight(uint64_t size_bytes, struct heap_counts *counts)
{
	uint64_t interval_bytes = settings.heap_interval_bytes;

	if (size_bytes <= bpf_get_prandom_u32() * interval_bytes >> 32)
		return 0;
	uint64_t shift = pressure_shift();

	if (bpf_get_prandom_u32() & ((1U << shift) - 1)) {
		counts->thinned_blocks++;
		return 0;
	}
	return (size_bytes > interval_bytes ? size_bytes : interval_bytes) << shift;
}

/* In a function of its own, as a tail call needs its callers' stacks to be small. */
static __noinline void note_entry(struct task_struct *task, uint64_t cookie,
				  struct heap_call *entry, struct heap_counts *counts)
{
	union heap_site site = { cookie };
	struct call_registers registers;

	read_call(&registers, task);
	uint64_t block = argument(&registers, site.arguments.block);
	uint64_t size_bytes = argument(&registers, site.arguments.size);
	uint64_t count = site.arguments.count ? argument(&registers, site.arguments.count) : 1;

	counts->calls++;
	if (block && forget_block(task, block))
		counts->lost_frees += !send_block(task, block, 0);
	/* More than this cannot be had, and would overflow. */
	if ((size_bytes | count) >> 48 || (size_bytes >> 16 && count >> 32) ||
	    (size_bytes >> 32 && count >> 16) || !status.recording)
		return;
	entry->size_bytes = size_bytes * count;
	entry->weight_bytes = site.arguments.size ? draw_weight(entry->size_bytes, counts) : 0;
	entry->entry_sp = entry->weight_bytes ? registers.sp : 0;
	entry->result_address = argument(&registers, site.arguments.result);
}

static __noinline void note_return(struct task_struct *task, uint32_t role,
				   struct heap_counts *counts)
{
	struct heap_call *call = bpf_task_storage_get(&heap_calls, task, NULL, 0);
	struct call_registers registers;

	if (!call || !(call->entry_sp | call->block))
		return;
	read_call(&registers, task);
	end_call(task, call, &registers, role, counts);
}

static __always_inline bool send_allocation(void *context, struct runtime_table *runtimes,
					    struct task_struct *task, struct task_state *state,
					    const struct heap_call *call)
{
	struct scratch *slot = claim_slot();

	if (!slot)
		return false;
	begin_capture(slot, EVENT_ALLOCATION, state, bpf_ktime_get_ns());
	slot->event.allocation = (struct allocation){ call->size_bytes, call->weight_bytes };
	capture_user(context, runtimes, slot, task, state);
	bool is_sent = send_capture(slot, PRIORITY_SAMPLE, false);

	release_slot(slot);
	return is_sent;
}

/* Whether this is the entry of a call that is sampled. */
static __always_inline bool see_call(void *context, struct runtime_table *runtimes,
				     union heap_site site)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct heap_counts *counts = only_value(&heap_counts);
	struct heap_call entry = { 0 };

	if (!counts)
		return false;
	if (site.role != HEAP_ENTRY) {
		note_return(task, site.role, counts);
		return false;
	}
	note_entry(task, site.cookie, &entry, counts);
	if (!site.arguments.size)
		return false;
	struct task_state *state = entry.entry_sp ? target_state_of(task) : NULL;
	struct heap_call *call = bpf_task_storage_get(&heap_calls, task, NULL,
						      state ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);

	if (state && (!call || !send_allocation(context, runtimes, task, state, &entry))) {
		counts->lost_bytes += entry.weight_bytes;
		count_loss(&status.lost_events, state->tid);
		state = NULL;
	}
	if (call)
		*call = state ? entry : (struct heap_call){ 0 };
	return state;
}

SEC("uprobe")
int on_allocator(void *context)
{
	see_call(context, &on_allocator_runtimes,
		 (union heap_site){ bpf_get_attach_cookie(context) });
	return 0;
}

/*
 * A session runs at a call's entry, and at its return unless the entry's result was 1. That saves
 * a trap for nearly every call. Another process's session at the same place asks for the return
 * regardless, so it is only for places at which a return probe is safe.
 */
SEC("uprobe")
int on_allocator_session(void *context)
{
	const struct pt_regs___x86 *x86 = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	union heap_site site = { bpf_get_attach_cookie(context) };

	if (bpf_get_func_ip(context) != x86->ip)
		site.role = HEAP_RETURNED;
	if (see_call(context, &on_allocator_session_runtimes, site) || site.aligns)
		return 0;
	return 1;
}
