/*
 * Filling a profile from a format that has only stacks and sums. The profile's interval is set
 * first. Each thread's samples are laid end to end, and a fact says that their times mean nothing.
 */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

enum {
	UNTIMED_MAX_STACKS = 1 << 25
};

struct untimed {
	struct profile *profile;
	struct table processes, threads; /* in step with the profile's */
	struct table pid_holders, tid_holders;
	uint64_t total_ns;
};

/* Whose a sample is. Each name may be none, and each id 0. */
struct untimed_owner {
	string_id process;
	uint32_t pid, attributes;
	string_id thread;
	uint32_t tid;
};

void untimed_init(struct untimed *untimed, struct profile *empty);
void untimed_deinit(struct untimed *untimed);

/* The category of a frame that is known by its name alone. */
uint8_t untimed_category(const char *name);
/*
 * `sample` has its stack, series and attributes. `count` is that of the real samples. The value of
 * a series that is not of time is in its own unit.
 */
struct error *untimed_add(struct untimed *untimed, struct untimed_owner owner,
			  struct profile_sample sample, unsigned __int128 value_ns, uint64_t count);
/* A `length_ns` of 0 is unknown, and becomes the longest thread's time. */
void untimed_finish(struct untimed *untimed, int64_t length_ns);
