#include "profile/trend.h"

#include <math.h>
#include <sys/param.h>

#include "profile/attributes.h"
#include "profile/function_totals.h"
#include "profile/totals.h"

enum {
	USUAL_MAX_STEPS = 200,
	STEP_LIMIT = 100000,
};

int64_t trend_choose_step(const struct trend_request *request, int64_t length_ns, int64_t least_ns)
{
	static const struct {
		int64_t unit_ns;
		uint16_t multiples[10];
	} round_steps[] = {
		{ NS_PER_MS, { 1, 2, 5, 10, 20, 50, 100, 200, 500 } },
		{ NS_PER_SECOND, { 1, 2, 5, 10, 15, 30 } },
		{ NS_PER_MINUTE, { 1, 2, 5, 10, 15, 30 } },
		{ NS_PER_HOUR, { 1, 2, 3, 6, 12 } },
	};
	const int64_t max_steps = (int64_t)request->max_steps ?: USUAL_MAX_STEPS;

	if (request->step_ns)
		return request->step_ns;
	least_ns = MAX(least_ns, howmany(length_ns, max_steps));
	for (size_t i = 0; i < ARRAY_SIZE(round_steps); i++)
		for (const uint16_t *multiple = round_steps[i].multiples; *multiple; multiple++)
			if (*multiple * round_steps[i].unit_ns >= least_ns)
				return *multiple * round_steps[i].unit_ns;
	return roundup(least_ns, NS_PER_DAY);
}

struct error *trend_init(struct trend *trend, struct trend_request request, struct span unix_range,
			 int64_t begin_unix_ns, int64_t step_ns)
{
	int64_t count = MAX((unix_range.end_ns - begin_unix_ns - 1) / step_ns + 1, 1);

	*trend = (struct trend){ request, unix_range, begin_unix_ns, step_ns };
	if (count > STEP_LIMIT)
		return error_usage("that would be more than %d steps; choose a longer --step",
				   STEP_LIMIT);
	trend->step_count = count;
	trend->recorded_ns = xcalloc(count, sizeof(double));
	trend->all = xcalloc(count, sizeof(double));
	return NULL;
}

void trend_deinit(struct trend *trend)
{
	free(trend->recorded_ns);
	free(trend->all);
	string_table_deinit(&trend->groups);
	vec_free(&trend->lines);
	free(trend->measure);
	free(trend->amount);
	string_table_deinit(&trend->functions);
	string_table_deinit(&trend->known_names);
	vec_free(&trend->known_fits);
	string_table_deinit(&trend->keys);
	string_table_deinit(&trend->measures);
}

static int fit_of(struct trend *trend, const char *name)
{
	const struct trend_request *request = &trend->request;
	uint32_t row = string_table_intern(&trend->known_names, name);

	if (row == trend->known_fits.count)
		vec_push(&trend->known_fits, request->fit ? request->fit(name, request->function)
							  : strcmp(name, request->function) == 0);
	return (int)trend->known_fits.items[row];
}

static const char *func_name(const struct profile *profile, uint32_t func)
{
	return profile_string(profile, profile_func(profile, func)->name);
}

/* What was counted so far belongs to other functions. The better one was absent until now. */
static void start_anew(struct trend *trend, int fit)
{
	trend->best_fit = fit;
	memset(trend->all, 0, trend->step_count * sizeof(double));
	string_table_deinit(&trend->groups);
	string_table_deinit(&trend->functions);
	trend->lines.count = 0;
}

/* By stack, whether its samples count. */
static bool *choose_stacks(struct trend *trend, const struct profile *piece, bool is_sums)
{
	bool *is_chosen = xcalloc(piece->stacks.count, sizeof(bool));
	AUTO_FREE int *fits = xcalloc(piece->funcs.count, sizeof(int));

	for (uint32_t func = 0; func < piece->funcs.count; func++) {
		const char *name = func_name(piece, func);

		fits[func] = trend->request.function
				     ? fit_of(trend, name)
				     : !is_sums || strcmp(name, EVERY_FUNCTION) == 0;
		if (fits[func] > trend->best_fit)
			start_anew(trend, fits[func]);
	}
	for (uint32_t stack = 0; stack < piece->stacks.count && trend->best_fit; stack++) {
		uint32_t parent = profile_stack(piece, stack)->parent;
		uint32_t func = profile_leaf(piece, stack)->func;
		bool is_match = fits[func] == trend->best_fit;

		is_chosen[stack] = is_match || (parent != NO_INDEX && is_chosen[parent]);
		if (is_match && trend->request.function)
			string_table_intern(&trend->functions, func_name(piece, func));
	}
	return is_chosen;
}

