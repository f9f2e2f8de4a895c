#include "kernel/source.h"

#include <bpf/bpf.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "base/clock.h"
#include "kernel/mapping_rings.h"
#include "kernel/programs.h"
#include "kernel/python_programs.h"
#include "kernel/ring.h"
#include "process/proc.h"
#include "sampler/cpu/timers.h"
#include "sampler/probe/marker_probes.h"
#include "sampler/probe/probes.h"

/* In a storm, waits that last this long get their stacks from a walk, at most this often. */
#define LONG_WAIT_NS (50 * NS_PER_MS)
#define WAIT_WALK_GAP_NS (500 * NS_PER_MS)

/* A walk stops when the ring fills. This many reach some hundred thousand threads. */
enum {
	WALK_PASS_LIMIT = 256
};

struct source {
	struct programs *programs;
	struct programs *late_walk; /* see programs_need() */
	struct python_programs python;
	bool has_older_targets;
	volatile struct bpf_status *status;
	struct ring ring;
	struct mapping_rings mappings;
	struct timers timers;
	struct probes probes;
	struct marker_probes marker_probes;
	int epoll_fd;
	int cpu_count;
	uint32_t rate_hz;
	int64_t clock_offset_ns;
	int64_t last_wait_walk_ns;
	uint64_t reported_lost_samples, reported_lost_events;
	event_handler *handle;
	void *context;
};

int64_t source_clock_offset_ns(void)
{
	return proc_clock_offset_ns(getpid());
}

static int64_t source_now_ns(const struct source *source)
{
	return clock_ns(CLOCK_MONOTONIC) - source->clock_offset_ns;
}

static bool take_flag(volatile uint32_t *flag)
{
	return *flag && __atomic_exchange_n(flag, false, __ATOMIC_ACQ_REL);
}

static void handle_in_order(void *context, const struct event *event, size_t size_bytes)
{
	struct source *source = context;

	mapping_rings_deliver(&source->mappings, event->time_ns, source->handle, source->context);
	source->handle(source->context, event, size_bytes);
}

static void report_losses(struct source *source, bool may_lack_mappings)
{
	volatile struct bpf_status *status = source->status;
	struct loss_event loss = {
		.samples = status->lost_samples - source->reported_lost_samples,
		.events = status->lost_events - source->reported_lost_events,
		.may_lack_mappings = may_lack_mappings || source->mappings.lost_count,
	};

	if (!loss.samples && !loss.events && !loss.may_lack_mappings)
		return;
	source->reported_lost_samples += loss.samples;
	source->reported_lost_events += loss.events;
	loss.events += source->mappings.lost_count;
	source->mappings.lost_count = 0;
	uint64_t first_ns = __atomic_exchange_n(&status->first_loss_ns, 0, __ATOMIC_ACQ_REL);

	loss.header = (struct event){ .time_ns = first_ns ?: (uint64_t)source_now_ns(source),
				      .tid = status->last_loss_tid,
				      .kind = EVENT_LOSS };
	loss.end_ns = MAX(status->last_loss_ns, loss.header.time_ns);
	source->handle(source->context, &loss.header, sizeof(loss));
}

/*
 * A mapping is reported before any code in it can run, and after the fork or exec that it belongs
 * to. So fetching mappings after noting the ring's end gets all that its records need, and once the
 * ring is empty, the mappings from before then cannot be waiting for a record.
 */
static void drain(struct source *source)
{
	uint64_t before_ns = source_now_ns(source);
	uint64_t end = ring_end(&source->ring);

	mapping_rings_fetch(&source->mappings);
	if (ring_consume(&source->ring, end, handle_in_order, source))
		mapping_rings_deliver(&source->mappings, before_ns, source->handle,
				      source->context);
	report_losses(source, false);
}

static struct error *walk_once(struct source *source)
{
	struct bpf_program *program = source->programs->progs.walk_tasks;
	struct bpf_link **link = &source->programs->links.walk_tasks;

	if (!*link) {
		TRY(programs_need(source->programs, &program, &source->late_walk));
		TRY(programs_attach(program, link));
	}
	AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(*link));
	char nothing;

	/* The program prints nothing, so one read runs it to the end. */
	if (fd < 0 || (read(fd, &nothing, 1) < 0 && errno != EAGAIN))
		return error_errno(errno, "cannot walk the kernel's tasks");
	return NULL;
}

static struct error *walk(struct source *source, bool reconsiders, int64_t youngest_wait_ns)
{
	source->status->youngest_wait_ns = youngest_wait_ns;
	source->status->walk_reconsiders = take_flag(&source->status->walk_wanted) || reconsiders;
	source->status->waits_pending = false;
	source->last_wait_walk_ns = source_now_ns(source);
	for (int pass = 0; pass < WALK_PASS_LIMIT; pass++) {
		source->status->walk_was_cut = false;
		TRY(walk_once(source));
		drain(source);
		if (!source->status->walk_was_cut)
			break;
	}
	return NULL;
}

#define ATTACH(programs, name) programs_attach((programs)->progs.name, &(programs)->links.name)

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

struct error *source_create(const struct source_options *options, struct source **out)
{
	struct source *source = *out = xcalloc(1, sizeof(*source));

