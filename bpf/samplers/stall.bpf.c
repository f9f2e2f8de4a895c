/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Timing how long a thread stays away from the system call in which its event loop waits. */
#include "abi/counter.h"
#include "core/capture.h"

/* User space sets the sizes, and takes out what has ended. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct loop_thread);
} loop_threads SEC(".maps");

/* The thread that last used each epoll descriptor. In Go and Tokio, threads take turns at one. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, struct loop_key);
	__type(value, uint32_t);
} loop_servers SEC(".maps");

enum {
	X86_POLL = 7,
	X86_EPOLL_WAIT = 232,
	X86_PPOLL = 271,
	X86_EPOLL_PWAIT = 281,
	ARM64_EPOLL_PWAIT = 22,
	ARM64_PPOLL = 73,
	ANY_EPOLL_PWAIT2 = 441,
};

enum {
	NO_LOOP = -2,
	POLL_LOOP = -1
};

/* A poll of one descriptor with a time limit is how libraries read with a timeout. */
static __always_inline int poll_loop(uint32_t descriptor_count, bool waits_forever)
{
	return descriptor_count > 1 || (descriptor_count && waits_forever) ? POLL_LOOP : NO_LOOP;
}

/* The system call's epoll descriptor, or one of the two above. */
static __always_inline int loop_of_call(const void *registers)
{
	const struct pt_regs___x86 *x86 = registers;
	const struct pt_regs___arm64 *arm64 = registers;

	if (is_x86()) {
		uint64_t call = x86->cs == X86_32_BIT_CODE_SEGMENT ? 0 : x86->orig_ax;

		if (call == X86_POLL || call == X86_PPOLL)
			return poll_loop(x86->si, call == X86_POLL ? (int)x86->dx < 0 : !x86->dx);
		return call == X86_EPOLL_WAIT || call == X86_EPOLL_PWAIT || call == ANY_EPOLL_PWAIT2
			       ? (int)x86->di
			       : NO_LOOP;
	}
	int call = arm64->pstate & ARM64_32_BIT_STATE ? 0 : arm64->syscallno;

	if (call == ARM64_PPOLL)
		return poll_loop(BPF_CORE_READ(arm64, regs[1]), !BPF_CORE_READ(arm64, regs[2]));
	return call == ARM64_EPOLL_PWAIT || call == ANY_EPOLL_PWAIT2 ? (int)arm64->orig_x0
								     : NO_LOOP;
}

static __always_inline uint64_t run_of(const struct task_struct *task)
{
	return task->start_time + task->self_exec_id;
}

static __always_inline void serve(struct loop_key loop, uint32_t tid)
{
	uint32_t *server = loop.epoll_fd < 0 ? NULL : bpf_map_lookup_elem(&loop_servers, &loop);

	if (server)
		*server = tid;
	else if (loop.epoll_fd >= 0 && bpf_map_update_elem(&loop_servers, &loop, &tid, BPF_ANY))
		count_loss(&status.lost_events, tid);
}

static __always_inline bool still_serves(struct loop_key loop, uint32_t tid)
{
	const uint32_t *server = bpf_map_lookup_elem(&loop_servers, &loop);

	return loop.epoll_fd < 0 || (server && *server == tid);
}

SEC("tp_btf/sys_enter")
int on_call_entry(uint64_t *arguments)
{
	int epoll_fd = loop_of_call((void *)arguments[0]);
	struct task_struct *task = bpf_get_current_task_btf();
	const struct task_state *state = epoll_fd > NO_LOOP ? target_state_of(task) : NULL;

	if (!state)
		return 0;
	uint32_t tid = state->tid;
	struct loop_thread *thread = bpf_map_lookup_elem(&loop_threads, &tid);
	uint64_t now_ns = bpf_ktime_get_ns();

	if (thread && thread->left_ns && now_ns - thread->left_ns >= settings.shortest_stall_ns &&
	    thread->run == run_of(task) && still_serves(thread->loop, tid)) {
		struct stall_event stall = { .begin_ns = thread->left_ns };

		fill_header(&stall.header, EVENT_STALL, state, now_ns);
		if (!send(&stall, sizeof(stall), PRIORITY_SAMPLE, false))
			count_loss(&status.lost_events, tid);
	}
	if (thread)
		thread->left_ns = 0;
	serve((struct loop_key){ state->pid, epoll_fd }, tid);
	return 0;
}

SEC("tp_btf/sys_exit")
int on_call_exit(uint64_t *arguments)
{
	int epoll_fd = loop_of_call((void *)arguments[0]);
	struct task_struct *task = bpf_get_current_task_btf();
	const struct task_state *state = epoll_fd > NO_LOOP ? target_state_of(task) : NULL;

	if (!state)
		return 0;
	uint32_t tid = state->tid;
	struct loop_thread now = { bpf_ktime_get_ns(), run_of(task), { state->pid, epoll_fd } };
	struct loop_thread *thread = bpf_map_lookup_elem(&loop_threads, &tid);

	if (thread)
		*thread = now;
	else if (bpf_map_update_elem(&loop_threads, &tid, &now, BPF_ANY))
		count_loss(&status.lost_events, tid);
	serve(now.loop, tid);
	return 0;
}
