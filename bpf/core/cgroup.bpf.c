/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Matching a cgroup's path against the targets and exclusions. It is done here, by name, so that a
 * cgroup that is made later counts from its first process's first instruction.
 */
#include "core/cgroup.h"

enum {
	STEP_LIMIT = 1 << 17 /* a few milliseconds; a usual path takes 200 for each pattern */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, uint32_t);
	__type(value, struct cgroup_pattern);
} cgroup_patterns SEC(".maps");

/* The verdicts on the cgroups that were met lately. No id is used twice. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, struct cgroup_key);
	__type(value, uint8_t);
} judged_cgroups SEC(".maps");

struct path_state {
	struct cgroup *cgroup, *ancestor;
	uint64_t verdicts;
	const char *name; /* the rest of the one being read */
	uint64_t names_left, steps_left;
	uint64_t positions[CGROUP_PATTERN_PARTS];
	uint32_t pattern;
	enum {
		STAGE_SEEK,
		STAGE_CLIMB,
		STAGE_READ
	} stage;
	uint8_t byte;
};

/* It is kept with the task that runs the match, as the callers leave too little stack. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct path_state);
} path_states SEC(".maps");

/* Each part starts wherever the one before it has matched. True if the last has. */
static __always_inline bool pass_on(struct path_state *at, const struct cgroup_pattern *pattern)
{
	uint64_t has_matched = 0;

	for (int i = 0; i < CGROUP_PATTERN_PARTS; i++) {
		uint64_t final = (at->positions[i] |= has_matched) & pattern->parts[i].final;
		uint64_t negated = -final;

		PIN(negated);
		/* A branch would double the verifier's paths. */
		has_matched = (final | negated) >> 63;
	}
	return has_matched;
}

static __always_inline void take_byte(struct path_state *at, const struct cgroup_pattern *pattern,
				      uint8_t byte)
{
	for (int i = 0; i < CGROUP_PATTERN_PARTS; i++)
		at->positions[i] = glob_step(&pattern->parts[i], at->positions[i], byte);
}

static __always_inline void begin_pattern(struct path_state *at, uint32_t pattern)
{
	*at = (struct path_state){ at->cgroup, at->cgroup, at->verdicts, .pattern = pattern };
}

static __always_inline bool is_start(struct cgroup *cgroup, const struct cgroup_key *start)
{
	if (!start->inode)
		return !BPF_CORE_READ(cgroup, level);
	struct kernfs_super_info *mount = CONTAINER(
		BPF_CORE_READ(cgroup, root, kf_root, supers.next), struct kernfs_super_info, node);

	return BPF_CORE_READ(cgroup, kn, id) == start->inode &&
	       BPF_CORE_READ(mount, sb, s_dev) == start->device;
}

/* Counts the names below where the pattern starts. */
static __always_inline void seek_start(struct path_state *at, const struct cgroup_pattern *pattern)
{
	if (!at->ancestor) {
		begin_pattern(at, at->pattern + 1);
	} else if (is_start(at->ancestor, &pattern->start)) {
		at->stage = STAGE_READ;
		at->positions[0] = 1;
	} else {
		at->ancestor = parent_cgroup(at->ancestor);
		at->names_left++;
	}
}

/* Cgroups know only their parents, so each name is reached from the innermost. */
static __always_inline void climb(struct path_state *at, const struct cgroup_pattern *pattern)
{
	struct cgroup *ancestor = at->ancestor;

	if (at->steps_left--) {
		at->ancestor = parent_cgroup(ancestor);
		return;
	}
	at->name = BPF_CORE_READ(ancestor, kn, name);
	at->stage = STAGE_READ;
	take_byte(at, pattern, '/');
}

/* A pattern that matches at the end of any name covers the cgroups below. */
static __always_inline void read_byte(struct path_state *at, const struct cgroup_pattern *pattern)
{
	bool has_matched = pass_on(at, pattern);

	bpf_probe_read_kernel(&at->byte, 1, at->name++);
	if (at->byte) {
		take_byte(at, pattern, at->byte);
	} else if (has_matched || !at->names_left) {
		at->verdicts |= has_matched ? pattern->parts[0].verdict : 0;
		begin_pattern(at, at->pattern + 1);
	} else {
		at->stage = STAGE_CLIMB;
		at->ancestor = at->cgroup;
		at->steps_left = --at->names_left;
	}
}

static long match_step(uint32_t index, struct path_state **state)
{
	struct path_state *at = *state;
	const struct cgroup_pattern *pattern = bpf_map_lookup_elem(&cgroup_patterns, &at->pattern);

	if (!pattern)
		return 1;
	if (at->stage == STAGE_SEEK)
		seek_start(at, pattern);
	else if (at->stage == STAGE_CLIMB)
		climb(at, pattern);
	else
		read_byte(at, pattern);
	return 0;
}

__noinline int judge_cgroup(uint64_t cgroup_address)
{
	struct cgroup *cgroup = (struct cgroup *)cgroup_address;

	if (!settings.cgroup_pattern_count)
		return 0;
	struct cgroup_key key = { BPF_CORE_READ(cgroup, kn, id),
				  BPF_CORE_READ(cgroup, root, hierarchy_id) };
	const uint8_t *known = bpf_map_lookup_elem(&judged_cgroups, &key);

	if (known)
		return *known;
	struct path_state *at = bpf_task_storage_get(&path_states, bpf_get_current_task_btf(), NULL,
						     BPF_LOCAL_STORAGE_GET_F_CREATE);

	/* In doubt a task is left out, until a walk has looked again. */
	if (!at) {
		status.walk_wanted = true;
		return VERDICT_EXCLUDE;
	}
	*at = (struct path_state){ cgroup, cgroup };
	bpf_loop(STEP_LIMIT, match_step, &at, 0);
	at->byte = at->verdicts;
	bpf_map_update_elem(&judged_cgroups, &key, &at->byte, BPF_ANY);
	return at->byte;
}
