#include "sampler/cpu/cpu.h"

#include "collect/counters.h"
#include "sampler/cpu_tracks.h"
#include "collect/stacks.h"
#include "collect/tracks.h"
#include "sampler/wait/wait.h"

/*
 * The kernel adds to a running thread's CPU time only at a tick, which would make a steady thread
 * look as if it ran in bursts. So each sample counts as its weight, within what the kernel allows.
 */
static uint64_t estimate_cpu_ns(const struct collector *collector, const struct thread *thread,
				const struct stack_event *event)
{
	uint64_t guess_ns = thread->cpu_ns + event->sample.weight_ns - event->sample.doubtful_ns;
	uint64_t accounted_ns = event->usage.thread_cpu_ns;

	return MIN(MAX(guess_ns, accounted_ns), accounted_ns + collector->options.host.tick_ns);
}

/* Takes time that the kernel did not charge out of the samples, from the first doubtful one on. */
static void take_back(struct collector *collector, struct thread *thread, int64_t refused_ns)
{
	if (!refused_ns)
		return;
	struct sample_vec *samples = &track_of(collector, thread)->samples;

	thread->unweighed_cpu_ns -= refused_ns;
	for (size_t i = thread->first_doubtful_sample; i < samples->count; i++) {
		struct profile_sample *sample = &samples->items[i];
		int64_t excess = MAX(whole_intervals(collector, -thread->unweighed_cpu_ns), 0);
		uint64_t taken_ns = MIN(sample->value, (uint64_t)(excess * collector->interval_ns));

		if (sample->series != SERIES_CPU)
			continue;
		thread->unweighed_cpu_ns += (int64_t)taken_ns;
		sample->value -= taken_ns;
		if (!sample->value)
			*sample = (struct profile_sample){ .time_ns = sample->time_ns,
							   .cpu_ns = sample->cpu_ns,
							   .stack = NO_INDEX };
	}
}

static void check(struct collector *collector, struct thread *thread, uint64_t kernel_ns,
		  uint64_t lost_ns)
{
	/* Lost time has been reported already, and is no further difference. */
	cpu_account_add(&thread->account, (int64_t)lost_ns, 0, true);
	take_back(collector, thread, cpu_account_check(&thread->account, kernel_ns));
}

void cpu_samples_add(struct collector *collector, struct thread *thread,
		     const struct stack_event *event)
{
	const struct cpu_sample *sample = &event->sample;
	struct process *process = thread->process;
	int64_t time_ns = (int64_t)event->header.time_ns;
	uint32_t row_count = track_of(collector, thread)->samples.count;

	if (!sample->wait.begin_ns)
		waits_note_running(thread, &event->header, sample->wait.running_since_ns);
	check(collector, thread, event->usage.thread_cpu_ns, sample->lost_ns);
	if (!thread->account.doubtful_ns)
		thread->first_doubtful_sample = row_count;
	cpu_account_add(&thread->account, (int64_t)sample->weight_ns, (int64_t)sample->doubtful_ns,
			event->flags & CAPTURE_UNBROKEN);
	thread->unweighed_cpu_ns += (int64_t)sample->weight_ns;
	int64_t weight = MIN(whole_intervals(collector, thread->unweighed_cpu_ns), INT32_MAX);

	if (weight <= 0)
		return;
	thread->unweighed_cpu_ns -= weight * collector->interval_ns;
	uint32_t stack = stacks_add(collector, process, event);

	if (stack == NO_INDEX)
		stack = chunk_add_label(collector->chunk, NO_INDEX, "[kernel]", CATEGORY_KERNEL);
	track_add_sample(collector, thread, SERIES_CPU, time_ns, stack, weight,
			 estimate_cpu_ns(collector, thread, event));
	/* A sample that another stands for adds to its time, but is no further evidence. */
	if (thread->stand_in_uses && stack == thread->stand_in)
		vec_last(&track_of(collector, thread)->samples)->count = 0;
	counters_set_memory(collector, process, time_ns, event->usage.resident_pages);
	if (collector->options.cpu_tracks)
		cpu_tracks_add_sample(collector, thread, event->header.cpu, time_ns, stack, weight);
	process->has_worked = true;
	collector->figures.samples++;
}

void cpu_samples_end(struct collector *collector, struct thread *thread,
		     const struct task_event *event)
{
	check(collector, thread, event->usage.thread_cpu_ns, event->lost_ns);
	track_settle_cpu(collector, thread, event->usage.thread_cpu_ns);
}

void cpu_samples_flush(struct collector *collector, struct thread *thread)
{
	take_back(collector, thread, cpu_account_drop_doubts(&thread->account));
	if (thread->account.closed.charged_ns)
		cpu_account_transfer(
			&thread->account, &collector->cpu_balances,
			profile_intern(collector->chunk->profile, thread->process->name));
	/* What ran before sampling began has no samples to compare. */
	if (!collector->is_sampling)
		thread->account = (struct cpu_account){ 0 };
}
