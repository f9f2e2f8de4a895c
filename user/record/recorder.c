#include "record/recorder.h"

#include <errno.h>
#include <poll.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "collect/collector.h"
#include "kernel/preflight.h"
#include "report/quality.h"
#include "sampler/probe/marker_probes.h"

/* Without a wake-up from the kernel, events wait this long: briefly, in case a file is to vanish.
 */
#define RECORD_FETCH_GAP_NS (50 * NS_PER_MS)
#define DAEMON_FETCH_GAP_NS (250 * NS_PER_MS)

enum {
	BASE_DESCRIPTORS = 96,
	DESCRIPTORS_PER_CPU = 3,
};

struct recorder {
	const struct settings *settings;
	struct collector *collector;
	struct source *source;
	struct probe_vec probe_meanings;
	uint32_t rate_hz;
	uint64_t earlier_thinned_waits;
};

/* A signature takes the bits above those that addresses use, and our stack has the highest. */
static uint64_t pointer_signature_mask(const struct arch *arch)
{
	return arch == &arch_aarch64 ? ~(UINT64_MAX >> __builtin_clzll(getauxval(AT_EXECFN))) : 0;
}

static void on_mapping(void *context, struct object *object, const struct mapping *mapping,
		       const struct mapper *mapper)
{
	const struct recorder *recorder = context;

	marker_probes_offer_mapping(source_marker_probes(recorder->source), object, mapping,
				    mapper);
}

static void on_python(void *context, enum python_news news, const struct process_key *key,
		      const struct python_process *process)
{
	const struct recorder *recorder = context;

	if (recorder->source)
		source_tell_python(recorder->source, news, key, process);
}

/* The program may be any word of the command, as in `nice ./server` or `sh -c './server -v'`. */
static void offer_command(struct recorder *recorder)
{
	vec_for_each(argument, &recorder->settings->targets.command) {
		AUTO_FREE char *words = xstrdup(*argument);

		for (char *rest = words, *word; (word = strsep(&rest, " ;"));)
			marker_probes_offer_program(source_marker_probes(recorder->source), word);
	}
}

/* For a daemon, the time to start does not matter, but a later peak of memory does. */
static bool expects_python(const struct settings *settings)
{
	vec_for_each(argument, &settings->targets.command)
		if (text_starts_with(basename(*argument), "python") ||
		    text_ends_with(*argument, ".py"))
			return true;
	return settings->use == SETTINGS_FOR_DAEMON;
}

static struct collector_options collector_options(struct recorder *recorder)
{
	const struct settings *settings = recorder->settings;
	struct timespec tick;

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return (struct collector_options){
		.probes = &recorder->probe_meanings,
		.on_mapping = on_mapping,
		.on_python = settings->runtimes.python ? on_python : NULL,
		.context = recorder,
		.names_generated_code = settings->runtimes.jit,
		.arch = machine_arch(),
		.pointer_signature_mask = pointer_signature_mask(machine_arch()),
		.tick_ns = tick.tv_nsec,
		.reader_count = settings->sampling.readers ?: source_default_ring_count(),
		.off_cpu = settings->sampling.off_cpu,
		.keeps_quiet_threads = settings->use == SETTINGS_FOR_RECORD,
		.memory_counters = settings->counters.memory,
		.cpu_counters = settings->counters.cpu,
		.cpu_tracks = settings->tracks.per_cpu,
	};
}

static struct target_choice target_choice(const struct process_selection *selection)
{
	return (struct target_choice){ selection->pids, selection->names, selection->cgroups };
}

/* Checked ahead, since libbpf takes a lack of descriptors for a lack of kernel features. */
static struct error *allow_many_descriptors(void)
{
	rlim_t needed = BASE_DESCRIPTORS + DESCRIPTORS_PER_CPU * sysconf(_SC_NPROCESSORS_ONLN);
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	if (limit.rlim_cur < needed)
		return error_errno(EMFILE, "recording takes %ju descriptors", (uintmax_t)needed);
	return NULL;
}

static struct moment this_moment(void)
{
	int64_t offset_ns = source_clock_offset_ns();

	return (struct moment){ clock_ns(CLOCK_MONOTONIC) - offset_ns, clock_ns(CLOCK_REALTIME) };
}

struct error *recorder_create(const struct settings *settings, pid_t command_pid,
			      struct recorder **out)
{
	TRY(preflight_check(NULL, settings->sampling.allow_unsafe_kernel));
	TRY(allow_many_descriptors());
	CLEANUP(recorder_destroyp) struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->settings = settings;
	recorder->rate_hz = settings->sampling.rate_hz;
	struct collector_options collecting = collector_options(recorder);

