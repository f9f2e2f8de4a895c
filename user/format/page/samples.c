/* The page's samples, in tracks: those of one thread that share a series and their attributes. */
#include "format/page/writer.h"

#include "profile/attributes.h"
#include "profile/heap.h"
#include "profile/intervals.h"
#include "profile/measure.h"

struct thread {
	int side;
	const struct profile *profile;
	const struct profile_thread *own;
};

struct track_key {
	uint32_t thread, series, attributes;
};

struct track {
	struct track_key key;
	uint32_t length;
	uint64_t step; /* divides every value, which keeps them short */
	uint64_t real_samples;
	size_t end; /* of its rows, once they are in order */
};

struct row {
	uint32_t track, node; /* the key in `sums` */
	int64_t time_ns,
		freed_ns; /* from the side's start; the latter 0 unless it is a freed block */
	uint64_t value;
};

struct marker {
	uint32_t thread;
	int32_t name, text;
	int64_t start_ns, end_ns;
};

struct samples {
	struct page_writer *writer;
	VEC(struct thread) threads;
	struct table tracks, sums;
	VEC(struct row) rows;
	VEC(struct marker) markers;
};

static void samples_deinit(struct samples *samples)
{
	vec_free(&samples->threads);
	table_deinit(&samples->tracks);
	table_deinit(&samples->sums);
	vec_free(&samples->rows);
	vec_free(&samples->markers);
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
	return b ? common_divisor(b, a % b) : a;
}

/* These three add to the last thread. */
static void add_row(struct samples *samples, struct profile_sample sample, struct row row)
{
	struct track_key key = { samples->threads.count - 1, sample.series, sample.attributes };

	row.track = table_intern(&samples->tracks, &key, NULL);
	row.value = sample.value;
	struct track *track = table_row(&samples->tracks, row.track);

	track->step = common_divisor(sample.value, track->step);
	track->real_samples += sample.count;
	if (samples->writer->data->is_summed)
		((struct row *)table_add(&samples->sums, &row, NULL))->value += row.value;
	else
		vec_push(&samples->rows, row);
}

/* A block that was freed still counts as retained in a range that ends before that. */
static void add_freed_block(struct samples *samples, const struct profile *profile,
			    struct profile_sample sample, struct row row)
{
	const struct heap_block *block = profile_block(profile, &sample);

	if (!block || block->freed_ns >= profile->end_ns || block->freed_ns <= sample.time_ns)
		return;
	const struct {
		const char *series;
		uint64_t value;
	} measures[] = { { SERIES_RETAINED, block->weight_bytes },
			 { SERIES_RETAINED_BLOCKS, heap_block_count(block) } };

	row.freed_ns = block->freed_ns - profile->begin_ns;
	for (size_t i = 0; i < ARRAY_SIZE(measures); i++) {
		uint32_t series = profile_find_series(profile, measures[i].series);

		sample.series = series;
		sample.value = measures[i].value;
		if (series != NO_INDEX && sample.value)
			add_row(samples, sample, row);
	}
}

static void add_rows(struct samples *samples, const uint32_t *nodes)
{
	const struct thread *thread = vec_last(&samples->threads);
	const struct profile *profile = thread->profile;
	const uint32_t *end_of_wait = samples->writer->data->sides[thread->side].end_of_wait;
	const uint32_t block_series = profile_block_series(profile);

	vec_for_each(sample, &thread->own->samples) {
		if (!page_holds(samples->writer, profile, thread->own, sample))
			continue;
		bool is_moved = end_of_wait && sample->series == SERIES_WAIT;
		struct row row = {
			.node = nodes[is_moved ? end_of_wait[sample->stack] : sample->stack],
			.time_ns = sample->time_ns - profile->begin_ns
		};

		if (sample->series == block_series)
			add_freed_block(samples, profile, *sample, row);
		else
			add_row(samples, *sample, row);
	}
}

/* Brings each track's rows together, in the order that they had. */
static void order_rows(struct samples *samples)
{
	vec_append(&samples->rows, samples->sums.rows, samples->sums.count);
	struct row *ordered = xcalloc(samples->rows.count, sizeof(*ordered));
	size_t start = 0;

	vec_for_each(row, &samples->rows)
		((struct track *)table_row(&samples->tracks, row->track))->length++;
	table_for_each(struct track, track, &samples->tracks) {
		track->end = start;
		start += track->length;
	}
	vec_for_each(row, &samples->rows) {
		struct track *track = table_row(&samples->tracks, row->track);

		row->value /= track->step;
		ordered[track->end++] = *row;
	}
	samples->rows.count = 0;
	vec_append(&samples->rows, ordered, start);
	free(ordered);
}

/* Of the last thread. The recorder's own are far too many. */
static void add_markers(struct samples *samples)
{
	const struct thread *thread = vec_last(&samples->threads);
	const struct profile *profile = thread->profile;

	vec_for_each(marker, &thread->own->markers) {
		if (marker->phase != MARKER_INTERVAL || marker_is_routine(profile, marker))
			continue;
		const char *text = profile_string(profile, marker_text(profile, marker, NULL));

		vec_push(&samples->markers,
			 (struct marker){
				 samples->threads.count - 1,
				 page_text(samples->writer, profile_string(profile, marker->name)),
				 page_text(samples->writer, text),
				 marker->start_ns - profile->begin_ns,
				 marker->end_ns - profile->begin_ns,
			 });
	}
}

