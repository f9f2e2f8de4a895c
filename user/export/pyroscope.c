/*
 * Pyroscope's push.v1.PusherService/Push. A series is one kind of profile under one set of labels,
 * and each parcel is a whole request of one series, so that parcels can be joined as they are.
 */
#include "codec/protobuf.h"
#include "export/series_labels.h"
#include "format/pprof/pprof.h"
#include "profile/measure.h"

/* The field numbers of push.proto and types.proto. */
enum {
	REQUEST_SERIES = 1,
	SERIES_LABEL = 1,
	SERIES_SAMPLE = 2,
	SAMPLE_RAW_PROFILE = 1,
	LABEL_NAME = 1,
	LABEL_VALUE = 2,
};

struct series {
	struct series_key {
		uint32_t labels;
		uint32_t kind; /* a series of the window; SERIES_CPU stands for waits too */
	} key;
	struct table sums;
};

static void add_label(struct byte_vec *series, const char *name, const char *value)
{
	CLEANUP(vec_free) struct byte_vec label = { 0 };

	protobuf_text(&label, LABEL_NAME, name);
	protobuf_text(&label, LABEL_VALUE, value);
	protobuf_nest(series, SERIES_LABEL, &label);
}

/* With the sample type, it makes the names of profile types that Grafana knows. */
static char *kind_name(const struct profile *window, uint32_t kind)
{
	if (kind == SERIES_CPU)
		return xstrdup("process_cpu");
	if (series_is_memory(window, kind))
		return xstrdup("memory");
	return plain_name(profile_string(window, profile_series(window, kind)->name));
}

static void write_pprof(const struct profile *window, const struct sample_sum *sums, size_t count,
			int64_t delay_ns, struct sink *sink)
{
	pprof_write_sums(window, sums, count,
			 (struct pprof_style){ .is_for_pyroscope = true,
					       .has_one_kind = true,
					       .delay_ns = delay_ns },
			 sink);
}

static int compare_stacks(const void *a, const void *b)
{
	return COMPARE(((const struct sample_sum *)a)->key.stack,
		       ((const struct sample_sum *)b)->key.stack);
}

static void add_series(struct parcel_vec *parcels, const struct profile *window,
		       const struct series *series)
{
	CLEANUP(vec_free) struct byte_vec labels = { 0 };
	AUTO_FREE char *name = kind_name(window, series->key.kind);
	string_id service = profile_attribute(window, series->key.labels, LABEL_SERVICE_NAME);
	size_t first = parcels->count;

	add_label(&labels, "__name__", name);
	/* Or the server takes allocations for a running total, as Go's are. */
	if (strcmp(name, "memory") == 0)
		add_label(&labels, "__delta__", "false");
	attributes_for_each(each, window, series->key.labels)
		add_label(&labels, profile_string(window, each->key),
			  profile_string(window, each->value));
	qsort(series->sums.rows, series->sums.count, series->sums.row_size, compare_stacks);
	parcels_add(parcels, window, series->sums.rows, series->sums.count, write_pprof);
	for (size_t i = first; i < parcels->count; i++) {
		struct parcel *parcel = &parcels->items[i];
		CLEANUP(vec_free) struct byte_vec sample = { 0 };
		CLEANUP(vec_free) struct byte_vec message = { 0 };

		protobuf_nest(&sample, SAMPLE_RAW_PROFILE, &parcel->bytes);
		vec_append(&message, labels.items, labels.count);
		protobuf_nest(&message, SERIES_SAMPLE, &sample);
		protobuf_nest(&parcel->bytes, REQUEST_SERIES, &message);
		parcel->series = hash_bytes(labels.items, labels.count);
		parcel->service = xstrdup(profile_string(window, service) ?: "unknown");
	}
}

static void encode_window(struct parcel_vec *parcels, struct profile *window,
			  const struct push_settings *settings)
{
	CLEANUP(table_deinit) struct table sums = profile_sums(window);
	CLEANUP(table_deinit) struct table all = TABLE_INIT(struct series_key, struct series);
	uint32_t process = NO_INDEX, labels = NO_ATTRIBUTES;

	table_for_each(struct sample_sum, sum, &sums) {
		const struct profile_thread *thread = &window->threads.items[sum->key.thread];

		if (thread->process != process)
			labels = labels_of_process(window, thread, settings, LABELS_FOR_PYROSCOPE);
		process = thread->process;
		struct series_key key = {
			labels_with_attributes(window, labels, sum->key.attributes,
					       &settings->attributes),
			series_is_time(sum->key.series) ? SERIES_CPU : sum->key.series,
		};
		bool is_new;
		struct series *series = table_add(&all, &key, &is_new);

		if (is_new)
			series->sums = SUMS_INIT;
		sums_add(&series->sums,
			 (struct sum_key){
				 sum->key.stack, sum->key.series, NO_INDEX,
				 labels_with_span(window, NO_ATTRIBUTES, sum->key.attributes) },
			 sum->value);
	}
	table_for_each(struct series, series, &all) {
		add_series(parcels, window, series);
		table_deinit(&series->sums);
	}
}

static bool is_passing(long status __attribute__((unused)))
{
	return true;
}

static struct bytes whole_answer(struct bytes answer)
{
	return answer;
}

const struct exporter pyroscope_exporter = {
	.route = "/push.v1.PusherService/Push",
	.headers = { "Content-Type: application/proto", "Connect-Protocol-Version: 1" },
	/* The server takes 256 at once, but if it refuses one, all are sent again. */
	.most_parcels = 64,
	.encode = encode_window,
	.is_passing = is_passing,
	.explanation = whole_answer,
};
