#include "profile/filter.h"

#include <sys/param.h>

#include "profile/advice.h"
#include "profile/heap.h"
#include "profile/inlines.h"
#include "profile/intervals.h"
#include "profile/row_copier.h"
#include "profile/scripts.h"
#include "profile/spans.h"

/* [from, to) in the profile's time. An end that cuts nothing off is far away. */
struct range {
	int64_t from_ns, to_ns;
};

#define FAR_NS (INT64_C(1) << 62)

void profile_filter_deinit(struct profile_filter *filter)
{
	string_vec_free(&filter->processes);
	string_vec_free(&filter->threads);
	conditions_free(&filter->conditions);
}

bool profile_filter_keeps_all(const struct profile_filter *filter)
{
	return filter->from_ns <= 0 && !filter->has_to && !filter->processes.count &&
	       !filter->threads.count && !filter->conditions.count && !filter->drops_waits &&
	       !filter->folds_inlines && !filter->keeps_scripts;
}

static bool task_passes(const struct string_vec *patterns, struct task_id id, const char *name)
{
	if (!patterns->count)
		return true;
	AUTO_FREE char *number = xasprintf("%u", id.number);
	AUTO_FREE char *whole_id = xasprintf("%u.%u", id.number, id.reuse);

	vec_for_each(pattern, patterns)
		if (strcmp(*pattern, number) == 0 || strcmp(*pattern, whole_id) == 0 ||
		    name_matches(*pattern, name ?: ""))
			return true;
	return false;
}

static bool thread_passes(const struct profile *profile, const struct profile_thread *thread,
			  const struct profile_filter *filter)
{
	const struct profile_process *process = &profile->processes.items[thread->process];

	return task_passes(&filter->threads, thread->tid, profile_string(profile, thread->name)) &&
	       task_passes(&filter->processes, process->pid,
			   profile_string(profile, process->name));
}

/* How much of a sample of time is at `time_ns` or later, in whole intervals from its end. */
static uint64_t value_from(const struct profile_sample *sample, int64_t time_ns,
			   int64_t interval_ns)
{
	if (sample->time_ns < time_ns)
		return 0;
	uint64_t span_ns = ((sample->time_ns - time_ns) / interval_ns + 1) * interval_ns;

	return time_ns != -FAR_NS && span_ns < sample->value ? span_ns : sample->value;
}

static uint64_t cpu_share_ns(const struct profile_sample *sample, uint64_t part_ns)
{
	return (unsigned __int128)sample->cpu_ns * part_ns / sample->value;
}

/* Yields whether anything is left of the sample. */
static bool cut_sample(struct profile_sample *sample, struct range range, int64_t interval_ns)
{
	if (!sample->value || !series_is_time(sample->series))
		return sample->time_ns >= range.from_ns && sample->time_ns < range.to_ns;
	uint64_t from_start_ns = value_from(sample, range.from_ns, interval_ns);
	uint64_t past_end_ns = value_from(sample, range.to_ns, interval_ns);

	sample->cpu_ns = cpu_share_ns(sample, from_start_ns) - cpu_share_ns(sample, past_end_ns);
	sample->value = from_start_ns - past_end_ns;
	if (past_end_ns) {
		sample->time_ns = range.to_ns - 1;
		sample->count = 0;
	}
	return sample->value;
}

static void cut_samples(const struct profile *profile, struct sample_vec *samples,
			struct range range, bool drops_waits)
{
	vec_keep(sample, samples, cut_sample(sample, range, profile->interval_ns));
	/* A wait's row stays for its CPU time, and to show that none was used until then. */
	vec_for_each(sample, samples)
		if (drops_waits && sample->series == SERIES_WAIT)
			*sample =
				(struct profile_sample){ sample->time_ns, .cpu_ns = sample->cpu_ns,
							 .stack = NO_INDEX };
}

/* The ends that lie before the range and have not met their starts yet, by name. */
struct early_ends {
	string_id name;
	uint32_t count;
};

