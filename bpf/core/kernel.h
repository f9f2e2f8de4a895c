/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * The few kernel types that the programs read, for every supported version and both architectures.
 * libbpf finds each field's real place when it loads them. A `___suffix` names one variant of a
 * type.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_FORKNOEXEC 0x40
#define PF_KTHREAD 0x200000
#define PERF_THROTTLED (~0ULL)
#define RQCF_REQ_SKIP 0x1
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_DEAD 0x80

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
	struct list_head *next;
};

struct pt_regs___x86 {
	unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	unsigned long orig_ax, ip, sp;
	unsigned short cs;
};

struct pt_regs___arm64 {
	uint64_t regs[31], sp, pc, pstate, orig_x0;
	int syscallno;
};

struct desc_struct {
	uint16_t limit0;
};

struct thread_struct___x86 {
	struct desc_struct tls_array[3];
	unsigned long fsbase;
};

struct thread_struct___arm64 {
	struct {
		unsigned long tp_value;
	} uw;
	unsigned int vl[2];
};

struct task_struct___x86 {
	struct thread_struct___x86 thread;
};

struct task_struct___arm64 {
	struct thread_struct___arm64 thread;
};

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct super_block {
	uint32_t s_dev;
};

struct inode {
	unsigned long i_ino;
	struct super_block *i_sb;
	uint32_t i_generation;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct qstr d_name;
};

struct path {
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
};

struct percpu_counter {
	int64_t count;
};

enum {
	MM_FILEPAGES,
	MM_ANONPAGES,
	MM_SWAPENTS,
	MM_SHMEMPAGES,
	NR_MM_COUNTERS
};

struct xol_area {
	unsigned long vaddr;
};

struct uprobes_state {
	struct xol_area *xol_area;
};

struct mm_struct {
	struct uprobes_state uprobes_state;
	unsigned long start_stack, end_code, arg_start, arg_end, env_start, env_end;
	unsigned long exec_vm, stack_vm;
	struct file *exe_file;
	struct percpu_counter rss_stat[NR_MM_COUNTERS];
};

/* Before Linux 6.2. */
struct mm_rss_stat {
	struct {
		long counter;
	} count[NR_MM_COUNTERS];
};

struct mm_struct___old {
	struct mm_rss_stat rss_stat;
};

struct kernfs_node {
	const char *name;
	uint64_t id;
};

struct kernfs_root {
	struct list_head supers;
};

struct kernfs_super_info {
	struct super_block *sb;
	struct list_head node;
};

struct cgroup_root {
	struct kernfs_root *kf_root;
	int hierarchy_id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	int level;
	struct kernfs_node *kn;
	struct cgroup_root *root;
};

struct cgrp_cset_link {
	struct cgroup *cgrp;
	struct list_head cgrp_link;
};

struct css_set {
	struct cgroup *dfl_cgrp;
	struct list_head cgrp_links;
};

struct rq {
	unsigned int clock_update_flags;
};

struct cfs_rq {
	struct rq *rq;
};

struct sched_entity {
	struct cfs_rq *cfs_rq;
	uint64_t sum_exec_runtime;
};

struct signal_struct {
	int nr_threads;
	struct mm_struct *oom_mm;
};

struct return_instance {
	unsigned long stack, orig_ret_vaddr;
	struct return_instance *next;
};

struct uprobe_task {
	struct return_instance *return_instances;
	unsigned long vaddr, xol_vaddr;
};

struct task_struct {
	struct uprobe_task *utask;
	unsigned int __state, flags;
	int on_cpu;
	int pid, tgid;
	int exit_code;
	unsigned int in_execve : 1, in_iowait : 1;
	struct sched_entity se;
	struct mm_struct *mm;
	struct task_struct *real_parent, *group_leader;
	struct pid *thread_pid;
	struct signal_struct *signal;
	struct css_set *cgroups;
	unsigned long nvcsw, nivcsw;
	uint64_t start_time, self_exec_id;
	unsigned long sas_ss_sp, sas_ss_size;
	char comm[16];
};

struct hw_perf_event {
	uint64_t interrupts;
};

struct perf_event {
	struct hw_perf_event hw;
};

struct perf_sample_data {
	uint64_t period;
};

struct bpf_perf_event_data_kern {
	struct perf_sample_data *data;
	struct perf_event *event;
};

struct linux_binprm {
	const char *filename;
};

struct bpf_iter__task {
	struct task_struct *task;
};

#pragma clang attribute pop

static __always_inline bool is_x86(void)
{
	return bpf_core_field_exists(((struct thread_struct___x86 *)0)->fsbase);
}

/* Stops the compiler from checking one copy of a value and using another, which verifiers reject.
 */
#define PIN(value) __asm__ volatile("" : "+r"(value))
