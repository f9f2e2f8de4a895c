/* A diff as text or as JSON. docs/comparing.md and docs/json.md describe them. */
#include <math.h>

#include "profile/measure.h"
#include "report/diff.h"

/* Significant changes come first, then the larger; the first two columns are not shown. */
static const struct result_column change_columns[] = {
	{ NULL, NULL, CELL_INTEGER },
	{ NULL, NULL, CELL_MS },
	{ "old_samples", NULL, CELL_INTEGER },
	{ "new_samples", NULL, CELL_INTEGER },
	{ "old_ms", "Old", CELL_MS, COLUMN_MEASURED },
	{ "new_ms", "New", CELL_MS, COLUMN_MEASURED },
	{ "measured_change_ms", "Change", CELL_CHANGE_MS, COLUMN_MEASURED },
	{ "measured_change_share", "%", CELL_CHANGE_SHARE },
	{ "scaled_new_ms", NULL, CELL_MS, COLUMN_MEASURED },
	{ "change_ms", NULL, CELL_CHANGE_MS, COLUMN_MEASURED },
	{ "change_share", "Scaled", CELL_CHANGE_SHARE },
	{ "noise_ms", "Noise", CELL_MS, COLUMN_MEASURED },
	{ "verdict", "Verdict", CELL_TEXT },
	{ "function", "Function", CELL_TEXT },
};

static const char *const verdict_names[] = {
	[VERDICT_NOISE] = "noise",
	[VERDICT_SMALL] = "small",
	[VERDICT_SLOWER] = "slower",
	[VERDICT_FASTER] = "faster",
};

static const char *const outcome_names[] = {
	[OUTCOME_SAME] = "same",
	[OUTCOME_UNSURE] = "unsure",
	[OUTCOME_SLOWER] = "slower",
	[OUTCOME_FASTER] = "faster",
};

static double side_amount(const struct diff *diff, int side, double weight)
{
	return weight_to_amount(diff->sides[side].tally.profile, weight);
}

static struct measure_words measure_of(const struct diff *diff)
{
	return profile_measure_words(diff->sides[OLD].tally.profile);
}

static double part_of(const struct cost *cost, bool is_total)
{
	return is_total ? cost->total.measured : cost->self.measured;
}

static struct result_table list_changes(struct result_table table, const struct diff *diff,
					bool is_total, bool is_brief)
{
	const struct diff_side *old = &diff->sides[OLD], *new = &diff->sides[NEW];

	for (size_t i = 0; i < diff->names.strings.count; i++) {
		const struct change *change = is_total ? &diff->total[i] : &diff->self[i];
		double before = side_amount(diff, OLD, part_of(&old->costs[i], is_total));
		double after = side_amount(diff, NEW, part_of(&new->costs[i], is_total));
		double scaled = side_amount(diff, OLD, change->scaled_new_samples * old->unit);

		if (!before && !after)
			continue;
		if (is_brief && !diff->is_more_than_passage[i]) {
			table.omitted_rows++;
			continue;
		}
		result_add(&table, NUMBER(verdict_is_significant(change->verdict)),
			   NUMBER(fabs(after / diff->length_ratio - before)),
			   NUMBER(part_of(&old->counts[i], is_total)),
			   NUMBER(part_of(&new->counts[i], is_total)), NUMBER(before),
			   NUMBER(after), NUMBER(after - before),
			   NUMBER(share_of(after - before, before)), NUMBER(scaled),
			   NUMBER(scaled - before), NUMBER(share_of(scaled - before, before)),
			   NUMBER(side_amount(diff, OLD, change->margin_samples * old->unit)),
			   TEXT(verdict_names[change->verdict]),
			   TEXT(string_table_get(&diff->names, i)));
	}
	return table;
}

static double duration_ms(const struct diff *diff, int side)
{
	const struct profile *profile = diff->sides[side].tally.profile;

	return ns_to_ms((double)profile->end_ns - profile->begin_ns);
}

static double elapsed_change(const struct overall *overall)
{
	return share_of(overall->elapsed_ms[NEW], overall->elapsed_ms[OLD]) - 1;
}

