#include "sampler/wait/wait.h"

#include "base/clock.h"
#include "collect/counters.h"
#include "sampler/cpu_tracks.h"
#include "collect/stacks.h"
#include "collect/tracks.h"

/* A thinned wait of this length has markers after all, and a sleep of it is work worth a track. */
#define NOTABLE_WAIT_NS (20 * NS_PER_MS)

static const char *const idle_frames[WAIT_REASON_COUNT] = {
	[WAIT_SLEEPING] = FRAME_SLEEPING,
	[WAIT_IO] = FRAME_WAITING_FOR_IO,
	[WAIT_CPU] = FRAME_WAITING_FOR_CPU,
};

/* A stretch of waiting for one reason, which counts as `credit_ns`. */
struct spell {
	enum wait_reason reason;
	int64_t from_ns, to_ns;
	int64_t credit_ns;
};

static void weigh(struct collector *collector, struct thread *thread, struct spell spell)
{
	int64_t *unweighed_ns = &thread->unweighed_ns[spell.reason];

	*unweighed_ns += spell.credit_ns;
	int64_t weight = whole_intervals(collector, *unweighed_ns);

	if (weight <= 0)
		return;
	*unweighed_ns -= weight * collector->interval_ns;
	uint32_t stack = chunk_add_label(collector->chunk, thread->wait_stack,
					 idle_frames[spell.reason], CATEGORY_IDLE);

	track_add_sample(collector, thread, SERIES_WAIT, spell.from_ns, stack, 1,
			 thread->wait_cpu_ns);
	for (weight--; weight > 0; weight -= INT32_MAX)
		track_add_sample(collector, thread, SERIES_WAIT, spell.to_ns, stack,
				 MIN(weight, INT32_MAX), 0);
}

static void mark(struct collector *collector, struct thread *thread, const struct wait *wait,
		 struct spell spell)
{
	bool is_blocked = spell.reason != WAIT_CPU;
	const char *reason = spell.reason == WAIT_IO ? "waiting for I/O" : "sleeping";

	if (!is_blocked)
		reason = wait->reason == WAIT_CPU ? "preempted" : "woken";
	track_add_marker(collector, track_row(collector, thread),
			 (struct new_marker){ is_blocked ? MARKER_BLOCKED : MARKER_RUNNABLE,
					      is_blocked ? "Blocked" : "Runnable",
					      spell.from_ns,
					      spell.to_ns,
					      is_blocked ? thread->wait_stack : NO_INDEX,
					      { text_value(collector->chunk, reason) } });
}

/*
 * Accounts for the part of a wait that lies in the open chunk. If the wait was thinned, `share` has
 * the time that each of its two spells stands for.
 */
static void account(struct collector *collector, struct thread *thread, const struct wait *wait,
		    int64_t end_ns, const struct wait_sample *share)
{
	int64_t earliest_ns = MAX(collector->begin.event_ns, thread->seen_ns);
	int64_t woken_ns = wait->woken_ns ? MIN((int64_t)wait->woken_ns, end_ns) : end_ns;
	struct spell spells[] = {
		{ wait->reason, (int64_t)wait->begin_ns, woken_ns, share ? share->blocked_ns : 0 },
		{ WAIT_CPU, woken_ns, end_ns, share ? share->runnable_ns : 0 },
	};

	for (struct spell *spell = spells; spell < spells + ARRAY_SIZE(spells); spell++) {
		int64_t whole_ns = spell->to_ns - spell->from_ns;

		spell->from_ns = MAX(spell->from_ns, earliest_ns);
		int64_t length_ns = spell->to_ns - spell->from_ns;

		if (length_ns <= 0)
			continue;
		if (!share || spell->credit_ns == whole_ns)
			spell->credit_ns = length_ns;
		weigh(collector, thread, *spell);
		if (!share || length_ns >= NOTABLE_WAIT_NS)
			mark(collector, thread, wait, *spell);
		if (length_ns >= NOTABLE_WAIT_NS && spell->reason != WAIT_CPU)
			thread->process->has_worked = true;
	}
}

