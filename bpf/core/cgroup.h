/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* A task's cgroups, in the unified hierarchy and in any older ones: filtering, and naming. */
#pragma once

#include "core/send.h"

enum {
	HIERARCHY_LIMIT = 16,
	CGROUP_DEPTH_LIMIT = 16
};

/* The state of a walk over hierarchies and ancestors. */
struct cgroup_walk {
	struct list_head *head, *link;
	struct cgroup *cgroup;
	uint64_t result;
};

/* The kernel's container_of(), with the offset found at load time. */
#define CONTAINER(pointer, type, member) \
	((type *)((void *)(pointer)-bpf_core_field_offset(((type *)0)->member)))

static __always_inline struct cgroup_walk begin_cgroup_walk(struct task_struct *task)
{
	void *set = BPF_CORE_READ(task, cgroups);
	struct list_head *head = set + bpf_core_field_offset(((struct css_set *)0)->cgrp_links);

	return (struct cgroup_walk){ .head = head, .link = head };
}

/* The task's cgroup in the next hierarchy, or NULL after the last. */
static __always_inline struct cgroup *next_hierarchy(struct cgroup_walk *walk)
{
	struct list_head *link = walk->link;

	link = BPF_CORE_READ(link, next);
	walk->link = link;
	if (!link || link == walk->head)
		return NULL;
	struct cgrp_cset_link *entry = CONTAINER(link, struct cgrp_cset_link, cgrp_link);

	return BPF_CORE_READ(entry, cgrp);
}

static __always_inline struct cgroup *parent_cgroup(struct cgroup *cgroup)
{
	return BPF_CORE_READ(cgroup, self.parent, cgroup);
}

/* In cgroup.bpf.c: the filters' verdicts on a cgroup and its ancestors. */
int judge_cgroup(uint64_t cgroup_address);

static long judge_hierarchy(uint32_t index, struct cgroup_walk *walk)
{
	struct cgroup *cgroup = next_hierarchy(walk);

	if (!cgroup)
		return 1;
	walk->result |= judge_cgroup((uint64_t)cgroup);
	return 0;
}

static __always_inline uint8_t cgroup_verdicts(struct task_struct *task)
{
	struct cgroup_walk walk = begin_cgroup_walk(task);

	bpf_loop(HIERARCHY_LIMIT, judge_hierarchy, &walk, 0);
	return walk.result;
}

static long keep_deepest(uint32_t index, struct cgroup_walk *walk)
{
	struct cgroup *cgroup = next_hierarchy(walk);

	if (!cgroup)
		return 1;
	uint64_t level = BPF_CORE_READ(cgroup, level);

	if (level > walk->result) {
		walk->result = level;
		walk->cgroup = cgroup;
	}
	return 0;
}

/* The cgroup that says most about a task: its unified one or, if that is the root, its deepest. */
static __always_inline struct cgroup *telling_cgroup(struct task_struct *task)
{
	struct cgroup *unified = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	struct cgroup_walk walk = begin_cgroup_walk(task);

	walk.cgroup = unified;
	if (!BPF_CORE_READ(unified, level))
		bpf_loop(HIERARCHY_LIMIT, keep_deepest, &walk, 0);
	return walk.cgroup;
}

struct cgroup_namer {
	struct cgroup *cgroup;
	char *text;
};

/* Each name has a field of its own, so that no offset depends on an earlier step. */
static long name_ancestor(uint32_t index, struct cgroup_namer *namer)
{
	struct cgroup *cgroup = namer->cgroup;
	uint64_t at = index * (uint64_t)CGROUP_NAME_BYTES;

	PIN(at);
	if (at > EVENT_TEXT_BYTES - CGROUP_NAME_BYTES)
		return 1;
	namer->text[at] = 0;
	if (!cgroup || !BPF_CORE_READ(cgroup, level))
		return 1;
	bpf_probe_read_kernel_str(namer->text + at, CGROUP_NAME_BYTES,
				  BPF_CORE_READ(cgroup, kn, name));
	namer->cgroup = parent_cgroup(cgroup);
	return 0;
}

/* Tells the collector of a process's cgroup if it has changed. */
static __always_inline void send_cgroup(struct task_struct *task, struct task_state *state)
{
	struct cgroup *cgroup = telling_cgroup(task);
	uint64_t identity = (uint64_t)cgroup ^ BPF_CORE_READ(cgroup, kn, id);

	if (state->pid != state->tid || identity == state->cgroup)
		return;
	uint64_t now_ns = bpf_ktime_get_ns();
	struct text_event *event = bpf_ringbuf_reserve(&lifetime_ring, sizeof(*event), 0);

	if (!event) {
		status.walk_wanted = true;
		return;
	}
	struct cgroup_namer namer = { cgroup, event->text };

	fill_header(&event->header, EVENT_CGROUP, state, now_ns);
	event->header.sent_ns = now_ns;
	event->is_our_own = (uint64_t)BPF_CORE_READ(task, cgroups) == status.own_cgroups;
	bpf_loop(CGROUP_DEPTH_LIMIT, name_ancestor, &namer, 0);
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
	state->cgroup = identity;
}