static void put_summary(struct json_writer *json, const void *subject)
{
	const struct diff *diff = subject;
	const struct overall *overall = &diff->overall;

	json_put_string(json, "verdict", outcome_names[overall->verdict]);
	json_put_string(json, "measure", measure_of(diff).name);
	json_put_bool(json, "per_second", diff->is_per_second);
	json_put_share(json, "measured_change_share", overall->change);
	json_put_share(json, "elapsed_change_share", elapsed_change(overall));
	json_put_double(json, "samples_needed", overall->samples_needed);
	for (int side = 0; side < SIDE_COUNT; side++) {
		const struct diff_side *own = &diff->sides[side];
		const struct profile *profile = own->tally.profile;

		json_begin_object(json, side == OLD ? "old" : "new");
		json_put_double(json, "duration_ms", duration_ms(diff, side));
		json_put_double(json, "interval_ms", weight_to_ms(profile, 1));
		json_put_double(json, "samples", own->whole.samples);
		json_put_amount(json, "measured", measure_of(diff).unit, own->whole.amount);
		json_put_double(json, "cpu_ms", weight_to_ms(profile, tally_on_cpu(&own->tally)));
		json_put_double(json, "queued_ms", overall->queued_ms[side]);
		json_end_object(json);
	}
	json_put_share(json, "scale", diff->scale);
	json_put_int(json, "slower", diff->slower);
	json_put_int(json, "faster", diff->faster);
}

static void say_verdict(const struct terminal *terminal, const struct diff *diff)
{
	const struct overall *overall = &diff->overall;
	bool has_elapsed = isfinite(overall->elapsed_ms[OLD]);

	terminal_say(
		terminal, "Verdict: %s. %s%s %s%s%s; a change counts from %s.",
		outcome_names[overall->verdict], measure_of(diff).title,
		diff->is_per_second ? " per second" : "",
		isfinite(overall->change) ? number_text(CELL_CHANGE_SHARE, overall->change).text
					  : "is new",
		has_elapsed ? ", elapsed time " : "",
		has_elapsed ? number_text(CELL_CHANGE_SHARE, elapsed_change(overall)).text : "",
		number_text(CELL_SHARE, overall->bar).text);
	if (isfinite(overall->samples_needed))
		terminal_say(terminal,
			     "That takes about %.0f samples in each profile; record for longer, "
			     "or %s.",
			     overall->samples_needed,
			     measure_of(diff).unit == UNIT_TIME ? "raise -F" : "sample more often");
	if (measure_of(diff).unit != UNIT_TIME)
		terminal_say(terminal, "Slower means more %s, and faster less.",
			     measure_of(diff).amount);
	if (overall->by_elapsed == OUTCOME_SAME && fabs(elapsed_change(overall)) > overall->bar &&
	    overall->queued_ms[OLD] + overall->queued_ms[NEW] > 0)
		terminal_say(terminal,
			     "Elapsed time is set aside: the runs waited %s and %s for a CPU.",
			     number_text(CELL_MS, overall->queued_ms[OLD]).text,
			     number_text(CELL_MS, overall->queued_ms[NEW]).text);
}

static void say_summary(const struct terminal *terminal, const void *subject)
{
	const struct diff *diff = subject;

	say_verdict(terminal, diff);
	for (int side = 0; side < SIDE_COUNT; side++) {
		const struct diff_side *own = &diff->sides[side];
		AUTO_FREE char *amount = amount_phrase(measure_of(diff), own->whole.amount);

		terminal_say(terminal, "%s: %s (%.0f samples) in %s, from %s",
			     side == OLD ? "Old" : "New", amount, own->whole.samples,
			     number_text(CELL_MS, duration_ms(diff, side)).text, own->path);
	}
	if (diff->slower || diff->faster)
		terminal_say(terminal, "Functions that changed: %zu slower, %zu faster.",
			     diff->slower, diff->faster);
	else
		terminal_say(terminal, "No significant change in any function.");
	if (diff->scale != 1)
		terminal_say(terminal,
			     "Times are as measured. Scaled is the change beyond %.3f, the factor "
			     "common to most code; --absolute judges without it.",
			     diff->scale);
}

struct error *diff_print(const struct diff *diff, const struct report_style *style)
{
	CLEANUP(result_vec_free) struct result_vec tables = { 0 };

	vec_push(&tables,
		 list_changes(RESULT_TABLE_INIT("self", "Changes in self time", change_columns),
			      diff, false, false));
	vec_push(&tables,
		 list_changes(RESULT_TABLE_INIT("total", "Changes in total time", change_columns),
			      diff, true, !style->as_json));
	return print_report(
		style, (struct report_summary){ diff, say_summary, put_summary, measure_of(diff) },
		&tables);
}

const char *diff_outcome_name(const struct diff *diff)
{
	return outcome_names[diff->overall.verdict];
}
