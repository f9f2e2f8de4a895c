#include "store/query.h"

#include <sys/param.h>

#include "profile/attributes.h"
#include "profile/function_totals.h"
#include "profile/heap.h"
#include "profile/merge.h"
#include "store/scan.h"

/* Over a longer time, a trend's usual step is one that the packs' summaries can serve. */
#define LONGEST_FINE_TREND_NS (6 * NS_PER_HOUR)

/* Counts the time of the pieces in which the measure was not recorded. */
struct coverage {
	const char *measure;
	int64_t with_ns, without_ns;
	struct error *why_not;
};

static void coverage_deinit(struct coverage *coverage)
{
	error_destroyp(&coverage->why_not);
}

static struct coverage coverage_for(const struct store_query *query)
{
	return (struct coverage){ query->filter ? query->filter->measure : NULL };
}

static bool choose_measure(struct coverage *coverage, struct profile *piece)
{
	struct error *error = profile_choose_measure(piece, coverage->measure);
	int64_t length_ns = piece->end_ns - piece->begin_ns;

	vec_for_each(gap, &piece->gaps)
		length_ns -= gap->end_ns - gap->start_ns;
	*(error ? &coverage->without_ns : &coverage->with_ns) += length_ns;
	error_keep_first(&coverage->why_not, error);
	return !error;
}

static struct error *judge_coverage(struct coverage *coverage)
{
	if (coverage->why_not && !coverage->with_ns)
		return TAKE(coverage->why_not);
	if (coverage->why_not)
		warning("--measure %s was recorded for only %.0f s of these %.0f s",
			coverage->measure, (double)coverage->with_ns / NS_PER_SECOND,
			(double)(coverage->with_ns + coverage->without_ns) / NS_PER_SECOND);
	return NULL;
}

/* Builds one profile of the pieces, with one of the two. */
struct gathering {
	struct merger *merger;
	struct totals *totals;
	struct totals_options options;
	struct coverage coverage;
};

static void gathering_deinit(struct gathering *gathering)
{
	merger_destroyp(&gathering->merger);
	totals_destroyp(&gathering->totals);
	coverage_deinit(&gathering->coverage);
}

static struct error *gather(void *context, struct profile *piece,
			    enum piece_detail detail __attribute__((unused)))
{
	struct gathering *gathering = context;

	choose_measure(&gathering->coverage, piece);
	return gathering->merger ? merger_add(gathering->merger, piece)
				 : totals_add(gathering->totals, piece);
}

/* The settings of the last window do not speak for the whole range. */
static void admit_waits(struct profile *profile)
{
	bool has_waits = false;

	vec_for_each(thread, &profile->threads)
		vec_for_each(sample, &thread->samples)
			has_waits |= sample->series == SERIES_WAIT;
	vec_for_each(fact, &profile->facts)
		if (has_waits && profile_string_is(profile, fact->label, "sampling.off_cpu"))
			fact->text = profile_intern(profile, "true");
}

static void widen(const struct store_query *query, struct profile *profile)
{
	struct span before = { query->from_unix_ns - profile->start_unix_ns, profile->begin_ns };
	struct span after = { profile->end_ns, query->to_unix_ns - profile->start_unix_ns };

	if (query->from_unix_ns && before.end_ns - before.start_ns >= MIN_GAP_NS) {
		vec_splice(&profile->gaps, 0, 0, 1);
		profile->gaps.items[0] = before;
		profile->begin_ns = before.start_ns;
	}
	if (query->to_unix_ns != INT64_MAX && after.end_ns - after.start_ns >= MIN_GAP_NS) {
		vec_push(&profile->gaps, after);
		profile->end_ns = after.end_ns;
	}
}

static struct error *gather_all(const struct scan *scan, struct profile **result)
{
	struct gathering *gathering = scan->context;
	const struct profile_filter *filter = scan->query->filter;

	TRY(scan_store(scan));
	CLEANUP(profile_destroyp)
	struct profile *profile = gathering->merger ? merger_finish(gathering->merger)
						    : totals_finish(gathering->totals);

	TRY(judge_coverage(&gathering->coverage));
	admit_waits(profile);
	TRY(profile_choose_measure(profile, gathering->coverage.measure));
	if (filter && !profile->threads.count && !profile_filter_keeps_all(filter))
		return error_new("no thread of that time passes the filters");
	if (!scan->query->ends_with_windows)
		widen(scan->query, profile);
	*result = TAKE(profile);
	return NULL;
}

struct error *store_timeline(const struct store_query *query, struct profile **profile)
{
	CLEANUP(gathering_deinit)
	struct gathering gathering = { merger_create(), .coverage = coverage_for(query) };

	return gather_all(&(struct scan){ query, &gathering, gather }, profile);
}

