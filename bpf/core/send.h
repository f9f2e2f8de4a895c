/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Sending an event. What concerns the lives of tasks goes through one ring, and stacks and waits
 * through a ring for each group of CPUs, so that few CPUs contend for a ring's lock.
 */
#pragma once

#include "core/shared.h"

/* User space sets the sizes, and leaves out the stack rings that are not in use. */
struct ring {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
};

struct ring lifetime_ring SEC(".maps") __weak;

/* They are not an array of maps, as each update of one waits for an RCU grace period. */
/* clang-format off */
#define FURTHER_STACK_RINGS(EACH)                                       \
	EACH(1) EACH(2) EACH(3) EACH(4) EACH(5) EACH(6) EACH(7) EACH(8) \
	EACH(9) EACH(10) EACH(11) EACH(12) EACH(13) EACH(14) EACH(15)
/* clang-format on */
#define DEFINE_STACK_RING(number) struct ring stack_ring_##number SEC(".maps") __weak;
#define TRY_STACK_RING(number)  \
	if (count <= (number))  \
		return ring;    \
	if (wanted == (number)) \
		return &stack_ring_##number;

DEFINE_STACK_RING(0)
FURTHER_STACK_RINGS(DEFINE_STACK_RING)

/* Out of line, as the verifier pays for each copy of the rings that are not in use. */
static __noinline struct ring *own_stack_ring(void)
{
	uint32_t count = settings.stack_ring_count, wanted = own_seat()->stack_ring;
	struct ring *ring = &stack_ring_0;

	FURTHER_STACK_RINGS(TRY_STACK_RING)
	return ring;
}

static __always_inline void count_loss(uint64_t *counter, uint32_t tid)
{
	__sync_fetch_and_add(counter, 1);
	status.last_loss_ns = bpf_ktime_get_ns();
	status.last_loss_tid = tid;
	if (!status.first_loss_ns)
		status.first_loss_ns = status.last_loss_ns;
}

/* How many eighths of its ring may be full after an event of this sort. */
enum priority {
	PRIORITY_WAIT = 4,
	PRIORITY_COUNT = 6,
	PRIORITY_SAMPLE = 7,
	PRIORITY_ESSENTIAL = 8
};

/*
 * Waking the reader costs several samples' worth, so it sleeps until its timer, or until the ring
 * passes another eighth of its size, unless the event is `urgent`.
 */
static __always_inline bool send_to(struct ring *ring, uint64_t ring_bytes, struct event *event,
				    uint64_t size, enum priority priority, bool urgent)
{
	uint64_t eighth = ring_bytes / 8;
	uint64_t used = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);

	if (used + size > priority * eighth)
		return false;
	/* Each record has a header of 8 bytes. The eighth is a power of two. */
	urgent |= (used ^ (used + size + 8)) >= eighth;
	event->sent_ns = bpf_ktime_get_ns();
	return !bpf_ringbuf_output(ring, event, size,
				   urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* To this CPU's stack ring. */
static __always_inline bool send(void *event, uint64_t size, enum priority priority, bool urgent)
{
	return send_to(own_stack_ring(), settings.stack_ring_bytes, event, size, priority, urgent);
}

/* To the ring of lifetimes. */
static __always_inline bool send_or_count(struct event *event, uint64_t size, bool urgent)
{
	if (send_to(&lifetime_ring, settings.lifetime_ring_bytes, event, size, PRIORITY_ESSENTIAL,
		    urgent))
		return true;
	count_loss(&status.lost_events, event->tid);
	return false;
}