	recorder->collector = collector_create(&collecting, this_moment());
	struct source_options options = {
		.probes = { settings->probes.markers, settings->probes.usdt,
			    settings->probes.functions, settings->probes.tracepoints,
			    &settings->symbols.directories },
		.probe_meanings = &recorder->probe_meanings,
		.all = settings->targets.all,
		.included = target_choice(&settings->targets.include),
		.excluded = target_choice(&settings->targets.exclude),
		.command_pid = command_pid,
		.starts_late = settings->delay_ns > 0,
		.rate_hz = recorder->rate_hz,
		.off_cpu = settings->sampling.off_cpu,
		.kernel_stacks = settings->sampling.kernel_stacks,
		.python = settings->runtimes.python,
		.stack_limit_bytes = settings->sampling.stack_size_bytes,
		.ring_bytes = settings->sampling.buffer_size_bytes,
		.ring_count = collecting.reader_count,
		.handle = collector_handle_batch,
		.context = recorder->collector,
	};

	TRY(source_create(&options, &recorder->source));
	if (options.python && expects_python(settings))
		source_expect_python(recorder->source);
	if (command_pid)
		offer_command(recorder);
	*out = TAKE(recorder);
	return NULL;
}

void recorder_destroy(struct recorder *recorder)
{
	source_destroyp(&recorder->source);
	recorder->source = NULL;
	collector_destroy(recorder->collector);
	free(recorder);
}

struct error *recorder_start(struct recorder *recorder)
{
	TRY(source_fetch(recorder->source));
	chunk_destroy(collector_seal(recorder->collector, this_moment(),
				     NS_PER_SECOND / recorder->rate_hz));
	return source_start(recorder->source);
}

struct error *recorder_run(struct recorder *recorder, int64_t deadline_ns, int wake_fd)
{
	struct pollfd fds[] = { { source_fd(recorder->source), POLLIN }, { wake_fd, POLLIN } };
	int64_t gap_ns = recorder->settings->use == SETTINGS_FOR_DAEMON ? DAEMON_FETCH_GAP_NS
									: RECORD_FETCH_GAP_NS;

	for (int64_t left_ns;
	     !fds[1].revents && (left_ns = deadline_ns - clock_ns(CLOCK_MONOTONIC)) > 0;) {
		struct timespec timeout = { .tv_nsec = MIN(left_ns, gap_ns) };

		if (ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL) < 0 && errno != EINTR)
			return error_errno(errno, "cannot wait for events");
		TRY(source_fetch(recorder->source));
	}
	return NULL;
}

static void add_facts(struct recorder *recorder, struct profile *profile,
		      struct collector_figures collected)
{
	struct source_figures figures = source_figures(recorder->source);

	profile_add_text_fact(profile, "Recording", "Sampling event", "cpu-clock");
	profile_add_number_fact(profile, QUALITY_SECTION, QUALITY_LOST_SAMPLES, "integer",
				(double)collected.lost_samples);
	profile_add_number_fact(profile, QUALITY_SECTION, QUALITY_LOST_TIME, "duration",
				(double)collected.lost_sample_ns / NS_PER_MS);
	profile_add_number_fact(profile, QUALITY_SECTION, QUALITY_LOST_EVENTS, "integer",
				(double)collected.lost_events);
	if (recorder->settings->sampling.off_cpu)
		profile_add_number_fact(
			profile, QUALITY_SECTION, QUALITY_WAITS_WITHOUT_MARKERS, "integer",
			(double)(figures.thinned_waits - recorder->earlier_thinned_waits));
	recorder->earlier_thinned_waits = figures.thinned_waits;
}

struct error *recorder_seal(struct recorder *recorder, uint32_t next_rate_hz, struct chunk **out)
{
	if (!next_rate_hz)
		source_stop_sampling(recorder->source);
	TRY(source_fetch_all(recorder->source));
	if (next_rate_hz && next_rate_hz != recorder->rate_hz) {
		TRY(source_set_rate(recorder->source, next_rate_hz));
		recorder->rate_hz = next_rate_hz;
	}
	struct collector_figures collected = collector_figures(recorder->collector);

	*out = collector_seal(recorder->collector, this_moment(),
			      NS_PER_SECOND / recorder->rate_hz);
	add_facts(recorder, (*out)->profile, collected);
	marker_probes_release_files(source_marker_probes(recorder->source));
	if (!next_rate_hz)
		source_detach(recorder->source);
	return NULL;
}

struct recorder_status recorder_status(const struct recorder *recorder)
{
	struct collector_figures figures = collector_figures(recorder->collector);

	return (struct recorder_status){
		.samples = figures.samples,
		.lost_samples = figures.lost_samples,
		.lost_events = figures.lost_events,
		.size_bytes = chunk_size_bytes(collector_chunk(recorder->collector)),
		.process_count = collector_process_count(recorder->collector),
		.kernel_memory_bytes = source_kernel_memory_bytes(recorder->source),
	};
}

void recorder_release_pages(const struct recorder *recorder)
{
	table_for_each(struct module, module, &collector_chunk(recorder->collector)->modules)
		if (module->object)
			object_release_pages(module->object);
}