/* Takes a thread's markers from last to first. Yields whether anything is left of this one. */
static bool cut_marker(struct profile_marker *marker, struct range range, struct table *early_ends)
{
	struct early_ends *ends;

	switch (marker->phase) {
	case MARKER_END:
		if (marker->end_ns < range.from_ns)
			((struct early_ends *)table_add(early_ends, &marker->name, NULL))->count++;
		return marker->end_ns >= range.from_ns && marker->end_ns < range.to_ns;
	case MARKER_START:
		ends = table_find(early_ends, &marker->name);
		if (marker->start_ns < range.from_ns && ends && ends->count) {
			ends->count--;
			return false;
		}
		break;
	case MARKER_INTERVAL:
		if (marker->start_ns < range.from_ns && marker->end_ns <= range.from_ns)
			return false;
		if (marker->end_ns > range.to_ns)
			marker->end_ns = range.to_ns;
		break;
	default:
		if (marker->start_ns < range.from_ns)
			return false;
	}
	if (marker->start_ns < range.from_ns)
		marker->start_ns = range.from_ns;
	return marker->start_ns < range.to_ns;
}

static void cut_markers(struct profile_thread *thread, struct range range)
{
	CLEANUP(table_deinit) struct table early_ends = TABLE_INIT(string_id, struct early_ends);
	size_t first_kept = thread->markers.count;

	for (size_t i = thread->markers.count; i--;)
		if (cut_marker(&thread->markers.items[i], range, &early_ends))
			thread->markers.items[--first_kept] = thread->markers.items[i];
	if (first_kept)
		vec_splice(&thread->markers, 0, first_kept, 0);
}

/* The marker that describes a process is how clients find it, so it moves into the range. */
static bool find_description(struct profile *profile, const struct profile_thread *thread,
			     struct range range, struct profile_marker *moved)
{
	string_id name = profile_intern(profile, PROCESS_MARKER);

	vec_for_each(marker, &thread->markers) {
		if (marker->phase != MARKER_INSTANT || marker->start_ns >= range.from_ns ||
		    marker->schema == NO_INDEX ||
		    profile->schemas.items[marker->schema].name != name)
			continue;
		*moved = *marker;
		moved->name = name;
		moved->start_ns = range.from_ns;
		return true;
	}
	return false;
}

static void cut_lifetime(int64_t *start_ns, int64_t *end_ns, struct range range)
{
	if (*start_ns < range.from_ns)
		*start_ns = NO_TIME;
	if (*end_ns > range.to_ns)
		*end_ns = NO_TIME;
}

static bool cut_thread(struct profile *profile, struct profile_thread *thread, struct range range,
		       bool drops_waits)
{
	bool was_bare = thread->is_cpu_track && !thread->samples.count;

	cut_samples(profile, &thread->samples, range, drops_waits);
	if (range.from_ns == -FAR_NS && range.to_ns == FAR_NS)
		return true;
	struct profile_marker description;
	bool is_described = find_description(profile, thread, range, &description);

	cut_markers(thread, range);
	cut_lifetime(&thread->start_ns, &thread->end_ns, range);
	/* An energy counter's track has neither. */
	if (!thread->samples.count && !thread->markers.count && !was_bare)
		return false;
	if (is_described)
		vec_push(&thread->markers, description);
	return true;
}

/* Memory holds its level from `before` on; the others grow evenly until the next point. */
static int64_t level_at(const struct profile_counter *counter, const struct counter_point *before,
			int64_t time_ns)
{
	if (counter->kind == COUNTER_MEMORY || before == vec_last(&counter->points))
		return before->level;
	return before->level + (__int128)(before[1].level - before->level) *
				       (time_ns - before->time_ns) /
				       (before[1].time_ns - before->time_ns);
}

static void cut_counter(struct profile_counter *counter, struct range range)
{
	struct counter_point *points = counter->points.items;
	size_t first =
		PARTITION_POINT(i, counter->points.count, points[i].time_ns <= range.from_ns);
	size_t end = PARTITION_POINT(i, counter->points.count, points[i].time_ns < range.to_ns);

	if (first) {
		int64_t level = level_at(counter, &points[--first], range.from_ns);

		points[first] = (struct counter_point){ range.from_ns, level };
		for (size_t i = first; i < end && counter->kind != COUNTER_MEMORY; i++)
			points[i].level -= level;
	}
	counter->points.count = end;
	if (first)
		vec_splice(&counter->points, 0, first, 0);
}