static void end_running(struct collector *collector, struct thread *thread)
{
	int64_t since_ns = MAX(thread->running_since_ns, thread->seen_ns);

	if (collector->options.off_cpu && thread->running_until_ns > collector->begin.event_ns) {
		track_add_marker(collector, track_row(collector, thread),
				 (struct new_marker){ MARKER_AWAKE,
						      "Awake",
						      since_ns,
						      thread->running_until_ns,
						      NO_INDEX,
						      { { .number = thread->cpu } } });
		if (collector->options.cpu_tracks)
			cpu_tracks_add_spell(collector, thread, thread->cpu, since_ns,
					     thread->running_until_ns);
	}
	thread->running_until_ns = 0;
}

void waits_note_running(struct thread *thread, const struct event *header, uint64_t since_ns)
{
	thread->wait.begin_ns = 0;
	thread->running_since_ns = (int64_t)since_ns;
	thread->running_until_ns = (int64_t)header->time_ns;
	thread->cpu = header->cpu;
}

static void take_stack(struct collector *collector, struct thread *thread,
		       const struct stack_event *event)
{
	thread->wait_stack = stacks_add(collector, thread->process, event);
	thread->wait_cpu_ns = event->usage.thread_cpu_ns;
	track_row(collector, thread);
	counters_set_memory(collector, thread->process, (int64_t)event->header.time_ns,
			    event->usage.resident_pages);
}

void waits_begin(struct collector *collector, struct thread *thread,
		 const struct stack_event *event)
{
	/* Otherwise a walk found it waiting, and nothing is known of its last spell on a CPU. */
	if (event->wait.begin_ns == event->header.time_ns && !event->wait.was_underway) {
		waits_note_running(thread, &event->header, event->wait.running_since_ns);
		end_running(collector, thread);
	}
	thread->running_until_ns = 0;
	thread->wait = event->wait;
	if (event->wait.was_underway)
		thread->wait.begin_ns = thread->seen_ns;
	take_stack(collector, thread, event);
}

void waits_wake(struct collector *collector, struct thread *thread, const struct stack_event *event)
{
	const struct waker *waker = &event->waker;
	struct thread *known = find_thread(collector, waker->tid);
	struct task_id tid =
		known ? track_of(collector, known)->tid : (struct task_id){ waker->tid };
	const char *name = waker->is_idle_task ? WAKER_INTERRUPT : "outside this PID namespace";
	uint32_t stack = stacks_add(collector, known ? known->process : NULL, event);

	thread->wait.woken_ns = event->header.time_ns;
	track_add_marker(
		collector, track_row(collector, thread),
		(struct new_marker){ MARKER_WAKEUP,
				     "Wakeup",
				     (int64_t)event->header.time_ns,
				     NO_TIME,
				     stack,
				     { [WAKEUP_WAKER_NAME] = text_value(
					       collector->chunk, waker->tid ? waker->name : name),
				       [WAKEUP_WAKER_TID] = { .task = tid } } });
}

void waits_end(struct collector *collector, struct thread *thread,
	       const struct wait_end_event *event)
{
	struct wait *wait = &thread->wait;
	bool is_same_wait = wait->was_underway ? event->wait.was_underway
					       : wait->begin_ns == event->wait.begin_ns;

	if (wait->begin_ns && is_same_wait) {
		wait->woken_ns = wait->reason == WAIT_CPU ? wait->begin_ns : event->wait.woken_ns;
		account(collector, thread, wait, (int64_t)event->header.time_ns, NULL);
	}
	waits_note_running(thread, &event->header, event->header.time_ns);
}

void waits_add_share(struct collector *collector, struct thread *thread,
		     const struct stack_event *event)
{
	waits_note_running(thread, &event->header, event->header.time_ns);
	take_stack(collector, thread, event);
	account(collector, thread, &event->wait_sample.wait, (int64_t)event->header.time_ns,
		&event->wait_sample);
}

void waits_flush(struct collector *collector, struct thread *thread, int64_t now_ns)
{
	if (thread->wait.begin_ns)
		account(collector, thread, &thread->wait, now_ns, NULL);
	else
		end_running(collector, thread);
}
