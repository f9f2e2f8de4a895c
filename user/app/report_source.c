#include "app/report_source.h"

#include <sys/param.h>

#include "app/filter_options.h"
#include "base/date.h"
#include "profile/part.h"

/* Up to this long, a range is read with every marker, and each process keeps its own track. */
#define LONGEST_FULL_RANGE_NS (15 * NS_PER_MINUTE)
#define USUAL_SPLIT_SIDE_NS NS_PER_HOUR

enum {
	/* Fewer samples than this say little of one step. */
	LEAST_INTERVALS_IN_STEP = 10
};

static struct error *prepare_files(struct report_source *source)
{
	if (source->name_count != source->side_count)
		return error_usage("give one profile, or two with --diff: `plumbline report FILE`, "
				   "`plumbline report --diff OLD NEW`; or a store with --store");
	if (source->store.last || source->split)
		return error_usage("--last and --split need --store or -c");
	return filter_set_times(&source->filter, source->store.from, source->store.to);
}

static struct error *split_range(struct report_source *source)
{
	struct store_query *old = &source->queries[OLD], *new = &source->queries[NEW];
	struct date_context context = { clock_ns(CLOCK_REALTIME), old->from_unix_ns };
	int64_t split_ns;

	TRY(error_wrap(parse_date(source->split, context, &split_ns), "--split"));
	if (split_ns <= old->from_unix_ns || split_ns >= MIN(new->to_unix_ns, context.now_unix_ns))
		return error_usage("--split must lie inside the range, and in the past");
	old->from_unix_ns = old->from_unix_ns ?: MAX(split_ns - USUAL_SPLIT_SIDE_NS, 0);
	old->to_unix_ns = new->from_unix_ns = split_ns;
	if (new->to_unix_ns == INT64_MAX)
		new->to_unix_ns = MIN(split_ns + USUAL_SPLIT_SIDE_NS, context.now_unix_ns);
	for (int side = 0; side < SIDE_COUNT; side++) {
		AUTO_FREE char *from = spell_date(source->queries[side].from_unix_ns);
		AUTO_FREE char *to = spell_date(source->queries[side].to_unix_ns);

		vec_push(&source->owned_names, xasprintf("%s..%s", from, to));
		source->names[side] = *vec_last(&source->owned_names);
	}
	return NULL;
}

static struct error *prepare_store(struct report_source *source, bool is_diff)
{
	const struct store_request *store = &source->store;

	if (source->config_path)
		TRY(settings_from_file(&source->settings, source->config_path));
	source->queries[OLD].filter = &source->filter;
	TRY(store_request_prepare(store, &source->settings, &source->queries[OLD]));
	source->queries[NEW] = source->queries[OLD];
	if (!is_diff && source->split)
		return error_usage("--split needs --diff");
	if (!is_diff)
		return source->name_count ? error_usage("give a profile or a store, not both")
					  : NULL;
	if (source->split && !source->name_count)
		return split_range(source);
	if (source->name_count != SIDE_COUNT || source->split || store->from || store->to ||
	    store->last)
		return error_usage("in a store, --diff takes either two ranges, as in `--diff "
				   "09:00..10:00 10:00..11:00`, or the moment between them, as in "
				   "`--diff --split 10:00`");
	for (int side = 0; side < SIDE_COUNT; side++)
		TRY(store_parse_range(source->names[side], &source->queries[side]));
	return NULL;
}

struct error *report_source_prepare(struct report_source *source, bool is_diff)
{
	source->side_count = is_diff ? SIDE_COUNT : 1;
	return report_source_is_store(source) ? prepare_store(source, is_diff)
					      : prepare_files(source);
}

void report_source_deinit(struct report_source *source)
{
	symbol_request_deinit(&source->symbols);
	profile_filter_deinit(&source->filter);
	settings_deinit(&source->settings);
	string_vec_free(&source->owned_names);
}

static struct error *ask_store(const struct report_source *source, int side, uint32_t sections,
			       const char *group_key, struct profile **profile)
{
	const struct store_query *query = &source->queries[side];
	struct span range;

	TRY(store_resolve_range(query, &range));
	int64_t length_ns = range.end_ns - range.start_ns;
	struct totals_options options = {
		/* A diff asks how evenly each function's samples are spread over time. */
		.slot_ns = source->side_count > 1 ? howmany(length_ns, PERIOD_COUNT) : 0,
		.kept_key = group_key,
		.keeps_markers = report_has_section(sections, "wakers, markers, slowest"),
	};

	if (length_ns <= LONGEST_FULL_RANGE_NS || source->filter.marker ||
	    report_has_section(sections, "timeline"))
		return store_timeline(query, profile);
	return store_totals(query, options, profile);
}

struct error *report_source_load(const struct report_source *source, int side, uint32_t sections,
				 const char *group_key, struct profile **profile)
{
	if (!report_source_is_store(source)) {
		TRY(read_and_name(source->paths[side] ?: source->names[side], &source->symbols,
				  profile));
		return filter_or_fail(*profile, &source->filter, source->names[side]);
	}
	TRY(ask_store(source, side, sections, group_key, profile));
	TRY(name_as_asked(*profile, source->queries[side].directory, &source->symbols));
	profile_note_part(*profile, &source->filter);
	return profile_keep_marked(*profile, source->filter.marker);
}

struct error *report_source_trend(const struct report_source *source, struct trend_request request,
				  struct trend *trend)
{
	CLEANUP(profile_destroyp) struct profile *profile = NULL;

	*trend = (struct trend){ 0 };
	if (report_source_is_store(source) &&
	    (source->symbols.directories.count || source->symbols.uses_debuginfod))
		return error_usage("a store's trend has only the names that were recorded; "
				   "`plumbline extract` makes a file that can be named");
	if (report_source_is_store(source) && !source->filter.marker)
		return store_trend(&source->queries[0], request, trend);
	TRY(report_source_load(source, 0, 0, NULL, &profile));
	if (profile_is_untimed(profile))
		return error_new("the profile does not say when its samples were taken, so it has "
				 "no trend");
	struct span range = { profile->start_unix_ns + profile->begin_ns,
			      profile->start_unix_ns + profile->end_ns };

	TRY(trend_init(trend, request, range, range.start_ns,
		       trend_choose_step(&request, range.end_ns - range.start_ns,
					 LEAST_INTERVALS_IN_STEP * profile->interval_ns)));
	trend_add(trend, profile);
	return NULL;
}
