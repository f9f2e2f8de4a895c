#include "sampler/event/events.h"

#include <bpf/bpf.h>
#include <math.h>

#include "abi/counter.h"
#include "collect/counters.h"
#include "collect/stacks.h"
#include "collect/tracks.h"
#include "kernel/event_name.h"
#include "kernel/loader.h"
#include "kernel/sysctl.h"
#include "profile/advice.h"
#include "profile/event_facts.h"
#include "profile/measure.h"
#include "sampler/event/counter.h"

#define RATE_LIMIT_SYSCTL "kernel/perf_event_max_sample_rate"

/* Since the recording began. */
struct account {
	struct counter_totals reading;
	uint64_t seen, lost, throttles;
};

struct sampled_event {
	struct counter counter;
	struct account reported;
	uint32_t series; /* in the open chunk */
};

struct event_sampler {
	struct sampler sampler;
	VEC(struct sampled_event) events;
	struct error *refusal; /* of the first name that is no event's */
	struct bpf_link *irq_work;
	long rate_limit_hz;
};

static struct bpf_program *program_for(const struct sampler *sampler, const struct counter *counter)
{
	const struct programs *programs = sampler->loader->programs;

	return counter_interrupts(counter) ? programs->progs.on_overflow : programs->progs.on_event;
}

static void load(struct sampler *sampler)
{
	vec_for_each(event, &((struct event_sampler *)sampler)->events) {
		loader_choose(sampler->loader, program_for(sampler, &event->counter),
			      SCRATCH_SAMPLE);
		if (counter_interrupts(&event->counter))
			loader_choose(sampler->loader, sampler->loader->programs->progs.on_irq_work,
				      SCRATCH_SCHEDULER);
	}
}

static struct error *attach(struct sampler *sampler)
{
	struct event_sampler *own = (struct event_sampler *)sampler;
	const struct bpf_program *program = sampler->loader->programs->progs.on_irq_work;

	TRY(TAKE(own->refusal));
	vec_for_each(event, &own->events)
		TRY(counter_check(&event->counter));
	own->rate_limit_hz = sysctl_number(RATE_LIMIT_SYSCTL, 0);
	if (!bpf_program__autoload(program))
		return NULL;
	/* The first is x86's, and the second Arm's. */
	own->irq_work = bpf_program__attach_raw_tracepoint(program, "irq_work_entry")
				?: bpf_program__attach_raw_tracepoint(program, "ipi_entry");
	return own->irq_work ? NULL
			     : error_errno(errno, "cannot sample a counter without the tracepoint "
						  "irq_work_entry or ipi_entry");
}

static struct error *start(struct sampler *sampler, uint32_t rate_hz)
{
	vec_for_each(event, &((struct event_sampler *)sampler)->events)
		TRY(counter_open(&event->counter, program_for(sampler, &event->counter), rate_hz));
	return NULL;
}

static struct error *follow_cpu(struct sampler *sampler, int cpu)
{
	vec_for_each(event, &((struct event_sampler *)sampler)->events)
		TRY(counter_follow_cpu(&event->counter, cpu));
	return NULL;
}

static void stop(struct sampler *sampler)
{
	vec_for_each(event, &((struct event_sampler *)sampler)->events)
		counter_close(&event->counter);
}

static void detach(struct sampler *sampler)
{
	stop(sampler);
	bpf_link__destroy(TAKE(((struct event_sampler *)sampler)->irq_work));
}

static void handle(struct sampler *sampler, struct thread *thread, const struct event *event)
{
	const struct event_sampler *own = (struct event_sampler *)sampler;
	const struct stack_event *sample = (const void *)event;
	struct collector *collector = sampler->collector;

	if (event->kind != EVENT_COUNT)
		return;
	track_add_count(collector, thread, own->events.items[sample->count.number].series,
			(int64_t)event->time_ns, stacks_add(collector, thread->process, sample),
			sample->count.weight);
	counters_set_memory(collector, thread->process, (int64_t)event->time_ns,
			    sample->usage.resident_pages);
}

/* The program's figures are read last, so that no event seems to have escaped it meanwhile. */
static struct account take_account(const struct sampler *sampler, const struct counter *counter)
{
	struct account account = { counter_total(counter) };
	int cpu_count = libbpf_num_possible_cpus();
	AUTO_FREE struct event_tally *tallies = xcalloc(cpu_count, sizeof(*tallies));

