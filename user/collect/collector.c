#include "collect/collector.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "collect/attributes.h"
#include "collect/files.h"
#include "collect/lifetimes.h"
#include "collect/mappings.h"
#include "collect/owners.h"
#include "collect/readers.h"
#include "collect/runtimes.h"
#include "collect/tracks.h"

/* Opening a file is quick or else stuck, and others may vanish meanwhile. Unwinding can be slow. */
#define FILE_PATIENCE_NS (20 * NS_PER_MS)
#define UNWIND_PATIENCE_NS NS_PER_SECOND

static void open_chunk(struct collector *collector, struct moment now, int64_t interval_ns)
{
	struct chunk *chunk = collector->chunk = chunk_create(&collector->options.host);
	int64_t begin_ns = now.unix_ns % NS_PER_MS;

	markers_add_schemas(chunk->profile);
	chunk->profile->start_unix_ns = now.unix_ns - begin_ns;
	chunk->profile->begin_ns = begin_ns;
	chunk->profile->interval_ns = interval_ns;
	collector->chunk_serial++;
	collector->begin = now;
	collector->zero_ns = chunk->event_zero_ns = now.event_ns - begin_ns;
	collector->interval_ns = interval_ns;
	collector->figures = (struct collector_figures){ 0 };
	collector->chunk_modules.count = 0;
	collector->cpu_track_process = NO_INDEX;
	table_deinit(&collector->pid_holders);
	table_deinit(&collector->tid_holders);
	vec_for_each(cpu, &collector->cpus) {
		cpu->builder.path.count = 0;
		cpu->track_row = NO_INDEX;
	}
}

static void *make_walker(void *collector)
{
	return walker_create(collector, true);
}

struct collector *collector_create(const struct collector_options *options, struct moment now)
{
	struct collector *collector = xcalloc(1, sizeof(*collector));

	collector->options = *options;
	collector->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	collector->file_workers = workers_create(&(struct workers_options){
		"files", 1, FILE_PATIENCE_NS, collector->wake_fd, NULL, collector });
	collector->unwind_workers = workers_create(&(struct workers_options){
		"unwinder", options->worker_count ?: 1, UNWIND_PATIENCE_NS, collector->wake_fd,
		make_walker, collector });
	collector->walker = walker_create(collector, false);
	collector->readers = readers_create(collector, options->reader_count);
	module_set_init(&collector->modules);
	collector->thread_bytes = sizeof(struct thread);
	for (struct sampler *sampler = options->samplers; sampler; sampler = sampler->next) {
		sampler->collector = collector;
		sampler->thread_offset = collector->thread_bytes;
		collector->thread_bytes += roundup(sampler->thread_bytes, sizeof(uint64_t));
	}
	files_init(collector);
	owners_init(collector);
	attributes_init(collector);
	collector->processes = collector->threads = TABLE_INIT(uint32_t, struct live_entry);
	collector->pid_holders = collector->tid_holders = TABLE_INIT(uint32_t, struct task_id);
	open_chunk(collector, now, NS_PER_MS);
	return collector;
}

bool collector_stop(struct collector *collector)
{
	collector->has_stopped = true;
	readers_destroy(TAKE(collector->readers));
	bool have_ended = workers_stop(collector->file_workers);

	images_advance(collector);
	have_ended &= workers_stop(collector->unwind_workers);
	return workers_stop(collector->file_workers) && have_ended;
}

void collector_destroy(struct collector *collector)
{
	collector->options.keeps_quiet_threads = false;
	while (collector->threads.count)
		lifetimes_retire(collector, ((struct live_entry *)collector->threads.rows)->task,
				 NO_TIME);
	if (!collector_stop(collector))
		return;
	free(collector->file_workers);
	free(collector->unwind_workers);
	closep(&collector->wake_fd);
	chunk_destroy(collector->chunk);
	walkers_destroy(collector);
	files_deinit(collector);
	owners_deinit(collector);
	table_deinit(&collector->publishers);
	vec_free(&collector->waiting_images);
	module_set_deinit(&collector->modules);
	samplers_destroy(collector->options.samplers);
	runtimes_deinit(collector);
	table_deinit(&collector->processes);
	table_deinit(&collector->threads);
	table_deinit(&collector->pid_holders);
	table_deinit(&collector->tid_holders);
	vec_for_each(cpu, &collector->cpus)
		vec_free(&cpu->builder.path);
	vec_free(&collector->cpus);
	vec_free(&collector->chunk_modules);
	free(collector);
}

static void handle_thread_event(struct collector *collector, const struct event *event)
{
	struct thread *thread = find_thread(collector, event->tid);

	if (!thread)
		return;
	/* A thread that has exited runs on for a while, to free its memory. */
	if (thread->end_ns != NO_TIME) {
		thread->end_ns = MAX(thread->end_ns, (int64_t)event->time_ns);
		if (thread->process->end_ns != NO_TIME)
			thread->process->end_ns = MAX(thread->process->end_ns, thread->end_ns);
	}
	attributes_note(collector, thread, event);
	tell_samplers(collector, thread, event);
}

