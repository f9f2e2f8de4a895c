#include "report/diff.h"

#include <math.h>

#include "profile/call_tree.h"
#include "profile/measure.h"
#include "report/stable_name.h"
#include "report/trails.h"

/*
 * Interrupts and switches come and go with the machine's load, and change a run's smallest
 * functions severalfold. So a change must also be this part of the threshold, of the whole run.
 */
#define WHOLE_RUN_THRESHOLD_SHARE 0.2
/* Two runs of the same code differ by this share, so the whole must change by that much more. */
#define RUN_DRIFT 0.05
/* A common factor beyond this is not the machine's, if that share of the code was spared it. */
#define DOUBTFUL_SCALE 1.25
#define SPARED_SHARE 0.05

/* Whether each library is the very same build in the other profile. */
static bool *find_shared_libs(const struct profile *profile, const struct profile *other)
{
	CLEANUP(string_table_deinit) struct string_table builds = { 0 };
	bool *is_shared = xcalloc(profile->libs.count, sizeof(bool));

	table_for_each(struct profile_lib, lib, &other->libs)
		if (lib->code_id != NO_INDEX)
			string_table_intern(&builds, profile_string(other, lib->code_id));
	size_t others_count = builds.strings.count;

	for (uint32_t i = 0; i < profile->libs.count; i++) {
		const char *build = profile_string(profile, profile_lib(profile, i)->code_id);

		is_shared[i] = build && string_table_intern(&builds, build) < others_count;
	}
	return is_shared;
}

/* A name made of an address means the same code only in the same build. */
static char *match_name(const struct profile *profile, const struct profile_func *func,
			const bool *is_shared_lib, const regex_t *made_up)
{
	const char *name = profile_string(profile, func->name);

	if (!is_made_up_name(name))
		return stable_function_name(made_up, name);
	if (func->lib == NO_INDEX)
		return stable_unnamed_code_name(NULL);
	const char *library = profile_string(profile, profile_lib(profile, func->lib)->name);

	if (is_shared_lib[func->lib])
		return xasprintf("%s in %s", name, library);
	return stable_unnamed_code_name(library);
}

static void name_funcs(struct diff *diff, struct diff_side *side, const struct profile *other)
{
	const struct profile *profile = side->tally.profile;
	AUTO_FREE bool *is_shared_lib = find_shared_libs(profile, other);
	CLEANUP(regfree) regex_t made_up;

	stable_name_init(&made_up);
	side->name_of_func = xcalloc(profile->funcs.count, sizeof(uint32_t));
	for (uint32_t i = 0; i < profile->funcs.count; i++) {
		AUTO_FREE char *name =
			match_name(profile, profile_func(profile, i), is_shared_lib, &made_up);

		side->name_of_func[i] = string_table_intern(&diff->names, name);
	}
}

/* The start of a period. The first and the last take in whatever lies outside the profile. */
static int64_t period_start_ns(const struct profile *profile, int period)
{
	if (period == 0 || period == PERIOD_COUNT)
		return period ? INT64_MAX : INT64_MIN;
	return profile->begin_ns / PERIOD_COUNT * (PERIOD_COUNT - period) +
	       profile->end_ns / PERIOD_COUNT * period;
}

static struct cost *weigh_groups(struct tally *tally, enum weighing weighing, const uint32_t *names,
				 uint32_t name_count)
{
	tally->weighing = weighing;
	tally_recount(tally, INT64_MIN, INT64_MAX);
	return tally_groups(tally, names, name_count);
}

static void take_in(struct change *change, int side, double weight, double variance, double unit)
{
	change->samples[side] = weight / unit;
	change->coarseness = fmax(change->coarseness, share_of(variance, weight) / unit);
}

/*
 * Samples differ in weight where the rate did, as around a trigger. Their weights give the time,
 * but it is only as certain as the real samples make it (Kish's effective sample size).
 */
static void weigh_side(struct diff *diff, int side, const uint32_t *names)
{
	struct diff_side *own = &diff->sides[side];
	struct tally *tally = &own->tally;
	const uint32_t name_count = diff->names.strings.count;
	const double step = weight_to_amount(tally->profile, 1);

	own->counts = weigh_groups(tally, WEIGH_COUNT, names, name_count);
	own->whole.samples = tally->sum.measured;
	AUTO_FREE struct cost *variances = weigh_groups(tally, WEIGH_VARIANCE, names, name_count);
	double variance = tally->sum.measured;

	own->costs = weigh_groups(tally, WEIGH_VALUE, names, name_count);
	own->whole.amount = tally->sum.measured * step;
	own->whole.variance = variance * step * step;
	own->unit = variance ? variance / tally->sum.measured : 1;
	for (uint32_t i = 0; i < name_count; i++) {
		take_in(&diff->self[i], side, own->costs[i].self.measured,
			variances[i].self.measured, own->unit);
		take_in(&diff->total[i], side, own->costs[i].total.measured,
			variances[i].total.measured, own->unit);
	}
}

