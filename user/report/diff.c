#include "report/diff.h"

#include <math.h>

#include "profile/call_tree.h"
#include "report/stable_name.h"

/*
 * Interrupts and switches come and go with the machine's load, and change a run's smallest
 * functions severalfold. So a change must also be this part of the threshold, of the whole run.
 */
#define WHOLE_RUN_THRESHOLD_SHARE 0.2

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

static void count_side(struct diff *diff, int side)
{
	struct tally *tally = &diff->sides[side].tally;
	const struct profile *profile = tally->profile;
	const uint32_t name_count = diff->names.strings.count;
	const double all_samples = tally->sum.measured;
	AUTO_FREE uint32_t *names = xcalloc(profile->stacks.count, sizeof(uint32_t));

	for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
		uint32_t name = diff->sides[side].name_of_func[profile_leaf(profile, stack)->func];

		names[stack] = name;
		diff->self[name].is_in_kernel = diff->total[name].is_in_kernel =
			tally->category_of_stack[stack] == CATEGORY_KERNEL;
	}
	AUTO_FREE struct cost *costs = tally_groups(tally, names, name_count);

	for (uint32_t i = 0; i < name_count; i++) {
		diff->self[i].samples[side] = costs[i].self.measured;
		diff->total[i].samples[side] = costs[i].total.measured;
	}
	for (int period = 0; period < PERIOD_COUNT; period++) {
		tally_recount(tally, period_start_ns(profile, period),
			      period_start_ns(profile, period + 1));
		AUTO_FREE struct cost *part = tally_groups(tally, names, name_count);

		for (uint32_t i = 0; i < name_count; i++) {
			change_add_period(&diff->self[i], side, part[i].self.measured,
					  tally->sum.measured, all_samples);
			change_add_period(&diff->total[i], side, part[i].total.measured,
					  tally->sum.measured, all_samples);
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
			tally->stacks[stack].self.measured;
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

struct error *diff_init(struct diff *diff, const struct profile *const profiles[SIDE_COUNT],
			const char *const paths[SIDE_COUNT], struct diff_options options)
{
	*diff = (struct diff){ .options = options };
	for (int side = 0; side < SIDE_COUNT; side++) {
		diff->sides[side].path = paths[side];
		tally_init(&diff->sides[side].tally, profiles[side]);
		if (!diff->sides[side].tally.sum.measured)
			return error_new("%s has no samples on a CPU to compare", paths[side]);
		name_funcs(diff, &diff->sides[side], profiles[side == OLD ? NEW : OLD]);
	}
	const size_t count = diff->names.strings.count;
	const double rate_ratio = (double)profiles[OLD]->interval_ns / profiles[NEW]->interval_ns;
	const struct threshold threshold = { options.threshold,
					     options.threshold * WHOLE_RUN_THRESHOLD_SHARE *
						     diff->sides[OLD].tally.sum.measured };
	struct baseline baseline = { { 1, rate_ratio }, .is_exact = true };

	diff->self = xcalloc(count, sizeof(struct change));
	diff->total = xcalloc(count, sizeof(struct change));
	count_side(diff, OLD);
	count_side(diff, NEW);
	if (!options.is_absolute) {
		baseline_choose(diff->self, count, rate_ratio, threshold);
		baseline = sift_paths(diff, rate_ratio, threshold);
	}
	changes_judge(diff->self, count, baseline, threshold);
	changes_judge(diff->total, count, baseline, threshold);
	diff->scale = baseline.samples[NEW] / baseline.samples[OLD] / rate_ratio;
	return NULL;
}

void diff_deinit(struct diff *diff)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		tally_deinit(&diff->sides[side].tally);
		free(diff->sides[side].name_of_func);
	}
	string_table_deinit(&diff->names);
	free(diff->self);
	free(diff->total);
}
