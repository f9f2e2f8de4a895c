#include "record/recorder.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "kernel/preflight.h"
#include "kernel/runtime_programs.h"
#include "kernel/source.h"
#include "report/quality.h"
#include "sampler/samplers.h"

/* Without a wake-up from the kernel, events wait this long: briefly, in case a file is to vanish.
 */
#define RECORD_FETCH_GAP_NS (50 * NS_PER_MS)
#define DAEMON_FETCH_GAP_NS (250 * NS_PER_MS)
/* How long to wait for workers that finish nothing: at the start, and at the end. */
#define START_PATIENCE_NS (500 * NS_PER_MS)
#define END_PATIENCE_NS (3 * NS_PER_SECOND)
/* Between chunks, each wait for them is twice the last, with the rings read in between. */
#define FIRST_PAUSE_NS (20 * NS_PER_MS)
#define LAST_PAUSE_NS (320 * NS_PER_MS)

enum {
	CPUS_PER_WORKER = 8,
	QUEUE_BYTES_PER_READER = 32 << 20,
	SCRIPT_LINE_BYTES = 256,
	BASE_DESCRIPTORS = 96,
	DESCRIPTORS_PER_CPU = 3,
};

struct recorder {
	const struct settings *settings;
	struct host host;
	struct collector *collector;
	struct source *source;
	const struct runtime *disabled_runtimes[RUNTIME_LIMIT];
	struct sampler *samplers; /* the collector's */
	uint32_t rate_hz;
};

static struct sampler *choose_samplers(const struct settings *settings)
{
	return samplers_create(&(struct sampler_options){
		.rate_hz = settings->sampling.rate_hz,
		.off_cpu = settings->sampling.off_cpu,
		/* A track for each CPU is made of every switch. */
		.spares_waits = settings->use == SETTINGS_FOR_DAEMON && !settings->tracks.per_cpu,
		.cpu_tracks = settings->tracks.per_cpu,
		.power = settings->counters.power,
		.shortest_stall_ns = settings->sampling.responsiveness
					     ? settings->sampling.stall_threshold_ns
					     : 0,
		.events = settings->sampling.events,
		.probes = { settings->probes.markers, settings->probes.usdt,
			    settings->probes.functions, settings->probes.tracepoints,
			    &settings->symbols.directories },
		.heap = { settings->sampling.heap,
			  settings->use == SETTINGS_FOR_DAEMON &&
				  settings->continuous.triggers.heap,
			  settings->sampling.heap_interval_bytes, &settings->targets.environment },
	});
}

/* Probes and runtimes that are loaded only at a file's first mapping would miss its beginning. */
static void offer_program(struct recorder *recorder, struct object *object, int fd)
{
	AUTO_FREE struct runtime_file *file = runtime_in(object);
	const struct runtime *const *disabled = recorder->disabled_runtimes;

	samplers_with(take_file, sampler, recorder->samplers)
		(sampler->foresee_program ?: sampler->take_file)(sampler, object, fd);
	while (file && *disabled && *disabled != file->runtime)
		disabled++;
	if (file && file->runtime->programs && !*disabled)
		runtime_programs_need(source_runtime_programs(recorder->source),
				      file->runtime->programs);
}

static void add_words(struct string_vec *words, const char *text)
{
	for (size_t length; *text; text += length ?: 1)
		if ((length = strcspn(text, " \t\r;")))
			vec_push(words, xstrndup(text, length));
}

/*
 * The program may be any word of the command, as in `nice ./server` or `sh -c './server -v'`, or of
 * the first line of a script that is one.
 */
static void offer_command(struct recorder *recorder)
{
	CLEANUP(string_vec_free) struct string_vec words = { 0 };

	vec_for_each(argument, &recorder->settings->targets.command)
		add_words(&words, *argument);
	for (size_t i = 0, own_count = words.count; i < words.count; i++) {
		AUTO_CLOSE int fd = -1;
		CLEANUP(object_unrefp) struct object *object = NULL;
		CLEANUP(error_destroyp)
		struct error *no_program = host_open_program(words.items[i], &fd, &object);
		char head[SCRIPT_LINE_BYTES] = { 0 };

		if (!no_program) {
			offer_program(recorder, object, fd);
		} else if (i < own_count && pread(fd, head, sizeof(head) - 1, 0) > 0 &&
			   text_starts_with(head, "#!")) {
			*strchrnul(head, '\n') = '\0';
			add_words(&words, head + strlen("#!"));
		}
	}
}

static struct collector_options collector_options(struct recorder *recorder)
{
	const struct settings *settings = recorder->settings;
	uint32_t reader_count = settings->sampling.readers ?: source_default_ring_count();