static void count_side(struct diff *diff, int side)
{
	struct tally *tally = &diff->sides[side].tally;
	const struct profile *profile = tally->profile;
	const uint32_t name_count = diff->names.strings.count;
	AUTO_FREE uint32_t *names = xcalloc(profile->stacks.count, sizeof(uint32_t));
	CLEANUP(origins_deinit) struct origins origins;

	origins_init(&origins, tally);
	if (profile_measures(profile, SERIES_WAIT))
		end_waits_at_their_places(tally, &origins);
	for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
		uint32_t name = diff->sides[side].name_of_func[profile_leaf(profile, stack)->func];

		names[stack] = name;
		diff->is_more_than_passage[name] |=
			!origins.is_passage[tally->function_of_stack[stack]];
		diff->self[name].is_in_kernel = diff->total[name].is_in_kernel =
			tally->category_of_stack[stack] == CATEGORY_KERNEL;
	}
	weigh_side(diff, side, names);
	const double unit = diff->sides[side].unit, all_samples = tally->sum.measured / unit;

	for (int period = 0; period < PERIOD_COUNT; period++) {
		tally_recount(tally, period_start_ns(profile, period),
			      period_start_ns(profile, period + 1));
		AUTO_FREE struct cost *part = tally_groups(tally, names, name_count);

		for (uint32_t i = 0; i < name_count; i++) {
			change_add_period(&diff->self[i], side, part[i].self.measured / unit,
					  tally->sum.measured / unit, all_samples);
			change_add_period(&diff->total[i], side, part[i].total.measured / unit,
					  tally->sum.measured / unit, all_samples);
		}
	}
	tally_recount(tally, INT64_MIN, INT64_MAX);
}

/* A stack, by its functions' stable names. */
struct path {
	struct call_path key;
	double samples[SIDE_COUNT];
};

static void add_paths(struct table *paths, const struct diff *diff, int side)
{
	const struct tally *tally = &diff->sides[side].tally;
	AUTO_FREE uint32_t *rows =
		call_tree_paths(tally->profile, diff->sides[side].name_of_func, NULL, paths);

	for (uint32_t stack = 0; stack < tally->profile->stacks.count; stack++)
		((struct path *)table_row(paths, rows[stack]))->samples[side] +=
			tally->stacks[stack].self.measured / diff->sides[side].unit;
}

/*
 * One caller of a shared helper may have changed while the helper as a whole still fits. So what is
 * left of the baseline is sifted again, path by path. Paths too thin to matter count as one.
 */
static struct baseline sift_paths(struct diff *diff, double rate_ratio, struct threshold threshold)
{
	CLEANUP(table_deinit) struct table paths = TABLE_INIT(struct call_path, struct path);
	CLEANUP(vec_free) VEC(struct change) parts = { 0 };
	CLEANUP(vec_free) struct u32_vec names = { 0 };
	struct change thin = { 0 };

	add_paths(&paths, diff, OLD);
	add_paths(&paths, diff, NEW);
	table_for_each(struct path, path, &paths) {
		struct change *part = &thin;

		if (!diff->self[path->key.name].is_in_baseline)
			continue;
		if (path->samples[OLD] > threshold.samples && path->samples[NEW]) {
			part = vec_extend(&parts, 1);
			vec_push(&names, path->key.name);
		}
		part->samples[OLD] += path->samples[OLD];
		part->samples[NEW] += path->samples[NEW];
	}
	vec_push(&parts, thin);
	struct baseline baseline = baseline_choose(parts.items, parts.count, rate_ratio, threshold);

	/* Only a function that is wholly in the baseline can be taken out of it to be tested. */
	for (size_t i = 0; i < names.count; i++)
		diff->self[names.items[i]].is_in_baseline &= parts.items[i].is_in_baseline;
	for (size_t i = 0; i < diff->names.strings.count; i++)
		diff->self[i].is_in_baseline &= vec_last(&parts)->is_in_baseline;
	return baseline;
}

static void judge_functions(struct diff *diff, bool takes_out_speed)
{
	const struct diff_side *old = &diff->sides[OLD], *new = &diff->sides[NEW];
	const size_t count = diff->names.strings.count;
	const double old_samples = old->tally.sum.measured / old->unit;
	const double rate_ratio = weight_to_amount(old->tally.profile, old->unit) /
				  weight_to_amount(new->tally.profile, new->unit);
	const struct threshold threshold = { diff->options.threshold,
					     diff->options.threshold * WHOLE_RUN_THRESHOLD_SHARE *
						     old_samples };
	const struct baseline measured = { { 1, rate_ratio * diff->length_ratio }, true };
	struct baseline baseline = measured;

	if (takes_out_speed) {
		baseline_choose(diff->self, count, measured.samples[NEW], threshold);
		baseline = sift_paths(diff, measured.samples[NEW], threshold);
	}
	changes_judge(diff->self, count, baseline, threshold);
	changes_judge(diff->total, count, baseline, threshold);
	diff->scale = baseline.samples[NEW] / baseline.samples[OLD] / rate_ratio;
	double spared = fmax(changes_confirm(diff->self, count, measured, threshold),
			     changes_confirm(diff->total, count, measured, threshold));

	if (takes_out_speed && spared > SPARED_SHARE * old_samples &&
	    fabs(log(diff->scale / diff->length_ratio)) > log(DOUBTFUL_SCALE))
		judge_functions(diff, false);
}

