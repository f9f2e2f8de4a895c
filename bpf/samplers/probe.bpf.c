/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The probes that become markers: the marker header's, USDT probes, functions and tracepoints. */
#include "samplers/thinning.h"

/* libbpf's USDT header wants one architecture's registers, on a path that cookies make dead. */
#define __TARGET_ARCH_x86
#define __VMLINUX_H__
#define pt_regs pt_regs___x86
#include <bpf/usdt.bpf.h>

#define PLUMBLINE_NO_MARKERS
#include "plumbline/marker.h"

enum {
	/* Markers on one CPU get a stack per this much time, after a burst worth the window. */
	STACK_COST_NS = NS_PER_MS / 2,
	STACK_WINDOW_NS = 500 * NS_PER_MS,
	GO_STACK_TOP_OFFSET = 8,
};

/* By the number of the probe. User space sets the size. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct thinning);
} tracepoint_thinnings SEC(".maps");

struct runtime_table on_uprobe_runtimes SEC(".maps"), on_usdt_runtimes SEC(".maps");
struct runtime_table on_tracepoint_runtimes SEC(".maps");

/* An interval must not span a loss, which may have taken an end and the next beginning. */
static __always_inline void lose_probe(const struct task_state *state)
{
	__sync_fetch_and_add(&status.lost_probes, 1);
	count_loss(&status.lost_events, state->tid);
}

static __always_inline struct scratch *begin_probe(const struct task_state *state, uint64_t cookie)
{
	struct scratch *slot = state ? claim_slot() : NULL;

	if (slot) {
		begin_capture(slot, EVENT_PROBE, state, bpf_ktime_get_ns());
		slot->event.probe =
			(struct probe_hit){ .cookie = cookie, .losses = status.lost_probes };
	} else if (state) {
		lose_probe(state);
	}
	return slot;
}

static __always_inline bool has_stack_budget(struct scratch *slot)
{
	uint64_t now_ns = slot->event.header.time_ns;

	if (!can_spend(slot->stack_due_ns, now_ns, STACK_WINDOW_NS))
		return false;
	spend(&slot->stack_due_ns, now_ns, STACK_COST_NS);
	return true;
}

static __always_inline void send_probe(struct scratch *slot, const struct task_state *state)
{
	/* A stack that stands for many hits is kept when the hits themselves fill the ring. */
	if (!send_capture(slot, slot->event.probe.weight > 1 ? PRIORITY_COUNT : PRIORITY_WAIT,
			  false))
		lose_probe(state);
	release_slot(slot);
}

static __always_inline void *add_data(struct scratch *slot, uint32_t size_bytes)
{
	struct block *block = next_block(slot);

	if (!block)
		return NULL;
	close_block(slot, block, BLOCK_PROBE_DATA, 0, size_bytes);
	return block + 1;
}

static __always_inline uint64_t register_of(const struct scratch *slot, int x86, int arm64)
{
	return slot->event.registers.value[is_x86() ? x86 : arm64];
}

static __always_inline void read_marker(struct scratch *slot)
{
	char *data = add_data(slot, PLUMBLINE_NAME_BYTES + PLUMBLINE_TEXT_BYTES);

	slot->event.probe.phase = register_of(slot, X86_RDI, ARM64_X0);
	if (!data)
		return;
	bpf_probe_read_user_str(data, PLUMBLINE_NAME_BYTES,
				(void *)register_of(slot, X86_RSI, ARM64_X0 + 1));
	bpf_probe_read_user_str(data + PLUMBLINE_NAME_BYTES, PLUMBLINE_TEXT_BYTES,
				(void *)register_of(slot, X86_RDX, ARM64_X0 + 2));
}

/*
 * A call's entry and exit have one stack pointer and one return address. Go moves stacks, so there
 * the goroutine and the depth in its stack stand for the first.
 */
static __always_inline void identify_call(struct scratch *slot, enum probe_role role, bool is_go)
{
	struct probe_hit *hit = &slot->event.probe;
	uint64_t sp = register_of(slot, X86_RSP, ARM64_SP);

	if (role == PROBE_RETURNED) {
		hit->return_address = slot->event.registers.pc;
		sp -= is_x86() ? sizeof(uint64_t) : 0;
	} else if (is_x86()) {
		bpf_probe_read_user(&hit->return_address, sizeof(uint64_t), (void *)sp);
	} else {
		hit->return_address = slot->event.registers.value[ARM64_LR];
	}
	hit->frame = sp;
	if (is_go) {
		uint64_t goroutine = register_of(slot, X86_R14, ARM64_GO_REGISTER), top = 0;

		bpf_probe_read_user(&top, sizeof(top), (void *)goroutine + GO_STACK_TOP_OFFSET);
		hit->frame = goroutine ^ (top - sp) << 40;
	}
}