/* Shares a value out evenly over a span, which counts from the trend's begin. */
static void spread(const struct trend *trend, double *line, struct span span, double value)
{
	const int64_t last = (int64_t)trend->step_count - 1;
	int64_t step = MIN(MAX(span.start_ns, 0) / trend->step_ns, last);

	for (; step < last && span.end_ns > (step + 1) * trend->step_ns; step++) {
		int64_t edge_ns = (step + 1) * trend->step_ns;
		double part = value * (double)(edge_ns - span.start_ns) /
			      (double)(span.end_ns - span.start_ns);

		line[step] += part;
		value -= part;
		span.start_ns = edge_ns;
	}
	line[step] += value;
}

/* The place in the trend of a span of a piece's time. */
static struct span placed(const struct trend *trend, const struct profile *piece, struct span span)
{
	int64_t shift_ns = piece->start_unix_ns - trend->begin_unix_ns;

	if (trend->takes_whole_pieces)
		span = (struct span){ piece->begin_ns, piece->begin_ns };
	return (struct span){ MAX(span.start_ns, piece->begin_ns) + shift_ns,
			      MAX(span.end_ns, piece->begin_ns) + shift_ns };
}

static void add_recorded_time(struct trend *trend, const struct profile *piece)
{
	int64_t from_ns = piece->begin_ns;

	for (size_t i = 0; i <= piece->gaps.count; i++) {
		struct span gap = i < piece->gaps.count ? piece->gaps.items[i]
							: (struct span){ piece->end_ns };

		if (gap.start_ns > from_ns)
			spread(trend, trend->recorded_ns,
			       placed(trend, piece, (struct span){ from_ns, gap.start_ns }),
			       (double)(gap.start_ns - from_ns));
		from_ns = gap.end_ns;
	}
}

static void describe(struct trend *trend, const struct profile *piece)
{
	CLEANUP(string_vec_free) struct string_vec keys = profile_attribute_keys(piece);
	CLEANUP(string_vec_free) struct string_vec measures = profile_list_measures(piece);
	struct measure_words words = profile_measure_words(piece);

	vec_for_each(key, &keys)
		string_table_intern(&trend->keys, *key);
	vec_for_each(fact, &piece->facts)
		if (profile_string_is(piece, fact->section, SAMPLE_KEYS_SECTION))
			string_table_intern(&trend->keys, profile_string(piece, fact->label));
	vec_for_each(measure, &measures)
		string_table_intern(&trend->measures, *measure);
	trend->measure = trend->measure ?: xstrdup(words.name);
	trend->amount = trend->amount ?: xstrdup(words.amount);
	trend->unit = words.unit;
	trend->sample_value =
		fmax(trend->sample_value, (double)profile_step(piece, piece->measure));
}

static double *line_of(struct trend *trend, const char *group)
{
	size_t first = string_table_intern(&trend->groups, group) * trend->step_count;

	if (first == trend->lines.count)
		vec_extend(&trend->lines, trend->step_count);
	return trend->lines.items + first;
}

static void add_piece(struct trend *trend, const struct profile *piece, bool is_sums)
{
	AUTO_FREE bool *is_chosen = choose_stacks(trend, piece, is_sums);
	CLEANUP(grouping_deinit)
	struct grouping grouping = GROUPING_INIT(piece, trend->request.group_key);
	const bool is_untimed = profile_is_untimed(piece);

	describe(trend, piece);
	add_recorded_time(trend, piece);
	vec_for_each(thread, &piece->threads)
		vec_for_each(sample, &thread->samples) {
			if (thread->is_cpu_track || sample->stack == NO_INDEX ||
			    !is_chosen[sample->stack] || !profile_measures(piece, sample->series))
				continue;
			struct span span = { sample->time_ns, sample->time_ns };

			if (is_untimed)
				span = (struct span){ piece->begin_ns, piece->end_ns };
			else if (series_is_time(sample->series))
				span.start_ns -= (int64_t)MIN(sample->value, INT64_MAX / 4);
			span = placed(trend, piece, span);
			spread(trend, trend->all, span, (double)sample->value);
			if (!grouping.key)
				continue;
			uint32_t group = grouping_find(&grouping, thread, sample->attributes);
			const char *name =
				group == NO_INDEX ? "" : string_table_get(&grouping.values, group);

			spread(trend, line_of(trend, name), span, (double)sample->value);
		}
}

void trend_add(struct trend *trend, const struct profile *piece)
{
	add_piece(trend, piece, false);
}

bool trend_can_use_sums(struct trend *trend, const struct profile *sums)
{
	int best_fit = MAX(trend->best_fit, 1);
	size_t matches = 0;

	for (uint32_t func = 0; trend->request.function && func < sums->funcs.count; func++) {
		int fit = fit_of(trend, func_name(sums, func));

		matches = fit > best_fit ? 1 : matches + (fit == best_fit);
		best_fit = MAX(best_fit, fit);
	}
	/* Of two overloads, one may call the other. */
	return matches <= 1;
}

void trend_add_sums(struct trend *trend, const struct profile *sums)
{
	add_piece(trend, sums, true);
}