/* Narrows the profile's own range. Yields false if nothing is left of it. */
static bool cut_range(struct profile *profile, const struct profile_filter *filter,
		      struct range *range)
{
	int64_t begin_ns = profile->begin_ns, length_ns = profile->end_ns - begin_ns;

	*range = (struct range){ -FAR_NS, FAR_NS };
	if ((filter->from_ns > 0 && filter->from_ns >= length_ns) ||
	    (filter->has_to && (filter->to_ns <= 0 || filter->to_ns <= filter->from_ns)))
		return false;
	if (filter->from_ns > 0)
		profile->begin_ns = range->from_ns = begin_ns + filter->from_ns;
	if (filter->has_to && filter->to_ns < length_ns)
		profile->end_ns = range->to_ns = begin_ns + filter->to_ns;
	return true;
}

/* The first of the united spans that ends after this time. */
static size_t span_after(const struct span_vec *spans, int64_t time_ns)
{
	return PARTITION_POINT(i, spans->count, spans->items[i].end_ns <= time_ns);
}

/* Yields whether anything is left. An interval stays in one piece, however many spans it meets. */
static bool cut_marker_to_spans(const struct profile *profile, struct profile_marker *marker,
				const struct span_vec *spans)
{
	int64_t start_ns = marker->phase == MARKER_END ? marker->end_ns : marker->start_ns;
	size_t first = span_after(spans, start_ns);

	if (marker->schema != NO_INDEX &&
	    profile_string_is(profile, profile->schemas.items[marker->schema].name, PROCESS_MARKER))
		return true;
	if (marker->phase != MARKER_INTERVAL || marker->end_ns <= start_ns)
		return first < spans->count && spans->items[first].start_ns <= start_ns;
	size_t end = PARTITION_POINT(i, spans->count, spans->items[i].start_ns < marker->end_ns);

	if (first >= end)
		return false;
	marker->start_ns = MAX(start_ns, spans->items[first].start_ns);
	marker->end_ns = MIN(marker->end_ns, spans->items[end - 1].end_ns);
	return true;
}

/* Yields whether anything is left. Markers stay where they meet the samples that do. */
static bool cut_to_conditions(const struct profile *profile, struct profile_thread *thread,
			      const struct condition_vec *conditions)
{
	CLEANUP(vec_free) struct span_vec spans = { 0 };
	enum passage passage = conditions_keep_samples(conditions, profile, thread);

	if (passage != PASSES_IN_PART)
		return passage == PASSES_WHOLE;
	vec_for_each(sample, &thread->samples)
		if (sample->value && series_is_time(sample->series))
			vec_push(&spans,
				 (struct span){ sample->time_ns - MIN(sample->value, FAR_NS),
						sample->time_ns });
	spans_unite(&spans);
	vec_keep(marker, &thread->markers, cut_marker_to_spans(profile, marker, &spans));
	return true;
}

void profile_filter(struct profile *profile, const struct profile_filter *filter)
{
	struct range range;

	if (profile_filter_keeps_all(filter))
		return;
	bool has_time = cut_range(profile, filter, &range);

	vec_for_each(thread, &profile->threads)
		if (!has_time || !thread_passes(profile, thread, filter) ||
		    !cut_thread(profile, thread, range, filter->drops_waits) ||
		    !cut_to_conditions(profile, thread, &filter->conditions))
			thread->process = NO_INDEX;
	vec_for_each(process, &profile->processes)
		cut_lifetime(&process->start_ns, &process->end_ns, range);
	vec_for_each(counter, &profile->counters)
		cut_counter(counter, range);
	advice_follow_threads(profile);
	profile_drop_threads(profile);
	profile_clip_gaps(profile);
	profile_settle_heap(profile);
	if (filter->folds_inlines)
		profile_fold_inlines(profile);
	if (filter->keeps_scripts)
		profile_keep_scripts(profile);
	profile_compact(profile);
}

