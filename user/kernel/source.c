#include "kernel/source.h"

#include <bpf/bpf.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "base/clock.h"
#include "kernel/loader.h"
#include "kernel/mapping_rings.h"
#include "kernel/runtime_programs.h"
#include "kernel/task_walk.h"
#include "process/proc.h"

/* In a storm, waits that last this long get their stacks from a walk, at most this often. */
#define LONG_WAIT_NS (50 * NS_PER_MS)
#define WAIT_WALK_GAP_NS (500 * NS_PER_MS)

/* A walk stops when the ring fills. This many reach some hundred thousand threads. */
enum {
	WALK_PASS_LIMIT = 256
};

enum {
	CPUS_PER_READER = 16
};

struct source {
	struct loader loader;
	struct programs *programs; /* the loader's */
	struct runtime_programs runtimes;
	bool has_older_targets;
	volatile struct bpf_status *status;
	struct merge merge;
	struct mapping_rings mappings;
	struct sampler *samplers;
	bool is_sampling;
	int epoll_fd;
	uint32_t rate_hz;
	int64_t clock_offset_ns;
	int64_t last_wait_walk_ns;
	uint64_t reported_lost_samples, reported_lost_sample_ns, reported_lost_events;
	batch_handler *handle;
	void *context;
};

uint32_t source_default_ring_count(void)
{
	return MIN(howmany(sysconf(_SC_NPROCESSORS_ONLN), CPUS_PER_READER), STACK_RING_LIMIT);
}

static int64_t source_now_ns(const struct source *source)
{
	return clock_ns(CLOCK_MONOTONIC) - source->clock_offset_ns;
}

static bool take_flag(volatile uint32_t *flag)
{
	return *flag && __atomic_exchange_n(flag, false, __ATOMIC_ACQ_REL);
}

static void report_losses(struct source *source)
{
	volatile struct bpf_status *status = source->status;
	struct loss_event loss = {
		.samples = status->lost_samples - source->reported_lost_samples,
		.sample_ns = status->lost_sample_ns - source->reported_lost_sample_ns,
		.events = status->lost_events - source->reported_lost_events,
	};

	if (!loss.samples && !loss.events)
		return;
	source->reported_lost_samples += loss.samples;
	source->reported_lost_sample_ns += loss.sample_ns;
	source->reported_lost_events += loss.events;
	uint64_t first_ns = __atomic_exchange_n(&status->first_loss_ns, 0, __ATOMIC_ACQ_REL);

	loss.header = (struct event){ .time_ns = first_ns ?: (uint64_t)source_now_ns(source),
				      .tid = status->last_loss_tid,
				      .kind = EVENT_LOSS };
	loss.end_ns = MAX(status->last_loss_ns, loss.header.time_ns);
	source->handle(source->context, &(struct record){ &loss.header, sizeof(loss) }, 1);
}

/* Adds to `changed` each CPU whose ring it opens or closes. */
static struct error *watch_cpus(struct source *source, struct u32_vec *changed)
{
	struct cpu_seat *seats = source->programs->bss->cpu_seats;

	for (uint32_t cpu = 0; cpu < source->mappings.rings.count; cpu++) {
		const struct mapping_ring *ring = &source->mappings.rings.items[cpu];
		bool was_open = ring->buffer;

		if (!__atomic_exchange_n(&seats[cpu].is_leaving, false, __ATOMIC_ACQ_REL) &&
		    was_open)
			continue;
		TRY(mapping_rings_reopen(&source->mappings, cpu));
		if (was_open || ring->buffer)
			vec_push(changed, cpu);
	}
	return loader_seat_cpus(&source->loader) ?: scratch_settle(&source->loader.scratch);
}

/* A CPU that came or went has made mappings unwatched. Most of its steps change nothing for us. */
static struct error *follow_hotplug(struct source *source)
{
	uint64_t since_ns =
		__atomic_exchange_n(&source->status->cpus_changed_ns, 0, __ATOMIC_ACQ_REL);
	CLEANUP(vec_free) struct u32_vec changed = { 0 };

