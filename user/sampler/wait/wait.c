#include "sampler/wait/wait.h"

#include <bpf/bpf.h>

#include "base/clock.h"
#include "collect/attributes.h"
#include "collect/counters.h"
#include "collect/stacks.h"
#include "collect/tracks.h"
#include "kernel/loader.h"
#include "profile/coarsen.h"
#include "sampler/cpu_tracks.h"

enum {
	STASH_BYTES_PER_CPU = 512 << 10,
	SMALLEST_STASH_BYTES = 4 << 20,
	LARGEST_STASH_BYTES = 32 << 20,
};

struct wait_sampler {
	struct sampler sampler;
	bool has_cpu_tracks, is_sparing;
	uint64_t earlier_thinned_waits;
};

struct waiter {
	/* These are set for each call, as an exec moves the rest to another thread. */
	const struct wait_sampler *sampler;
	struct thread *thread;
	/* The spell on a CPU that it was last seen in; `running_until_ns` is 0 if there is none. */
	int64_t running_since_ns, running_until_ns;
	uint32_t cpu;
	/* The wait in progress, if `wait.begin_ns` is not 0. */
	struct wait wait;
	uint32_t wait_stack;
	uint64_t wait_cpu_ns;			 /* its CPU time when that began */
	int64_t unweighed_ns[WAIT_REASON_COUNT]; /* waiting that has not yet made up an interval */
};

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

static void weigh(struct collector *collector, struct waiter *waiter, struct spell spell)
{
	int64_t *unweighed_ns = &waiter->unweighed_ns[spell.reason];

	*unweighed_ns += spell.credit_ns;
	int64_t weight = whole_intervals(collector, *unweighed_ns);

	if (weight <= 0)
		return;
	*unweighed_ns -= weight * collector->interval_ns;
	uint32_t stack = chunk_add_label(collector->chunk, waiter->wait_stack,
					 idle_frames[spell.reason], CATEGORY_IDLE);

	/* A row at each end shows a long wait's extent on a timeline. */
	int64_t first_weight =
		spell.to_ns - spell.from_ns < collector->interval_ns ? MIN(weight, INT32_MAX) : 1;

	track_add_sample(collector, waiter->thread, SERIES_WAIT, spell.from_ns, stack, first_weight,
			 waiter->wait_cpu_ns);
	for (weight -= first_weight; weight > 0; weight -= INT32_MAX)
		track_add_sample(collector, waiter->thread, SERIES_WAIT, spell.to_ns, stack,
				 MIN(weight, INT32_MAX), 0);
}

/* Where only long waits have markers, the last digits of their times would fill the store. */
static int64_t marker_time(const struct collector *collector, const struct waiter *waiter,
			   int64_t time_ns)
{
	int64_t step_ns = MIN(coarse_step_ns(collector->interval_ns), NS_PER_MS);

	return time_ns -
	       (waiter->sampler->is_sparing ? chunk_time(collector, time_ns) % step_ns : 0);
}

static bool has_markers(const struct collector *collector, const struct waiter *waiter,
			int64_t time_ns)
{
	return !waiter->sampler->is_sparing ||
	       waiter->thread->process->start_ns <
		       time_ns - UNMARKED_INTERVALS * collector->interval_ns;
}

static void mark(struct collector *collector, struct waiter *waiter, const struct wait *wait,
		 struct spell spell)
{
	bool is_blocked = spell.reason != WAIT_CPU;
	const char *reason = spell.reason == WAIT_IO ? "waiting for I/O" : "sleeping";

	if (!is_blocked)
		reason = wait->reason == WAIT_CPU ? "preempted" : "woken";
	track_add_marker(collector, track_row(collector, waiter->thread),
			 (struct new_marker){ is_blocked ? MARKER_BLOCKED : MARKER_RUNNABLE,
					      is_blocked ? "Blocked" : "Runnable",
					      marker_time(collector, waiter, spell.from_ns),
					      marker_time(collector, waiter, spell.to_ns),
					      is_blocked ? waiter->wait_stack : NO_INDEX,
					      { text_value(collector->chunk, reason) } });
}

/*
 * Accounts for the part of a wait that lies in the open chunk. If the wait was thinned, `share` has
 * the time that each of its two spells stands for.
 */
static void account(struct collector *collector, struct waiter *waiter, const struct wait *wait,
		    int64_t end_ns, const struct wait_sample *share)
{
	int64_t earliest_ns = MAX(collector->begin.event_ns, waiter->thread->seen_ns);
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
		weigh(collector, waiter, *spell);
		if ((!share || length_ns >= NOTABLE_WAIT_NS) &&
		    has_markers(collector, waiter, spell->to_ns))
			mark(collector, waiter, wait, *spell);
		if (length_ns >= NOTABLE_WAIT_NS && spell->reason != WAIT_CPU)
			waiter->thread->process->has_worked = true;
	}
}