static enum piece_detail detail_for_totals(void *context, struct span starts)
{
	const struct totals_options *options = &((struct gathering *)context)->options;

	if (options->keeps_brief_tasks || options->keeps_markers ||
	    (options->slot_ns && starts.end_ns - starts.start_ns > options->slot_ns))
		return DETAIL_WINDOWS;
	return DETAIL_TOTALS;
}

struct error *store_totals(const struct store_query *query, struct totals_options options,
			   struct profile **profile)
{
	CLEANUP(gathering_deinit)
	struct gathering gathering = { NULL, totals_create(options), options, coverage_for(query) };

	return gather_all(&(struct scan){ query, &gathering, gather, detail_for_totals }, profile);
}

struct error *store_resolve_range(const struct store_query *query, struct span *unix_range)
{
	*unix_range = (struct span){ query->from_unix_ns, query->to_unix_ns };
	if (query->from_unix_ns && query->to_unix_ns != INT64_MAX)
		return NULL;
	struct span own;

	TRY(scan_extent(query->directory, &own));
	if (!query->from_unix_ns)
		unix_range->start_ns = MIN(own.start_ns, unix_range->end_ns);
	if (query->to_unix_ns == INT64_MAX)
		unix_range->end_ns = MAX(own.end_ns, unix_range->start_ns);
	return NULL;
}

struct drawing {
	struct trend *trend;
	const struct profile_filter *filter;
	struct coverage coverage;
};

static enum piece_detail detail_for_trend(void *context, struct span starts)
{
	const struct trend *trend = ((struct drawing *)context)->trend;

	if (trend->takes_whole_pieces &&
	    (starts.start_ns - trend->begin_unix_ns) / trend->step_ns ==
		    (starts.end_ns - trend->begin_unix_ns) / trend->step_ns)
		return DETAIL_FUNCTIONS;
	return DETAIL_WINDOWS;
}

static bool sums_lack(const struct profile *sums, const char *key)
{
	return key && (strcmp(key, ATTRIBUTE_THREAD) == 0 ||
		       profile_fact_text(sums, SAMPLE_KEYS_SECTION, key));
}

static bool will_do_for_trend(void *context, const struct profile *sums)
{
	const struct drawing *drawing = context;
	const struct profile_filter *filter = drawing->filter;

	if (filter->threads.count || filter->folds_inlines || filter->keeps_scripts)
		return false;
	vec_for_each(condition, &filter->conditions)
		if (sums_lack(sums, condition->key))
			return false;
	return !sums_lack(sums, drawing->trend->request.group_key) &&
	       trend_can_use_sums(drawing->trend, sums);
}

static struct error *draw(void *context, struct profile *piece, enum piece_detail detail)
{
	struct drawing *drawing = context;

	if (choose_measure(&drawing->coverage, piece))
		(detail == DETAIL_FUNCTIONS ? trend_add_sums : trend_add)(drawing->trend, piece);
	return NULL;
}

/* What was retained is known only at the end of the range. */
static struct error *draw_retained(const struct store_query *query, struct trend *trend)
{
	CLEANUP(profile_destroyp) struct profile *profile = NULL;

	TRY(store_timeline(query, &profile));
	trend_add(trend, profile);
	return NULL;
}

struct error *store_trend(const struct store_query *query, struct trend_request request,
			  struct trend *trend)
{
	struct drawing drawing = { trend, query->filter ?: &(struct profile_filter){ 0 },
				   coverage_for(query) };
	struct store_query bounded = *query;
	struct span range;

	*trend = (struct trend){ 0 };
	TRY(store_resolve_range(query, &range));
	/* The store may grow meanwhile. */
	bounded.to_unix_ns = range.end_ns + (query->to_unix_ns == INT64_MAX ? NS_PER_MS : 0);
	int64_t length_ns = range.end_ns - range.start_ns;
	int64_t step_ns =
		trend_choose_step(&request, length_ns,
				  length_ns > LONGEST_FINE_TREND_NS ? NS_PER_HOUR : NS_PER_SECOND);

	TRY(trend_init(trend, request, range, range.start_ns - range.start_ns % step_ns, step_ns));
	if (drawing.coverage.measure &&
	    strncasecmp(drawing.coverage.measure, SERIES_RETAINED, strlen(SERIES_RETAINED)) == 0)
		return draw_retained(&bounded, trend);
	trend->takes_whole_pieces = step_ns >= NS_PER_HOUR;
	struct error *error = scan_store(&(struct scan){ &bounded, &drawing, draw, detail_for_trend,
							 will_do_for_trend })
				      ?: judge_coverage(&drawing.coverage);

	coverage_deinit(&drawing.coverage);
	return error;
}