static void handle_loss(struct collector *collector, const struct loss_event *loss)
{
	struct thread *victim = find_thread(collector, loss->header.tid);
	uint32_t row = victim ? track_row(collector, victim) : 0;

	collector->figures.lost_samples += loss->samples;
	collector->figures.lost_sample_ns += loss->sample_ns;
	collector->figures.lost_events += loss->events;
	if ((loss->samples || loss->events) && row < collector->chunk->profile->threads.count)
		track_add_marker(collector, row,
				 (struct new_marker){ MARKER_LOSS,
						      "Lost events",
						      (int64_t)loss->header.time_ns,
						      (int64_t)loss->end_ns,
						      NO_INDEX,
						      { { .number = (double)loss->samples },
							{ .number = (double)loss->events } } });
	if (!loss->may_lack_mappings)
		return;
	collector->mappings_lost_until_ns = (int64_t)loss->end_ns;
	table_for_each(struct live_entry, entry, &collector->processes)
		mappings_distrust(collector, entry->task, (int64_t)loss->header.time_ns);
}

static void handle_mapping(struct collector *collector, const struct mapping_event *event)
{
	struct process *process = find_process(collector, event->header.pid);

	if (process && process->running_thread_count)
		mappings_add(collector, process, event);
}

void collector_handle(void *context, const struct event *event, size_t size_bytes)
{
	struct collector *collector = context;

	switch (event->kind) {
	case EVENT_FORK:
	case EVENT_FOUND:
		lifetimes_begin(collector, (const struct task_event *)event);
		break;
	case EVENT_EXEC:
		lifetimes_exec(collector, (const struct task_event *)event);
		break;
	case EVENT_RENAME:
	case EVENT_EXIT:
	case EVENT_GONE:
	case EVENT_DROPPED:
		lifetimes_change(collector, (const struct task_event *)event);
		break;
	case EVENT_COMMAND:
	case EVENT_CGROUP:
	case EVENT_SERVICE:
		lifetimes_describe(collector, (const struct text_event *)event, size_bytes);
		break;
	case EVENT_MAPPING:
		handle_mapping(collector, (const struct mapping_event *)event);
		break;
	case EVENT_RUNTIME:
		runtimes_handle(collector, event, size_bytes);
		break;
	case EVENT_LOSS:
		handle_loss(collector, (const struct loss_event *)event);
		break;
	default:
		handle_thread_event(collector, event);
	}
}

int collector_fd(const struct collector *collector)
{
	return collector->wake_fd;
}

static void poll_workers(struct collector *collector, bool wants_all)
{
	collector->round++;
	size_t count = workers_collect(collector->file_workers);

	owners_poll(collector);
	images_advance(collector);
	collector->job_count += count + workers_collect(collector->unwind_workers);
	workers_poll(collector->file_workers, wants_all || collector->waiting_images.count);
	workers_poll(collector->unwind_workers, wants_all);
}

void collector_poll(struct collector *collector)
{
	eventfd_read(collector->wake_fd, &(eventfd_t){ 0 });
	poll_workers(collector, false);
}

void collector_handle_batch(void *context, const struct record *records, size_t count)
{
	struct collector *collector = context;

	collector->round++;
	collector->is_overrun = false;
	readers_handle_batch(collector->readers, collector, records, count);
	poll_workers(collector, false);
}

bool collector_catch_up(struct collector *collector, int64_t patience_ns)
{
	int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + patience_ns;

	for (;;) {
		eventfd_read(collector->wake_fd, &(eventfd_t){ 0 });
		poll_workers(collector, true);
		if (workers_are_idle(collector->file_workers) &&
		    workers_are_idle(collector->unwind_workers))
			return true;
		int64_t left_ns = deadline_ns - clock_ns(CLOCK_MONOTONIC);

		if (left_ns <= 0)
			return false;
		ppoll(&(struct pollfd){ collector->wake_fd, POLLIN }, 1,
		      &(struct timespec){ .tv_nsec = MIN(left_ns, FILE_PATIENCE_NS) }, NULL);
	}
}

uint64_t collector_job_count(const struct collector *collector)
{
	return collector->job_count;
}

static void drop_empty_counters(struct profile *profile)
{
	size_t kept = 0;

	vec_for_each(counter, &profile->counters)
		if (counter->points.count)
			profile->counters.items[kept++] = *counter;
	profile->counters.count = kept;
}

static void close_chunk(struct collector *collector, int64_t now_ns)
{
	struct profile *profile = collector->chunk->profile;

	collector->end_ns = now_ns;
	lifetimes_reap(collector, now_ns, collector->figures.lost_events);
	table_for_each(struct live_entry, entry, &collector->threads)
		flush_samplers(collector, entry->task, now_ns);
	samplers_with(close_chunk, sampler, collector->options.samplers)
		sampler->close_chunk(sampler);
	table_for_each(struct live_entry, entry, &collector->threads)
		track_finish_thread(collector, entry->task);
	runtimes_close_chunk(collector);
	table_for_each(struct live_entry, entry, &collector->processes)
		track_finish_process(collector, entry->task);
	owners_close_chunk(collector);
	drop_empty_counters(profile);
	/* Clients leave out what lies exactly at the end. */
	profile->end_ns = chunk_time(collector, now_ns) + NS_PER_US;
}

struct chunk *collector_seal(struct collector *collector, struct moment now, int64_t interval_ns)
{
	struct chunk *sealed = collector->chunk;

	close_chunk(collector, now.event_ns);
	open_chunk(collector, now, interval_ns);
	mappings_release_files(collector);
	samplers_with(open_chunk, sampler, collector->options.samplers)
		sampler->open_chunk(sampler, sealed);
	return sealed;
}

const struct chunk *collector_chunk(const struct collector *collector)
{
	return collector->chunk;
}

struct collector_figures collector_figures(const struct collector *collector)
{
	return collector->figures;
}

size_t collector_process_count(const struct collector *collector)
{
	return collector->running_process_count;
}
