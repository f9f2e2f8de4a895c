/*
 * Pyroscope's push.v1.PusherService/Push: a series for each program and container, one profile to a
 * request, each within that server's default limits.
 */
#include <sys/utsname.h>

#include "base/text.h"
#include "codec/protobuf.h"
#include "export/exporter.h"
#include "format/pprof/pprof.h"

/* The field numbers of push.proto and types.proto. */
enum {
	REQUEST_SERIES = 1,
	SERIES_LABEL = 1,
	SERIES_SAMPLE = 2,
	SAMPLE_RAW_PROFILE = 1,
	LABEL_NAME = 1,
	LABEL_VALUE = 2,
};

enum {
	MAX_SAMPLES = 16000,
	/* Uncompressed. The server's rate limit never lets more than 2 MiB through at once. */
	MAX_PROFILE_BYTES = 1 << 20,
	/* The limit is 2,048, and repairing a name can triple it. */
	MAX_VALUE_BYTES = 680,
};

struct series_key {
	uint32_t program; /* among the programs' names */
	string_id container;
};

struct series {
	struct series_key key;
	struct table samples;
};

struct label_writer {
	struct byte_vec *series;
	struct string_table names;
};

/* The server refuses a name that comes twice, so the first stays. */
static void add_label(struct label_writer *writer, const char *name, const char *value)
{
	CLEANUP(vec_free) struct byte_vec label = { 0 };
	size_t earlier_count = writer->names.strings.count;

	if (!value || string_table_intern(&writer->names, name) < earlier_count)
		return;
	AUTO_FREE char *text = text_repaired(value, strnlen(value, MAX_VALUE_BYTES));

	protobuf_bytes(&label, LABEL_NAME, name, strlen(name));
	protobuf_bytes(&label, LABEL_VALUE, text, strlen(text));
	protobuf_nest(writer->series, SERIES_LABEL, &label);
}

static void add_labels(struct byte_vec *series, const struct push_settings *settings,
		       const char *program, const char *container)
{
	struct label_writer writer = { series };
	struct utsname system;

	uname(&system);
	vec_for_each(pair, &settings->labels) {
		AUTO_FREE char *name = xstrndup(*pair, strcspn(*pair, "="));

		add_label(&writer, name, *pair + strlen(name) + 1);
	}
	add_label(&writer, "__name__", "process_cpu");
	add_label(&writer, "service_name", settings->service ?: program);
	add_label(&writer, "process", program);
	add_label(&writer, "host", system.nodename);
	add_label(&writer, "container", container);
	string_table_deinit(&writer.names);
}

/* False if the result is too large. */
static bool encode_profile(const struct profile *window, const struct pprof_sample *samples,
			   size_t count, struct byte_vec *pprof)
{
	CLEANUP(sink_close) struct sink sink = sink_to_memory(pprof, COMPRESS_FAST);

	pprof_write_samples(window, samples, count, &sink);
	return sink_size_bytes(&sink) <= MAX_PROFILE_BYTES || count == 1;
}

static void add_requests(struct request_vec *requests, const struct profile *window,
			 const struct byte_vec *labels, const struct pprof_sample *samples,
			 size_t count)
{
	CLEANUP(vec_free) struct byte_vec pprof = { 0 };
	CLEANUP(vec_free) struct byte_vec sample = { 0 };
	CLEANUP(vec_free) struct byte_vec series = { 0 };

	if (count > MAX_SAMPLES || !encode_profile(window, samples, count, &pprof)) {
		vec_free(&pprof);
		add_requests(requests, window, labels, samples, count / 2);
		add_requests(requests, window, labels, samples + count / 2, count - count / 2);
		return;
	}
	protobuf_nest(&sample, SAMPLE_RAW_PROFILE, &pprof);
	vec_append(&series, labels->items, labels->count);
	protobuf_nest(&series, SERIES_SAMPLE, &sample);
	protobuf_nest(vec_extend(requests, 1), REQUEST_SERIES, &series);
}

static int compare_stacks(const void *a, const void *b)
{
	return COMPARE(((const struct pprof_sample *)a)->key.stack,
		       ((const struct pprof_sample *)b)->key.stack);
}

/* Kernel threads such as kworker/3:1 would each be a service of their own. */
static uint32_t intern_program(struct string_table *programs, const char *process_name)
{
	size_t length = strcspn(process_name ?: "", "/");

	return length ? string_table_intern_bytes(programs, process_name, length)
		      : string_table_intern(programs, "unknown");
}

static void encode_window(struct request_vec *requests, const struct profile *window,
			  const struct push_settings *settings)
{
	CLEANUP(table_deinit) struct table all = TABLE_INIT(struct series_key, struct series);
	CLEANUP(string_table_deinit) struct string_table programs = { 0 };

	for (uint32_t thread = 0; thread < window->threads.count; thread++) {
		const struct profile_process *process =
			&window->processes.items[window->threads.items[thread].process];
		struct series_key key = {
			intern_program(&programs, profile_string(window, process->name)),
			profile_attribute(window, process->attributes, ATTRIBUTE_CONTAINER),
		};
		bool is_new;
		struct series *series = table_add(&all, &key, &is_new);

		if (is_new)
			series->samples = TABLE_INIT(struct pprof_key, struct pprof_sample);
		/* The server makes a series of each distinct sample label. */
		pprof_collect(window, thread, false, &series->samples);
	}
	table_for_each(struct series, series, &all) {
		CLEANUP(vec_free) struct byte_vec labels = { 0 };
		CLEANUP(table_deinit) struct table samples = series->samples;

		if (!samples.count)
			continue;
		qsort(samples.rows, samples.count, samples.row_size, compare_stacks);
		add_labels(&labels, settings, string_table_get(&programs, series->key.program),
			   profile_string(window, series->key.container));
		add_requests(requests, window, &labels, samples.rows, samples.count);
	}
}

const struct exporter pyroscope_exporter = {
	.route = "/push.v1.PusherService/Push",
	.headers = { "Content-Type: application/proto", "Connect-Protocol-Version: 1" },
	.encode = encode_window,
};
