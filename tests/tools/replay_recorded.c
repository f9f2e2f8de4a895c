/*
 * replay_recorded ROUNDS ARGUMENTS: does `plumbline record ARGUMENTS`, and keeps the events in
 * memory. Then it feeds them to collectors of one and two threads, prints the seconds that each
 * took, and saves what each made of them as NAME.json.
 *
 * The workers are timed on the first pass, when no rule is cached, and the readers on a later one.
 */
#include <inttypes.h>

#include "../unit/support/events.h"
#include "format/format.h"
#include "record/record.h"
#include "resolve/resolve.h"
#include "sampler/samplers.h"

enum {
	BATCH_RECORDS = 2048
};

/* The linker sends the recorder's batches here first, and there is no argument for this. */
static VEC(struct record) kept;

batch_handler __real_collector_handle_batch, __wrap_collector_handle_batch;

void __wrap_collector_handle_batch(void *context, const struct record *records, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct event *copy = xduplicate(records[i].event, records[i].size_bytes);
		struct mapping_event *mapping = (struct mapping_event *)copy;

		if (copy->kind == EVENT_MAPPING)
			mapping->mapping.path = xstrdup(mapping->mapping.path);
		vec_push(&kept, (struct record){ copy, records[i].size_bytes });
	}
	__real_collector_handle_batch(context, records, count);
}

/* Returns the seconds taken. With `skips_files`, the time to look at files is left out. */
static double feed(struct collector *collector, bool skips_files)
{
	int64_t taken_ns = 0;

	for (size_t first = 0, past; first < kept.count; first = past) {
		bool is_mapping = kept.items[first].event->kind == EVENT_MAPPING;
		int64_t begin_ns = clock_ns(CLOCK_MONOTONIC);

		for (past = first + 1;
		     past < kept.count && past < first + BATCH_RECORDS &&
		     (kept.items[past].event->kind == EVENT_MAPPING) == is_mapping;)
			past++;
		__real_collector_handle_batch(collector, kept.items + first, past - first);
		if ((is_mapping && skips_files) || past == kept.count)
			events_catch_up(collector);
		taken_ns += is_mapping && skips_files ? 0 : clock_ns(CLOCK_MONOTONIC) - begin_ns;
	}
	return (double)taken_ns / NS_PER_SECOND;
}

static struct moment moment_of(const struct record *record)
{
	struct host host = host_here();
	int64_t time_ns = (int64_t)record->event->time_ns;

	int64_t unix_ns = clock_ns(CLOCK_REALTIME) - (host_now_ns(&host) - time_ns);

	/* A chunk counts from a whole millisecond, which must be the same in every replay. */
	return (struct moment){ time_ns, unix_ns - unix_ns % NS_PER_MS + NS_PER_MS };
}

static struct error *replay(const char *name, uint32_t readers, uint32_t workers, bool is_warm,
			    int64_t interval_ns, bool saves)
{
	struct collector_options options = events_options();
	struct moment begin = moment_of(kept.items);

	options.reader_count = readers;
	options.worker_count = workers;
	options.queue_limit_bytes = (size_t)16 << 30;
	options.samplers = samplers_create(&(struct sampler_options){ .off_cpu = true });
	CLEANUP(collector_destroyp) struct collector *collector = collector_create(&options, begin);

	chunk_destroy(collector_seal(collector, begin, interval_ns));
	if (is_warm)
		feed(collector, true);
	uint64_t earlier_samples = collector_figures(collector).samples;
	double seconds = feed(collector, is_warm);

	printf("%s %" PRIu64 " %f\n", name, collector_figures(collector).samples - earlier_samples,
	       seconds);
	if (!saves)
		return NULL;
	CLEANUP(symbolizer_destroyp)
	struct symbolizer *symbolizer = symbolizer_create(
		&(struct symbolizer_options){ .detail = SYMBOL_DETAIL_FUNCTIONS });
	CLEANUP(profile_destroyp)
	struct profile *profile =
		resolve_chunk(collector_seal(collector, moment_of(vec_last(&kept)), NS_PER_MS),
			      symbolizer, (struct resolve_options){ 0 });
	AUTO_FREE char *path = xasprintf("%s.json", name);

	return output_write(profile, path);
}

static struct error *run(int argc, char **argv)
{
	CLEANUP(settings_deinit) struct settings settings = { 0 };
	int status;

	TRY(settings_from_arguments(&settings, SETTINGS_FOR_RECORD, argc - 1, argv + 1));
	TRY(record(&settings, &status));
	int64_t interval_ns = NS_PER_SECOND / settings.sampling.rate_hz;

	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		TRY(replay("one-worker", 1, 1, false, interval_ns, left == 1));
		TRY(replay("two-workers", 1, 2, false, interval_ns, left == 1));
		TRY(replay("one-reader", 1, 1, true, interval_ns, left == 1));
		TRY(replay("two-readers", 2, 1, true, interval_ns, left == 1));
	}
	return NULL;
}

int main(int argc, char **argv)
{
	struct error *error =
		argc < 3 ? error_usage("usage: replay_recorded ROUNDS ARGUMENTS") : run(argc, argv);

	return error ? error_report(error) : 0;
}
