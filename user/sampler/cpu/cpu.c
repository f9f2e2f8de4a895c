#include "sampler/cpu/cpu.h"

#include "base/clock.h"
#include "collect/counters.h"
#include "collect/stacks.h"
#include "collect/tracks.h"
#include "kernel/loader.h"
#include "sampler/cpu/cpu_account.h"
#include "sampler/cpu/timers.h"
#include "sampler/cpu_tracks.h"

struct cpu_sampler {
	struct sampler sampler;
	uint32_t first_rate_hz;
	bool has_cpu_tracks;
	struct timers timers;
	struct table balances;
};

struct cpu_thread {
	struct cpu_account account;
	int64_t unweighed_ns;		/* sampled time that has not yet made up an interval */
	uint32_t first_doubtful_sample; /* in its track, while the account has doubts */
};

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
static void take_back(struct collector *collector, struct thread *thread, struct cpu_thread *own,
		      int64_t refused_ns)
{
	if (!refused_ns)
		return;
	struct sample_vec *samples = &track_of(collector, thread)->samples;

	own->unweighed_ns -= refused_ns;
	for (size_t i = own->first_doubtful_sample; i < samples->count; i++) {
		struct profile_sample *sample = &samples->items[i];
		int64_t excess = MAX(whole_intervals(collector, -own->unweighed_ns), 0);
		uint64_t taken_ns = MIN(sample->value, (uint64_t)(excess * collector->interval_ns));

		if (sample->series != SERIES_CPU)
			continue;
		own->unweighed_ns += (int64_t)taken_ns;
		sample->value -= taken_ns;
		if (!sample->value)
			*sample = (struct profile_sample){ .time_ns = sample->time_ns,
							   .cpu_ns = sample->cpu_ns,
							   .stack = NO_INDEX };
	}
}

static void check(struct collector *collector, struct thread *thread, struct cpu_thread *own,
		  uint64_t kernel_ns, uint64_t lost_ns)
{
	/* Lost time has been reported already, and is no further difference. */
	cpu_account_add(&own->account, (int64_t)lost_ns, 0, true);
	take_back(collector, thread, own, cpu_account_check(&own->account, kernel_ns));
}

static void add_sample(const struct cpu_sampler *cpu, struct thread *thread, struct cpu_thread *own,
		       const struct stack_event *event)
{
	struct collector *collector = cpu->sampler.collector;
	const struct cpu_sample *sample = &event->sample;
	struct process *process = thread->process;
	int64_t time_ns = (int64_t)event->header.time_ns;
	uint32_t row_count = track_of(collector, thread)->samples.count;

	check(collector, thread, own, event->usage.thread_cpu_ns, sample->lost_ns);
	if (!own->account.doubtful_ns)
		own->first_doubtful_sample = row_count;
	cpu_account_add(&own->account, (int64_t)sample->weight_ns, (int64_t)sample->doubtful_ns,
			event->flags & CAPTURE_UNBROKEN);
	own->unweighed_ns += (int64_t)sample->weight_ns;
	int64_t weight = MIN(whole_intervals(collector, own->unweighed_ns), INT32_MAX);

	if (weight <= 0)
		return;
	own->unweighed_ns -= weight * collector->interval_ns;
	uint32_t stack = stacks_add(collector, process, event);

	if (stack == NO_INDEX)
		stack = chunk_add_label(collector->chunk, NO_INDEX, "[kernel]", CATEGORY_KERNEL);
	track_add_sample(collector, thread, SERIES_CPU, time_ns, stack, weight,
			 estimate_cpu_ns(collector, thread, event));
	/* A sample that another stands for adds to its time, but is no further evidence. */
	if (thread->stand_in_uses && stack == thread->stand_in)
		vec_last(&track_of(collector, thread)->samples)->count = 0;
	counters_set_memory(collector, process, time_ns, event->usage.resident_pages);
	if (cpu->has_cpu_tracks)
		cpu_tracks_add_sample(collector, thread, event->header.cpu, time_ns, stack, weight);
	process->has_worked = true;
	collector->figures.samples++;
}

static void handle(struct sampler *sampler, struct thread *thread, const struct event *event)
{
	struct cpu_thread *own = sampler_thread_state(sampler, thread);
	const struct task_event *task = (const void *)event;

	if (event->kind == EVENT_SAMPLE)
		add_sample((struct cpu_sampler *)sampler, thread, own, (const void *)event);
	else if (event->kind == EVENT_FORK)
		own->account.is_open = true;
	else if (event->kind == EVENT_GONE)
		check(sampler->collector, thread, own, task->usage.thread_cpu_ns, task->lost_ns);
}

/* The account goes on, in the next chunk or program. */
static void flush(struct sampler *sampler, struct thread *thread,
		  int64_t end_ns __attribute__((unused)))
{
	struct cpu_sampler *cpu = (struct cpu_sampler *)sampler;
	struct cpu_thread *own = sampler_thread_state(sampler, thread);
	struct collector *collector = sampler->collector;

	take_back(collector, thread, own, cpu_account_drop_doubts(&own->account));
	if (own->account.closed.charged_ns)
		cpu_account_transfer(
			&own->account, &cpu->balances,
			profile_intern(collector->chunk->profile, thread->process->name));
	/* What ran before sampling began has no samples to compare. */
	if (collector->chunk_serial == 1)
		own->account = (struct cpu_account){ 0 };
}

static void close_chunk(struct sampler *sampler)
{
	struct cpu_sampler *cpu = (struct cpu_sampler *)sampler;
	struct profile *profile = sampler->collector->chunk->profile;

	profile_add_text_fact(profile, "Recording", "Sampling event", "cpu-clock");
	cpu_balances_report(&cpu->balances, profile, sampler->collector->interval_ns);
}

static void load(struct sampler *sampler)
{
	loader_choose(sampler->loader, sampler->loader->programs->progs.on_sample, SCRATCH_SAMPLE);
}

/* A rate that cannot be had is refused while nothing has been changed yet. */
static struct error *attach(struct sampler *sampler)
{
	return timers_check_rate(((struct cpu_sampler *)sampler)->first_rate_hz);
}

static struct error *start(struct sampler *sampler, uint32_t rate_hz)
{
	struct programs *programs = sampler->loader->programs;

	TRY(timers_check_rate(rate_hz));
	programs->bss->status.interval_ns = NS_PER_SECOND / rate_hz;
	return timers_start(&((struct cpu_sampler *)sampler)->timers, libbpf_num_possible_cpus(),
			    bpf_program__fd(programs->progs.on_sample), rate_hz);
}

static struct error *follow_cpu(struct sampler *sampler, int cpu)
{
	return timers_follow_cpu(&((struct cpu_sampler *)sampler)->timers, cpu);
}

static void stop(struct sampler *sampler)
{
	timers_stop(&((struct cpu_sampler *)sampler)->timers);
}

static void deinit(struct sampler *sampler)
{
	table_deinit(&((struct cpu_sampler *)sampler)->balances);
}

struct sampler *cpu_sampler_create(const struct sampler_options *options)
{
	struct sampler hooks = {
		.load = load,
		.attach = attach,
		.start = start,
		.follow_cpu = follow_cpu,
		.stop = stop,
		.detach = stop,
		.handle = handle,
		.flush = flush,
		.close_chunk = close_chunk,
		.deinit = deinit,
		.thread_bytes = sizeof(struct cpu_thread),
	};

	return &NEW(struct cpu_sampler, hooks, options->rate_hz, options->cpu_tracks,
		    .balances = CPU_BALANCES_INIT)
			->sampler;
}