static int32_t id_text(struct page_writer *writer, struct task_id id)
{
	AUTO_FREE char *text = xasprintf(id.reuse ? "%u.%u" : "%u", id.number, id.reuse);

	return page_text(writer, text);
}

static void put_attribute(struct samples *samples, const char *key)
{
	struct json_writer *json = samples->writer->json;
	const struct page_side *sides = samples->writer->data->sides;
	struct grouping groupings[] = { GROUPING_INIT(sides[0].profile, key),
					GROUPING_INIT(sides[1].profile, key) };

	json_begin_object(json, NULL);
	json_put_string(json, "key", key);
	json_begin_array(json, "trackValue");
	table_for_each(struct track, track, &samples->tracks) {
		const struct thread *thread = &samples->threads.items[track->key.thread];
		struct grouping *grouping = &groupings[thread->side];
		uint32_t group = grouping_find(grouping, thread->own, track->key.attributes);
		const char *value =
			group == NO_INDEX ? NULL : string_table_get(&grouping->values, group);

		json_put_int(json, NULL, page_text(samples->writer, value));
	}
	json_end_array(json);
	json_end_object(json);
	grouping_deinit(&groupings[0]);
	grouping_deinit(&groupings[1]);
}

static void put_attributes(struct samples *samples)
{
	struct page_writer *writer = samples->writer;
	CLEANUP(string_table_deinit) struct string_table keys = { 0 };

	for (int side = 0; side < writer->side_count; side++) {
		CLEANUP(string_vec_free)
		struct string_vec own = profile_attribute_keys(writer->data->sides[side].profile);

		vec_for_each(key, &own)
			string_table_intern(&keys, *key);
	}
	json_begin_array(writer->json, "attributes");
	vec_for_each(key, &keys.strings)
		put_attribute(samples, *key);
	json_end_array(writer->json);
}

static int32_t series_text(struct samples *samples, const struct track *track)
{
	const struct profile *profile = samples->threads.items[track->key.thread].profile;

	return page_text(samples->writer,
			 profile_string(profile, profile_series(profile, track->key.series)->name));
}

static void put_tracks(struct samples *samples)
{
	struct page_writer *writer = samples->writer;
	struct json_writer *json = writer->json;

#define THREADS vec_for_each(thread, &samples->threads)
	PUT_COLUMN(json, "threadPid", THREADS,
		   id_text(writer, thread->profile->processes.items[thread->own->process].pid));
	PUT_COLUMN(json, "threadTid", THREADS, id_text(writer, thread->own->tid));
#define TRACKS table_for_each(struct track, track, &samples->tracks)
	PUT_COLUMN(json, "trackSide", TRACKS, samples->threads.items[track->key.thread].side);
	PUT_COLUMN(json, "trackThread", TRACKS, track->key.thread);
	PUT_COLUMN(json, "trackSeries", TRACKS, series_text(samples, track));
	PUT_COLUMN(json, "trackStep", TRACKS, track->step);
	PUT_COLUMN(json, "trackLength", TRACKS, track->length);
	PUT_COLUMN(json, "trackRealSamples", TRACKS, track->real_samples);
}

static void put_rows(const struct samples *samples)
{
	struct json_writer *json = samples->writer->json;
	const struct row *rows = samples->rows.items;

	json_begin_array(json, "sampleDelay");
	table_for_each(struct track, track, &samples->tracks)
		for (size_t first = track->end - track->length, i = first; i < track->end; i++)
			json_put_int(json, NULL,
				     rows[i].time_ns - (i > first ? rows[i - 1].time_ns : 0));
	json_end_array(json);
	PUT_COLUMN(json, "sampleNode", vec_for_each(row, &samples->rows), row->node);
	PUT_COLUMN(json, "sampleValue", vec_for_each(row, &samples->rows), row->value);
#define FREED                             \
	vec_for_each(row, &samples->rows) \
		if (row->freed_ns)
	PUT_COLUMN(json, "freedSample", FREED, row - rows);
	PUT_COLUMN(json, "freedTime", FREED, row->freed_ns);
#define MARKERS vec_for_each(marker, &samples->markers)
	PUT_COLUMN(json, "markerThread", MARKERS, marker->thread);
	PUT_COLUMN(json, "markerName", MARKERS, marker->name);
	PUT_COLUMN(json, "markerText", MARKERS, marker->text);
	PUT_COLUMN(json, "markerStart", MARKERS, marker->start_ns);
	PUT_COLUMN(json, "markerEnd", MARKERS, marker->end_ns);
}

void page_put_samples(struct page_writer *writer, uint32_t *const nodes[2])
{
	CLEANUP(samples_deinit)
	struct samples samples = { writer, .tracks = TABLE_INIT(struct track_key, struct track),
				   .sums = TABLE_INIT(uint64_t, struct row) };

	for (int side = 0; side < writer->side_count; side++) {
		const struct profile *profile = writer->data->sides[side].profile;

		vec_for_each(thread, &profile->threads) {
			if (thread->is_cpu_track)
				continue;
			vec_push(&samples.threads, (struct thread){ side, profile, thread });
			add_rows(&samples, nodes[side]);
			if (!writer->data->is_summed)
				add_markers(&samples);
		}
	}
	order_rows(&samples);
	put_tracks(&samples);
	put_attributes(&samples);
	put_rows(&samples);
}