	*source = (struct source){
		.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
		.has_older_targets = has_older_targets(options),
		.rate_hz = options->rate_hz,
		.clock_offset_ns = source_clock_offset_ns(),
		.handle = options->handle,
		.context = options->context,
	};
	if (source->epoll_fd < 0)
		return error_errno(errno, "cannot create an epoll descriptor");
	TRY(timers_check_rate(options->rate_hz));
	TRY(programs_load(options, &source->programs));
	const struct bpf_settings *settings = &source->programs->rodata->settings;
	int ring_fd = bpf_map__fd(source->programs->maps.ring);

	source->status = &source->programs->bss->status;
	source->cpu_count = settings->cpu_count;
	TRY(ring_init(&source->ring, ring_fd, settings->ring_bytes));
	/* The ring is readable whenever it holds anything, so only its wake-ups may count. */
	epoll_ctl(source->epoll_fd, EPOLL_CTL_ADD, ring_fd,
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	TRY(mapping_rings_open(&source->mappings, source->cpu_count, source->epoll_fd));
	TRY(probes_attach(&source->probes, source->programs, &options->probes,
			  options->probe_meanings));
	if (options->probes.markers)
		marker_probes_init(&source->marker_probes, source->programs);
	TRY(attach_lifetime_hooks(source->programs));
	return source->has_older_targets ? walk(source, true, 0) : NULL;
}

void source_destroy(struct source *source)
{
	timers_stop(&source->timers);
	mapping_rings_deinit(&source->mappings);
	ring_deinit(&source->ring);
	probes_deinit(&source->probes);
	marker_probes_deinit(&source->marker_probes);
	programs__destroy(source->programs);
	programs__destroy(source->late_walk);
	python_programs_deinit(&source->python);
	closep(&source->epoll_fd);
	free(source);
}

struct error *source_set_rate(struct source *source, uint32_t rate_hz)
{
	TRY(timers_check_rate(rate_hz));
	source->rate_hz = rate_hz;
	source->status->interval_ns = NS_PER_SECOND / rate_hz;
	return timers_start(&source->timers, source->cpu_count,
			    bpf_program__fd(source->programs->progs.on_sample), rate_hz);
}

struct error *source_start(struct source *source)
{
	struct programs *programs = source->programs;

	TRY(source_set_rate(source, source->rate_hz));
	TRY(ATTACH(programs, on_waking));
	TRY(ATTACH(programs, on_switch));
	source->status->recording = true;
	if (programs->rodata->settings.off_cpu && source->has_older_targets)
		TRY(walk(source, false, 0));
	return NULL;
}

void source_stop_sampling(struct source *source)
{
	timers_stop(&source->timers);
}

void source_detach(struct source *source)
{
	source_stop_sampling(source);
	probes_deinit(&source->probes);
	marker_probes_deinit(&source->marker_probes);
	programs__detach(source->programs);
	mapping_rings_deinit(&source->mappings);
	ring_deinit(&source->ring);
}

struct marker_probes *source_marker_probes(struct source *source)
{
	return &source->marker_probes;
}

void source_expect_python(struct source *source)
{
	python_programs_need(&source->python, source->programs);
}

void source_tell_python(struct source *source, enum python_news news, const struct process_key *key,
			const struct python_process *process)
{
	int fd = bpf_map__fd(source->programs->maps.python_processes);

	if (news == PYTHON_CODE_FORGOTTEN) {
		source->status->python_epoch++;
	} else if (news == PYTHON_GONE) {
		bpf_map_delete_elem(fd, key);
	} else if (bpf_map_update_elem(fd, key, process, BPF_ANY) == 0) {
		source_expect_python(source);
		source->status->python_generation++;
		/* Threads that fell asleep meanwhile need their stacks taken again. */
		if (source->programs->rodata->settings.off_cpu && !proc_runs_alone(key->pid))
			source->status->waits_pending = true;
	}
}

int source_fd(const struct source *source)
{
	return source->epoll_fd;
}

static struct error *follow_hotplug(struct source *source)
{
	TRY(mapping_rings_open(&source->mappings, source->cpu_count, source->epoll_fd));
	/* The mappings that were missed are read before the samples that will need them begin. */
	drain(source);
	report_losses(source, true);
	return source->timers.fds.count ? source_set_rate(source, source->rate_hz) : NULL;
}

struct error *source_fetch(struct source *source)
{
	struct epoll_event ready[8];

	epoll_wait(source->epoll_fd, ready, ARRAY_SIZE(ready), 0);
	drain(source);
	TRY(TAKE(source->python.error));
	if (take_flag(&source->status->cpus_changed))
		TRY(follow_hotplug(source));
	if (source->status->walk_wanted ||
	    (source->status->waits_pending &&
	     source_now_ns(source) - source->last_wait_walk_ns > WAIT_WALK_GAP_NS))
		return walk(source, false, LONG_WAIT_NS);
	return NULL;
}

struct error *source_fetch_all(struct source *source)
{
	TRY(source_fetch(source));
	return source->status->waits_pending ? walk(source, false, 0) : NULL;
}

struct source_figures source_figures(const struct source *source)
{
	AUTO_FREE struct switch_budget *budgets = xcalloc(source->cpu_count, sizeof(*budgets));
	struct source_figures figures = { 0 };

	bpf_map_lookup_elem(bpf_map__fd(source->programs->maps.budgets), &(uint32_t){ 0 }, budgets);
	for (int cpu = 0; cpu < source->cpu_count; cpu++)
		figures.thinned_waits += budgets[cpu].thinned_waits;
	return figures;
}

uint64_t source_kernel_memory_bytes(const struct source *source)
{
	return programs_memory_bytes(source->programs);
}