enum verdict diff_verdict_of(const struct diff *diff, size_t name)
{
	enum verdict self = diff->self[name].verdict;

	return verdict_is_significant(self) ? self : diff->total[name].verdict;
}

/* A function counts for its own code, or if none of those that it calls has the verdict. */
static size_t count_changed(const struct diff *diff, enum verdict verdict)
{
	const struct diff_side *side = &diff->sides[verdict == VERDICT_SLOWER ? NEW : OLD];
	const struct profile *profile = side->tally.profile;
	AUTO_FREE bool *is_caller = xcalloc(diff->names.strings.count, sizeof(bool));
	/* By stack: the name, plus one, of a changed function below it. */
	AUTO_FREE uint32_t *below = xcalloc(profile->stacks.count, sizeof(uint32_t));
	size_t count = 0;

	for (uint32_t stack = profile->stacks.count; stack--;) {
		uint32_t name = side->name_of_func[profile_leaf(profile, stack)->func];
		uint32_t parent = profile_stack(profile, stack)->parent;

		if (!below[stack] && diff_verdict_of(diff, name) == verdict &&
		    side->tally.stacks[stack].total.measured)
			below[stack] = name + 1;
		is_caller[name] |= below[stack] && below[stack] != name + 1;
		if (parent != NO_INDEX && below[stack])
			below[parent] = below[stack];
	}
	for (size_t i = 0; i < diff->names.strings.count; i++)
		count += diff->self[i].verdict == verdict ||
			 (diff_verdict_of(diff, i) == verdict && !is_caller[i]);
	return count;
}

struct error *diff_init(struct diff *diff, const struct profile *const profiles[SIDE_COUNT],
			const char *const paths[SIDE_COUNT], struct diff_options options)
{
	/* The machine's speed stretches all CPU time alike, but nothing else. */
	const bool is_cpu_time =
		profiles[OLD]->measure == SERIES_CPU && profiles[OLD]->waits != WAITS_ADDED;
	const struct measure_words measures[] = { profile_measure_words(profiles[OLD]),
						  profile_measure_words(profiles[NEW]) };
	struct diff_side *sides = diff->sides;

	*diff = (struct diff){ .options = options, .is_per_second = !options.is_absolute };
	if (strcmp(measures[OLD].name, measures[NEW].name) != 0 ||
	    measures[OLD].unit != measures[NEW].unit)
		return error_new("%s counts %s and %s counts %s; choose one with --measure",
				 paths[OLD], measures[OLD].amount, paths[NEW],
				 measures[NEW].amount);
	for (int side = 0; side < SIDE_COUNT; side++) {
		sides[side].path = paths[side];
		tally_init(&sides[side].tally, profiles[side]);
		if (is_cpu_time && !sides[side].tally.sum.measured)
			return error_new("%s has no samples on a CPU to compare", paths[side]);
		name_funcs(diff, &sides[side], profiles[side == OLD ? NEW : OLD]);
		diff->is_per_second &=
			(options.is_of_parts || is_timed_recording(profiles[side])) &&
			recorded_ms(profiles[side]) > 0;
	}
	if (!sides[OLD].tally.sum.measured && !sides[NEW].tally.sum.measured)
		return error_new("neither profile has any %s to compare", measures[OLD].amount);
	diff->length_ratio =
		diff->is_per_second ? recorded_ms(profiles[NEW]) / recorded_ms(profiles[OLD]) : 1;
	diff->self = xcalloc(diff->names.strings.count, sizeof(struct change));
	diff->total = xcalloc(diff->names.strings.count, sizeof(struct change));
	diff->is_more_than_passage = xcalloc(diff->names.strings.count, sizeof(bool));
	count_side(diff, OLD);
	count_side(diff, NEW);
	judge_functions(diff, is_cpu_time && !options.is_absolute);
	diff->slower = count_changed(diff, VERDICT_SLOWER);
	diff->faster = count_changed(diff, VERDICT_FASTER);
	diff->overall = overall_judge(
		profiles, (struct run_total[]){ sides[OLD].whole, sides[NEW].whole },
		diff->length_ratio, options.threshold + (options.is_absolute ? 0 : RUN_DRIFT),
		options.is_of_parts);
	return NULL;
}

void diff_deinit(struct diff *diff)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		tally_deinit(&diff->sides[side].tally);
		free(diff->sides[side].name_of_func);
		free(diff->sides[side].costs);
		free(diff->sides[side].counts);
	}
	string_table_deinit(&diff->names);
	free(diff->self);
	free(diff->total);
	free(diff->is_more_than_passage);
}