static void end_running(struct collector *collector, struct waiter *waiter)
{
	int64_t since_ns = MAX(waiter->running_since_ns, waiter->thread->seen_ns);

	if (waiter->running_until_ns > collector->begin.event_ns && !waiter->sampler->is_sparing) {
		track_add_marker(collector, track_row(collector, waiter->thread),
				 (struct new_marker){ MARKER_AWAKE,
						      "Awake",
						      since_ns,
						      waiter->running_until_ns,
						      NO_INDEX,
						      { { .number = waiter->cpu } } });
		if (waiter->sampler->has_cpu_tracks)
			cpu_tracks_add_spell(collector, waiter->thread, waiter->cpu, since_ns,
					     waiter->running_until_ns);
	}
	waiter->running_until_ns = 0;
}

/* A wait that is still open has lost its end, and so counts for nothing. */
static void note_running(struct waiter *waiter, const struct event *header, uint64_t since_ns)
{
	waiter->wait.begin_ns = 0;
	waiter->running_since_ns = (int64_t)since_ns;
	waiter->running_until_ns = (int64_t)header->time_ns;
	waiter->cpu = header->cpu;
}

static void take_stack(struct collector *collector, struct waiter *waiter,
		       const struct stack_event *event)
{
	waiter->wait_stack = stacks_add(collector, waiter->thread->process, event);
	waiter->wait_cpu_ns = event->usage.thread_cpu_ns;
	track_row(collector, waiter->thread);
	counters_set_memory(collector, waiter->thread->process, (int64_t)event->header.time_ns,
			    event->usage.resident_pages);
}

static void begin_wait(struct collector *collector, struct waiter *waiter,
		       const struct stack_event *event)
{
	/* Otherwise a walk found it waiting, and nothing is known of its last spell on a CPU. */
	if (event->wait.begin_ns == event->header.time_ns && !event->wait.was_underway) {
		note_running(waiter, &event->header, event->wait.running_since_ns);
		end_running(collector, waiter);
	}
	waiter->running_until_ns = 0;
	waiter->wait = event->wait;
	if (event->wait.was_underway)
		waiter->wait.begin_ns = waiter->thread->seen_ns;
	take_stack(collector, waiter, event);
}

static void wake(struct collector *collector, struct waiter *waiter,
		 const struct stack_event *event)
{
	const struct waker *waker = &event->waker;

	waiter->wait.woken_ns = event->header.time_ns;
	if (!has_markers(collector, waiter, (int64_t)event->header.time_ns))
		return;
	struct thread *known = find_thread(collector, waker->tid);
	struct task_id tid =
		known ? track_of(collector, known)->tid : (struct task_id){ waker->tid };
	const char *name = waker->is_idle_task ? WAKER_INTERRUPT : "outside this PID namespace";
	uint32_t stack = stacks_add(collector, known ? known->process : NULL, event);

	track_add_marker(
		collector, track_row(collector, waiter->thread),
		(struct new_marker){ MARKER_WAKEUP,
				     "Wakeup",
				     marker_time(collector, waiter, (int64_t)event->header.time_ns),
				     NO_TIME,
				     stack,
				     { [WAKEUP_WAKER_NAME] = text_value(
					       collector->chunk, waker->tid ? waker->name : name),
				       [WAKEUP_WAKER_TID] = { .task = tid } } });
}

static void end_wait(struct collector *collector, struct waiter *waiter,
		     const struct wait_end_event *event)
{
	struct wait *wait = &waiter->wait;
	bool is_same_wait = wait->was_underway ? event->wait.was_underway
					       : wait->begin_ns == event->wait.begin_ns;

	if (wait->begin_ns && is_same_wait) {
		wait->woken_ns = wait->reason == WAIT_CPU ? wait->begin_ns : event->wait.woken_ns;
		account(collector, waiter, wait, (int64_t)event->header.time_ns, NULL);
	}
	note_running(waiter, &event->header, event->header.time_ns);
}

static void add_share(struct collector *collector, struct waiter *waiter,
		      const struct stack_event *event)
{
	note_running(waiter, &event->header, event->header.time_ns);
	take_stack(collector, waiter, event);
	account(collector, waiter, &event->wait_sample.wait, (int64_t)event->header.time_ns,
		&event->wait_sample);
}

static struct waiter *waiter_of(const struct sampler *sampler, struct thread *thread)
{
	struct waiter *waiter = sampler_thread_state(sampler, thread);

	waiter->sampler = (const struct wait_sampler *)sampler;
	waiter->thread = thread;
	return waiter;
}