	return (struct collector_options){
		.host = recorder->host,
		.samplers = recorder->samplers,
		.kernel = &recorder->source,
		.disabled_runtimes = recorder->disabled_runtimes,
		.reader_count = reader_count,
		.worker_count =
			MAX(reader_count, howmany(recorder->host.cpu_count, CPUS_PER_WORKER)),
		.queue_limit_bytes = MAX((size_t)reader_count * QUEUE_BYTES_PER_READER,
					 8 * (size_t)settings->sampling.stack_size_bytes),
		.names_generated_code = settings->runtimes.jit,
		.keeps_quiet_threads = settings->use == SETTINGS_FOR_RECORD,
		.memory_counters = settings->counters.memory,
		.cpu_counters = settings->counters.cpu,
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

static struct moment this_moment(const struct recorder *recorder)
{
	return (struct moment){ host_now_ns(&recorder->host), clock_ns(CLOCK_REALTIME) };
}

static void await_workers(struct collector *collector, int64_t patience_ns)
{
	uint64_t job_count;

	do
		job_count = collector_job_count(collector);
	while (!collector_catch_up(collector, patience_ns) &&
	       collector_job_count(collector) != job_count);
}

struct error *recorder_create(const struct settings *settings, pid_t command_pid,
			      struct recorder **out)
{
	TRY(preflight_check(NULL, NULL, settings->sampling.allow_unsafe_kernel));
	TRY(allow_many_descriptors());
	CLEANUP(recorder_destroyp) struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->settings = settings;
	recorder->host = host_here();
	recorder->samplers = choose_samplers(settings);
	list_disabled_runtimes(&settings->runtimes, recorder->disabled_runtimes);
	recorder->rate_hz = settings->sampling.rate_hz;
	struct collector_options collecting = collector_options(recorder);

	recorder->collector = collector_create(&collecting, this_moment(recorder));
	struct source_options options = {
		.samplers = recorder->samplers,
		.all = settings->targets.all,
		.included = target_choice(&settings->targets.include),
		.excluded = target_choice(&settings->targets.exclude),
		.command_pid = command_pid,
		.starts_late = settings->delay_ns > 0,
		.rate_hz = recorder->rate_hz,
		.reads_attributes = settings->probes.attributes,
		.kernel_stacks = settings->sampling.kernel_stacks,
		.stack_limit_bytes = settings->sampling.stack_size_bytes,
		.ring_bytes = settings->sampling.buffer_size_bytes,
		.ring_count = collecting.reader_count,
		.handle = collector_handle_batch,
		.context = recorder->collector,
	};

	TRY(source_create(&options, &recorder->source));
	if (command_pid)
		offer_command(recorder);
	await_workers(recorder->collector, START_PATIENCE_NS);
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
	chunk_destroy(collector_seal(recorder->collector, this_moment(recorder),
				     NS_PER_SECOND / recorder->rate_hz));
	return source_start(recorder->source);
}

struct error *recorder_run(struct recorder *recorder, int64_t deadline_ns, int wake_fd)
{
	struct pollfd fds[] = { { source_fd(recorder->source), POLLIN },
				{ wake_fd, POLLIN },
				{ collector_fd(recorder->collector), POLLIN } };
	int64_t gap_ns = recorder->settings->use == SETTINGS_FOR_DAEMON ? DAEMON_FETCH_GAP_NS
									: RECORD_FETCH_GAP_NS;

	for (int64_t left_ns;
	     !fds[1].revents && (left_ns = deadline_ns - clock_ns(CLOCK_MONOTONIC)) > 0;) {
		struct timespec timeout = { .tv_nsec = MIN(left_ns, gap_ns) };

		if (ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL) < 0 && errno != EINTR)
			return error_errno(errno, "cannot wait for events");
		collector_poll(recorder->collector);
		TRY(source_fetch(recorder->source));
	}
	return NULL;
}

static void add_facts(struct profile *profile, struct collector_figures collected)
{
	profile_add_number_fact(profile, QUALITY_SECTION, QUALITY_LOST_SAMPLES, "integer",
				(double)collected.lost_samples);
	profile_add_number_fact(profile, QUALITY_SECTION, QUALITY_LOST_TIME, "duration",
				(double)collected.lost_sample_ns / NS_PER_MS);
	profile_add_number_fact(profile, QUALITY_SECTION, QUALITY_LOST_EVENTS, "integer",
				(double)collected.lost_events);
}

/* Finds a moment up to which every stack has been unwound, if that does not take long. */
static struct error *find_end(struct recorder *recorder, bool is_last, struct moment *end)
{
	for (int64_t pause_ns = FIRST_PAUSE_NS; pause_ns <= LAST_PAUSE_NS; pause_ns *= 2) {
		TRY(source_fetch_all(recorder->source));
		*end = this_moment(recorder);
		if (is_last)
			await_workers(recorder->collector, END_PATIENCE_NS);
		if (is_last || collector_catch_up(recorder->collector, pause_ns))
			break;
	}
	return NULL;
}

struct error *recorder_seal(struct recorder *recorder, uint32_t next_rate_hz, struct chunk **out)
{
	struct moment end;

	if (!next_rate_hz)
		source_stop_sampling(recorder->source);
	TRY(find_end(recorder, !next_rate_hz, &end));
	if (next_rate_hz && next_rate_hz != recorder->rate_hz) {
		TRY(source_set_rate(recorder->source, next_rate_hz));
		recorder->rate_hz = next_rate_hz;
	}
	struct collector_figures collected = collector_figures(recorder->collector);

	*out = collector_seal(recorder->collector, end, NS_PER_SECOND / recorder->rate_hz);
	(*out)->host = host_here();
	add_facts((*out)->profile, collected);
	if (!next_rate_hz) {
		source_detach(recorder->source);
		collector_stop(recorder->collector);
	}
	return NULL;
}

void recorder_focus(struct recorder *recorder, uint32_t pid)
{
	samplers_with(focus, sampler, recorder->samplers)
		sampler->focus(sampler, pid);
}

void recorder_listen(struct recorder *recorder, struct process_listener listener)
{
	collector_listen(recorder->collector, listener);
}

void recorder_tell_of_processes(struct recorder *recorder)
{
	collector_tell_of_processes(recorder->collector);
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