SEC("uprobe")
int on_uprobe(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_state *state = target_state_of(task);
	uint64_t cookie = bpf_get_attach_cookie(context);
	struct scratch *slot = begin_probe(state, cookie);
	enum probe_role role = cookie_role(cookie);

	if (!slot || !state)
		return 0;
	capture_registers(slot, task);
	if (role == PROBE_MARKER)
		read_marker(slot);
	else if (settings.traces_functions)
		identify_call(slot, role, cookie_detail(cookie));
	if ((role == PROBE_ENTRY ||
	     (role == PROBE_MARKER && slot->event.probe.phase != PLUMBLINE_PHASE_END)) &&
	    has_stack_budget(slot))
		capture_user(context, &on_uprobe_runtimes, slot, task, state);
	send_probe(slot, state);
	return 0;
}

SEC("usdt")
int on_usdt(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_state *state = target_state_of(task);
	struct scratch *slot = begin_probe(state, bpf_usdt_cookie(context));

	if (!slot || !state)
		return 0;
	long *arguments = add_data(slot, PROBE_ARGUMENT_LIMIT * sizeof(long));

	slot->event.probe.field_count = bpf_usdt_arg_cnt(context);
#pragma unroll
	for (int i = 0; i < PROBE_ARGUMENT_LIMIT; i++)
		if (arguments)
			bpf_usdt_arg(context, i, &arguments[i]);
	if (has_stack_budget(slot))
		capture_user(context, &on_usdt_runtimes, slot, task, state);
	send_probe(slot, state);
	return 0;
}

/* A global function, so that the verifier checks it once. A path whose page is absent is left out.
 */
__noinline int add_path(uint32_t slot_index, uint64_t record_address, uint32_t argument)
{
	struct scratch *slot = scratch_at(slot_index);
	struct block *block = slot ? next_block(slot) : NULL;
	uint64_t offset = FIRST_ARGUMENT_OFFSET + argument * sizeof(uint64_t);
	const char *path = NULL;

	if (!slot || !block)
		return 0;
	bpf_probe_read_kernel(&path, sizeof(path), (void *)(record_address + offset));
	long size = bpf_probe_read_user_str(block + 1, PATH_LIMIT_BYTES, path);

	if (size > 0)
		close_block(slot, block, BLOCK_PROBE_DATA, offset, (size + 7) & ~7L);
	return 0;
}

static __always_inline void add_record(struct scratch *slot, const void *context, uint16_t detail)
{
	uint64_t size = detail % (1 << DETAIL_PATHS_SHIFT), address = 0;
	void *record = add_data(slot, size);

	slot->event.probe.field_count = UINT32_MAX;
	PIN(size);
	if (record && size <= TRACEPOINT_RECORD_LIMIT_BYTES)
		bpf_probe_read_kernel(record, size, context);
	/* A plain copy of the pointer, which a global function can take. */
	bpf_probe_read_kernel(&address, sizeof(address), &context);
	for (uint32_t i = 0; i < PROBE_ARGUMENT_LIMIT; i++)
		if (detail >> (DETAIL_PATHS_SHIFT + i) & 1)
			add_path(slot->index, address, i);
}

/* Returning 0 would hide the event from the tracepoint's other users. */
SEC("tracepoint")
int on_tracepoint(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_state *state = target_state_of(task);
	uint64_t cookie = bpf_get_attach_cookie(context);
	uint32_t number = cookie_probe(cookie);
	struct thinning *thinning = bpf_map_lookup_elem(&tracepoint_thinnings, &number);
	bool is_marker = cookie_role(cookie) == PROBE_INSTANT;

	if (!state || !thinning)
		return 1;
	uint64_t weight = draw_weight(thinning, bpf_ktime_get_ns(),
				      is_marker ? STACK_COST_NS : status.interval_ns);
	struct scratch *slot = is_marker || weight ? begin_probe(state, cookie) : NULL;

	if (!slot)
		return 1;
	slot->event.probe.weight = weight;
	if (is_marker)
		add_record(slot, context, cookie_detail(cookie));
	if (slot->event.probe.weight) {
		if (settings.kernel_stacks)
			capture_own_kernel(slot, context);
		capture_user(context, &on_tracepoint_runtimes, slot, task, state);
		note_capture(thinning, slot->event.header.time_ns);
	}
	send_probe(slot, state);
	return 1;
}