	TRY(watch_cpus(source, &changed));
	if (changed.count && since_ns)
		mapping_rings_note_loss(&source->mappings, since_ns, 0);
	if (!source->is_sampling)
		return NULL;
	vec_for_each(cpu, &changed)
		samplers_with(follow_cpu, sampler, source->samplers)
			TRY(sampler->follow_cpu(sampler, (int)*cpu));
	return NULL;
}

/* Mappings are fetched between batches too, as their rings are small. */
static struct error *drain(struct source *source)
{
	uint64_t horizon_ns = source_now_ns(source);
	struct merge *merge = &source->merge;

	if (source->status->cpus_changed_ns)
		TRY(follow_hotplug(source));
	for (bool has_more = true; has_more; merge_release(merge)) {
		mapping_rings_fetch(&source->mappings);
		has_more = merge_take_batch(merge, horizon_ns);
		if (merge->batch.count)
			source->handle(source->context, merge->batch.items, merge->batch.count);
	}
	report_losses(source);
	return NULL;
}

static struct error *walk_once(struct source *source)
{
	struct bpf_program *program = source->programs->progs.walk_tasks;
	struct bpf_link **link = &source->programs->links.walk_tasks;
	uint32_t id = 0;

	if (!*link) {
		TRY(loader_need(&source->loader, &program, SCRATCH_WALK));
		TRY(loader_attach(program, link));
	}
	TRY(runtime_programs_catch_up(&source->runtimes));
	TRY(task_walk_run(&source->loader, *link, id));
	vec_for_each(runtime, &source->runtimes.runtimes) {
		id++;
		if (runtime->walk)
			TRY(task_walk_run(&source->loader, runtime->walk, id));
	}
	return NULL;
}

static struct error *walk(struct source *source, bool reconsiders, int64_t youngest_wait_ns)
{
	source->status->youngest_wait_ns = youngest_wait_ns;
	source->status->walk_reconsiders = take_flag(&source->status->walk_wanted) || reconsiders;
	source->status->waits_pending = false;
	memset((void *)source->status->stalled_pids, 0, sizeof(source->status->stalled_pids));
	source->last_wait_walk_ns = source_now_ns(source);
	for (int pass = 0; pass < WALK_PASS_LIMIT; pass++) {
		source->status->walk_was_cut = false;
		TRY(walk_once(source));
		TRY(drain(source));
		if (!source->status->walk_was_cut)
			break;
	}
	return NULL;
}

/* Ends come before beginnings, so that no task is seen to start and never to stop. */
static struct error *attach_lifetime_hooks(struct programs *programs)
{
	TRY(ATTACH(programs, on_task_free));
	TRY(ATTACH(programs, on_task_exit));
	TRY(ATTACH(programs, on_exec));
	TRY(ATTACH(programs, on_rename));
	TRY(ATTACH(programs, on_rename_filtered));
	TRY(ATTACH(programs, on_fork));
	TRY(ATTACH(programs, on_fork_filtered));
	TRY(ATTACH(programs, on_cgroup_change));
	TRY(ATTACH(programs, on_cgroup_change_filtered));
	return ATTACH(programs, on_cpu_hotplug);
}

static struct error *add_ring(struct source *source, const struct bpf_map *map)
{
	/* A ring is readable whenever it holds anything, so only its wake-ups may count. */
	epoll_ctl(source->epoll_fd, EPOLL_CTL_ADD, bpf_map__fd(map),
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	return ring_init(vec_extend(&source->merge.rings, 1), bpf_map__fd(map),
			 bpf_map__max_entries(map));
}

struct error *source_create(const struct source_options *options, struct source **out)
{
	struct source *source = *out = xcalloc(1, sizeof(*source));