static void cut_samples_to_spans(struct sample_vec *samples, const struct span_vec *spans,
				 int64_t interval_ns)
{
	CLEANUP(vec_free) struct sample_vec all = *samples;

	/* The first row's CPU time is ignored, so that row is an empty one. */
	*samples = (struct sample_vec){ 0 };
	vec_push(samples, (struct profile_sample){ spans->items[0].start_ns, .stack = NO_INDEX });
	vec_for_each(sample, &all) {
		int64_t length_ns = series_is_time(sample->series) ? MIN(sample->value, FAR_NS) : 0;

		for (size_t i = span_after(spans, sample->time_ns - length_ns);
		     i < spans->count && spans->items[i].start_ns <= sample->time_ns; i++) {
			struct range range = { spans->items[i].start_ns, spans->items[i].end_ns };
			struct profile_sample part = *sample;

			if (cut_sample(&part, range, interval_ns))
				vec_push(samples, part);
		}
	}
	profile_sort_samples(samples);
}

static bool marker_matches(const struct profile *profile, const struct profile_marker *marker,
			   const char *glob)
{
	const char *name = profile_string(profile, marker->name);
	const char *text = profile_string(profile, marker_text(profile, marker, NULL));
	AUTO_FREE char *both = text && strchr(glob, '=') ? xasprintf("%s=%s", name, text) : NULL;

	return name_matches(glob, name) || (both && name_matches(glob, both));
}

/* Adds to each thread's spans, and yields the one that covers them all. */
static struct span find_marked(const struct profile *profile, const char *pattern,
			       struct span_vec *spans)
{
	CLEANUP(vec_free) struct ranked_marker_vec ranked = profile_rank_intervals(profile);
	const char *sign = strrchr(pattern, '#');
	bool has_rank = sign && sign[1] && !sign[1 + strspn(sign + 1, "0123456789")];
	AUTO_FREE char *glob = has_rank ? xstrndup(pattern, sign - pattern) : xstrdup(pattern);
	uint64_t wanted_rank = has_rank ? strtoull(sign + 1, NULL, 10) : 0, rank = 0;
	struct span all = { INT64_MAX, INT64_MIN };

	vec_for_each(each, &ranked) {
		struct span span = { MAX(each->marker->start_ns, profile->begin_ns),
				     MIN(each->marker->end_ns, profile->end_ns) };

		if (!marker_matches(profile, each->marker, glob) ||
		    (has_rank && ++rank != wanted_rank) || span.end_ns <= span.start_ns)
			continue;
		vec_push(&spans[each->thread - profile->threads.items], span);
		all = (struct span){ MIN(all.start_ns, span.start_ns),
				     MAX(all.end_ns, span.end_ns) };
	}
	return all;
}

struct error *profile_keep_marked(struct profile *profile, const char *pattern)
{
	if (!pattern)
		return NULL;
	AUTO_FREE struct span_vec *spans = xcalloc(profile->threads.count, sizeof(*spans));
	struct span all = find_marked(profile, pattern, spans);

	if (all.end_ns < all.start_ns)
		return error_new("no marker with a duration matches '%s'; "
				 "`plumbline report --show slowest` lists them",
				 pattern);
	vec_for_each(thread, &profile->threads) {
		CLEANUP(vec_free) struct span_vec own = spans[thread - profile->threads.items];

		if (!own.count) {
			thread->process = NO_INDEX;
			continue;
		}
		spans_unite(&own);
		cut_samples_to_spans(&thread->samples, &own, profile->interval_ns);
		vec_keep(marker, &thread->markers, cut_marker_to_spans(profile, marker, &own));
	}
	profile_drop_threads(profile);
	profile_filter(profile, &(struct profile_filter){ all.start_ns - profile->begin_ns,
							  all.end_ns - profile->begin_ns, true });
	return NULL;
}
