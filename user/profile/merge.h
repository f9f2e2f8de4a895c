/* Joining profiles one after another, and joining the tracks within one. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "profile/profile.h"

/* Windows carry their dates to the millisecond, so neighbours do not meet exactly. */
#define MIN_GAP_NS (10 * NS_PER_MS)

/*
 * Appends windows, one at a time, so that each can be freed before the next is read.
 *
 * - A process or thread with an identity that was seen before continues its track.
 * - Every sample keeps its value and its count. If the rates differ, the shortest interval wins.
 * - A time that no window covers is a gap.
 * - A window that starts before the last one ended, as after a clock step, is moved to that end.
 * - In the facts' "Quality" section, counts and durations add up, sizes keep their maximum, and
 *   shares stay only if all windows agree. Of any other fact the latest value stays.
 */
struct merger;

struct merger *merger_create(void);
void merger_destroy(struct merger *merger);
DEFINE_CLEANUP(struct merger *, merger_destroy)

/* Windows come in order of time. One that is refused leaves the merger as it was. */
struct error *merger_add(struct merger *merger, const struct profile *window);
/* The result, for the caller to destroy, or NULL if no window came. The merger is then spent. */
struct profile *merger_finish(struct merger *merger);

/* An identity for a process that starts and ends in one window, so that none need be stored. */
static inline uint64_t brief_process_identity(const struct profile *window,
					      const struct profile_process *process)
{
	int64_t parts[] = { window->start_unix_ns, process->start_ns, process->pid.number };

	return hash_bytes(parts, sizeof(parts));
}

/*
 * Makes one process of all that have one name and service, and in it one thread of all that have
 * one name. Each keeps the id of the first. All samples and markers stay, and counters add up.
 */
void profile_merge_by_name(struct profile *profile);