	*source = (struct source){
		.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
		.runtimes.loader = &source->loader,
		.samplers = options->samplers,
		.has_older_targets = has_older_targets(options),
		.rate_hz = options->rate_hz,
		.clock_offset_ns = proc_clock_offset_ns(task_here(getpid())),
		.handle = options->handle,
		.context = options->context,
	};
	if (source->epoll_fd < 0)
		return error_errno(errno, "cannot create an epoll descriptor");
	if (!getenv("PLUMBLINE_BPF_LOG"))
		libbpf_set_print(NULL);
	samplers_with(wants_mappings_at_once, sampler, source->samplers)
		source->mappings.wakes_at_once = true;
	TRY(mapping_rings_init(&source->mappings, &source->merge, source->epoll_fd,
			       source->clock_offset_ns));
	TRY(loader_init(&source->loader, options, &source->mappings.cpus));
	source->programs = source->loader.programs;
	source->status = &source->programs->bss->status;
	TRY(add_ring(source, source->programs->maps.lifetime_ring));
	for (uint32_t i = 0; i < options->ring_count; i++)
		TRY(add_ring(source, loader_stack_ring(source->programs, i)));
	samplers_with(attach, sampler, source->samplers)
		TRY(sampler->attach(sampler));
	TRY(attach_lifetime_hooks(source->programs));
	TRY(follow_hotplug(source));
	return source->has_older_targets ? walk(source, true, 0) : NULL;
}

void source_destroy(struct source *source)
{
	source_detach(source);
	runtime_programs_deinit(&source->runtimes);
	loader_deinit(&source->loader);
	closep(&source->epoll_fd);
	free(source);
}

struct error *source_set_rate(struct source *source, uint32_t rate_hz)
{
	source->rate_hz = rate_hz;
	samplers_with(start, sampler, source->samplers)
		TRY(sampler->start(sampler, rate_hz));
	return NULL;
}

struct error *source_start(struct source *source)
{
	TRY(source_set_rate(source, source->rate_hz));
	source->status->recording = source->is_sampling = true;
	if (source->programs->rodata->settings.off_cpu && source->has_older_targets)
		TRY(walk(source, false, 0));
	return NULL;
}

void source_stop_sampling(struct source *source)
{
	source->is_sampling = false;
	samplers_with(stop, sampler, source->samplers)
		sampler->stop(sampler);
}

void source_detach(struct source *source)
{
	samplers_with(detach, sampler, source->samplers)
		sampler->detach(sampler);
	if (source->programs)
		programs__detach(source->programs);
	mapping_rings_deinit(&source->mappings);
	merge_deinit(&source->merge);
}

struct runtime_programs *source_runtime_programs(struct source *source)
{
	return &source->runtimes;
}

int source_fd(const struct source *source)
{
	return source->epoll_fd;
}

/* Where waits are thinned to a quantum, a walk must not send many more than the thinning does. */
static int64_t take_long_wait_ns(const struct source *source)
{
	int64_t quantum_ns = (int64_t)source->status->wait_quantum_ns;

	source->status->wait_quantum_ns = 0;
	return MAX(LONG_WAIT_NS, quantum_ns);
}

struct error *source_fetch(struct source *source)
{
	struct epoll_event ready[8];

	epoll_wait(source->epoll_fd, ready, ARRAY_SIZE(ready), 0);
	TRY(drain(source));
	TRY(runtime_programs_catch_up(&source->runtimes));
	if (source->status->walk_wanted ||
	    (source->status->waits_pending &&
	     source_now_ns(source) - source->last_wait_walk_ns > WAIT_WALK_GAP_NS))
		return walk(source, false, take_long_wait_ns(source));
	return NULL;
}

struct error *source_fetch_all(struct source *source)
{
	TRY(source_fetch(source));
	return source->status->waits_pending ? walk(source, false, 0) : NULL;
}

uint64_t source_kernel_memory_bytes(const struct source *source)
{
	return source->loader.map_bytes + source->loader.scratch.size_bytes +
	       mapping_rings_memory_bytes(&source->mappings);
}