	bpf_map_lookup_elem(bpf_map__fd(sampler->loader->programs->maps.event_tallies),
			    &counter->number, tallies);
	for (int cpu = 0; cpu < cpu_count; cpu++) {
		account.seen += tallies[cpu].seen;
		account.lost += tallies[cpu].lost;
		account.throttles += tallies[cpu].throttles;
	}
	return account;
}

static void scale_series(struct profile *profile, uint32_t series, double factor)
{
	vec_for_each(thread, &profile->threads)
		vec_for_each(sample, &thread->samples)
			if (sample->series == series)
				sample->value = llrint((double)sample->value * factor);
}

static void settle(const struct sampler *sampler, struct sampled_event *event)
{
	struct profile *profile = sampler->collector->chunk->profile;
	struct account then = event->reported, now = take_account(sampler, &event->counter);
	struct event_facts facts = {
		.counted = (double)(now.reading.count - then.reading.count),
		.seen = (double)(now.seen - then.seen),
		.lost = (double)(now.lost - then.lost),
		.throttles = (double)(now.throttles - then.throttles),
		.enabled_ms =
			(double)(now.reading.enabled_ns - then.reading.enabled_ns) / NS_PER_MS,
		.running_ms =
			(double)(now.reading.running_ns - then.reading.running_ns) / NS_PER_MS,
	};

	event->reported = now;
	/* Events that take turns at the processor's counters could not be compared otherwise. */
	if (facts.running_ms > 0 && facts.running_ms < facts.enabled_ms)
		scale_series(profile, event->series, facts.enabled_ms / facts.running_ms);
	event_facts_add(profile, event->counter.name, &facts);
	if (!event->counter.lacking_cpu_count)
		return;
	AUTO_FREE char *advice = xasprintf("%u of the CPUs do not have the event %s, so it is not "
					   "counted there.",
					   event->counter.lacking_cpu_count, event->counter.name);

	profile_advise(profile, event->counter.name, advice, 0);
}

static void close_chunk(struct sampler *sampler)
{
	struct event_sampler *own = (struct event_sampler *)sampler;
	long limit_hz = own->irq_work ? sysctl_number(RATE_LIMIT_SYSCTL, 0) : own->rate_limit_hz;

	if (!sampler->loader)
		return;
	vec_for_each(event, &own->events)
		settle(sampler, event);
	if (limit_hz >= own->rate_limit_hz)
		return;
	AUTO_FREE char *advice =
		xasprintf("The kernel found counters' interrupts slow, and lowered "
			  "kernel.perf_event_max_sample_rate from %ld. --no-kernel-stacks makes "
			  "them shorter.",
			  own->rate_limit_hz);

	profile_advise(sampler->collector->chunk->profile, "Sample rate", advice, 0);
}

static void open_chunk(struct sampler *sampler, const struct chunk *sealed __attribute__((unused)))
{
	vec_for_each(event, &((struct event_sampler *)sampler)->events)
		event->series = profile_name_series(sampler->collector->chunk->profile,
						    event->counter.name, UNIT_COUNT);
}

static void deinit(struct sampler *sampler)
{
	struct event_sampler *own = (struct event_sampler *)sampler;

	vec_free(&own->events);
	error_destroy(own->refusal);
}

struct sampler *event_sampler_create(const struct sampler_options *options)
{
	struct event_sampler own = { {
		.load = load,
		.attach = attach,
		.start = start,
		.follow_cpu = follow_cpu,
		.stop = stop,
		.detach = detach,
		.handle = handle,
		.close_chunk = close_chunk,
		.open_chunk = open_chunk,
		.deinit = deinit,
	} };

	vec_for_each(name, &options->events) {
		struct counter counter = { *name, own.events.count };

		if (event_is_tracepoint(*name))
			continue;
		error_keep_first(&own.refusal,
				 counter_refusal(event_find(*name, &counter.attributes), *name));
		vec_push(&own.events, (struct sampled_event){ counter });
	}
	return own.events.count ? xduplicate(&own, sizeof(own)) : NULL;
}