/* Writes out the spell on a CPU, or the wait so far. One whose end was lost counts for nothing. */
static void flush(struct sampler *sampler, struct thread *thread, int64_t end_ns)
{
	struct waiter *waiter = waiter_of(sampler, thread);

	if (end_ns == NO_TIME)
		waiter->wait.begin_ns = 0;
	if (waiter->wait.begin_ns)
		account(sampler->collector, waiter, &waiter->wait, end_ns, NULL);
	else
		end_running(sampler->collector, waiter);
}

static void handle(struct sampler *sampler, struct thread *thread, const struct event *event)
{
	struct waiter *waiter = waiter_of(sampler, thread);
	const struct stack_event *stack = (const void *)event;

	if (event->kind == EVENT_SAMPLE && !stack->sample.wait.begin_ns)
		note_running(waiter, event, stack->sample.wait.running_since_ns);
	else if (event->kind == EVENT_WAIT_BEGIN)
		begin_wait(sampler->collector, waiter, stack);
	else if (event->kind == EVENT_WAKEUP)
		wake(sampler->collector, waiter, stack);
	else if (event->kind == EVENT_WAIT_END)
		end_wait(sampler->collector, waiter, (const struct wait_end_event *)event);
	else if (event->kind == EVENT_WAIT_SAMPLE)
		add_share(sampler->collector, waiter, stack);
	else if (event->kind == EVENT_EXIT)
		note_running(waiter, event, ((const struct task_event *)event)->running_since_ns);
	else if (event->kind == EVENT_DROPPED)
		flush(sampler, thread, (int64_t)event->time_ns);
}

static void open_chunk(struct sampler *sampler, const struct chunk *sealed)
{
	table_for_each(struct live_entry, entry, &sampler->collector->threads) {
		struct thread *thread = entry->task;
		struct waiter *waiter = waiter_of(sampler, thread);
		struct chunk *chunk = sampler->collector->chunk;

		if (!waiter->wait.begin_ns)
			continue;
		waiter->wait_stack = chunk_copy_stack(chunk, NO_INDEX, sealed, waiter->wait_stack);
		thread->attributes =
			attributes_carry(sampler->collector, thread, sealed, thread->attributes);
	}
}

static void close_chunk(struct sampler *sampler)
{
	if (!sampler->loader)
		return;
	struct wait_sampler *waits = (struct wait_sampler *)sampler;
	int cpu_count = libbpf_num_possible_cpus();
	AUTO_FREE struct switch_budget *budgets = xcalloc(cpu_count, sizeof(*budgets));
	uint64_t thinned = 0;

	bpf_map_lookup_elem(bpf_map__fd(sampler->loader->programs->maps.budgets), &(uint32_t){ 0 },
			    budgets);
	for (int cpu = 0; cpu < cpu_count; cpu++)
		thinned += budgets[cpu].thinned_waits;
	profile_add_number_fact(sampler->collector->chunk->profile, QUALITY_SECTION,
				QUALITY_WAITS_WITHOUT_MARKERS, "integer",
				(double)(thinned - waits->earlier_thinned_waits));
	waits->earlier_thinned_waits = thinned;
}

static void load(struct sampler *sampler)
{
	struct loader *loader = sampler->loader;
	struct programs *programs = loader->programs;
	struct bpf_settings *settings = &programs->rodata->settings;
	uint64_t bytes = MAX(loader->cpus->count * STASH_BYTES_PER_CPU, SMALLEST_STASH_BYTES);

	settings->off_cpu = true;
	settings->spares_waits = ((struct wait_sampler *)sampler)->is_sparing;
	settings->stash_bytes = power_of_two_from(MIN(bytes, LARGEST_STASH_BYTES));
	bpf_map__set_value_size(programs->maps.stash, settings->stash_bytes + STASH_LIMIT_BYTES);
	loader_choose(loader, programs->progs.on_switch, SCRATCH_SCHEDULER);
	loader_choose(loader, programs->progs.on_waking, SCRATCH_SCHEDULER);
}

static struct error *start(struct sampler *sampler, uint32_t rate_hz __attribute__((unused)))
{
	TRY(ATTACH(sampler->loader->programs, on_waking));
	return ATTACH(sampler->loader->programs, on_switch);
}

struct sampler *wait_sampler_create(const struct sampler_options *options)
{
	struct sampler hooks = {
		.load = load,
		.start = start,
		.handle = handle,
		.flush = flush,
		.close_chunk = close_chunk,
		.open_chunk = open_chunk,
		.thread_bytes = sizeof(struct waiter),
	};

	return options->off_cpu ? &NEW(struct wait_sampler, hooks, options->cpu_tracks,
				       options->spares_waits)
					   ->sampler
				: NULL;
}
