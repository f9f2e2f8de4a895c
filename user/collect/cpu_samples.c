#include "collect/cpu_samples.h"

#include "collect/counters.h"
#include "collect/cpu_tracks.h"
#include "collect/stacks.h"
#include "collect/tracks.h"
#include "collect/waits.h"

/*
 * The kernel adds to a running thread's CPU time only at a tick, which would make a steady thread
 * look as if it ran in bursts. So each sample counts as one interval, within what the kernel
 * allows.
 */
static uint64_t estimate_cpu_ns(const struct collector *collector, const struct thread *thread,
				uint64_t accounted_ns)
{
	uint64_t guess_ns = thread->cpu_ns + collector->interval_ns;

	return MIN(MAX(guess_ns, accounted_ns), accounted_ns + collector->options.tick_ns);
}

void cpu_samples_add(struct collector *collector, struct thread *thread,
		     const struct stack_event *event)
{
	struct process *process = thread->process;
	int64_t time_ns = (int64_t)event->header.time_ns;
	uint32_t stack = stacks_add(collector, process, event);

	if (stack == NO_INDEX)
		stack = chunk_add_label(collector->chunk, NO_INDEX, "[kernel]", CATEGORY_KERNEL);
	if (!event->wait.begin_ns)
		waits_note_running(thread, &event->header, event->wait.running_since_ns);
	track_add_sample(collector, thread, SERIES_CPU, time_ns, stack, 1,
			 estimate_cpu_ns(collector, thread, event->usage.thread_cpu_ns));
	counters_set_memory(collector, process, time_ns, event->usage.resident_pages);
	if (collector->options.cpu_tracks)
		cpu_tracks_add_sample(collector, thread, event->header.cpu, time_ns, stack);
	process->has_worked = true;
	collector->figures.samples++;
}
