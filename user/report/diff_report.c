/* A diff as text, as JSON or as a flame graph. docs/reading.md describes them. */
#include <math.h>

#include "format/page/flame.h"
#include "report/diff.h"

/* Significant changes come first, then the larger; the first two columns are not shown. */
static const struct result_column change_columns[] = {
	{ NULL, NULL, CELL_INTEGER },
	{ NULL, NULL, CELL_MS },
	{ "old_samples", NULL, CELL_INTEGER },
	{ "new_samples", NULL, CELL_INTEGER },
	{ "old_ms", "Old", CELL_MS },
	{ "new_ms", NULL, CELL_MS },
	{ "scaled_new_ms", "New", CELL_MS },
	{ "change_ms", "Change", CELL_CHANGE_MS },
	{ "change_share", "%", CELL_CHANGE_SHARE },
	{ "noise_ms", "Noise", CELL_MS },
	{ "verdict", "Verdict", CELL_TEXT },
	{ "function", "Function", CELL_TEXT },
};

static const char *const verdict_names[] = {
	[VERDICT_NOISE] = "noise",
	[VERDICT_SMALL] = "small",
	[VERDICT_SLOWER] = "slower",
	[VERDICT_FASTER] = "faster",
};

static double side_ms(const struct diff *diff, int side, double samples)
{
	return weight_to_ms(diff->sides[side].tally.profile, samples);
}

static struct result_table list_changes(struct result_table table, const struct diff *diff,
					const struct change *changes)
{
	for (size_t i = 0; i < diff->names.strings.count; i++) {
		const struct change *change = &changes[i];
		double old_ms = side_ms(diff, OLD, change->samples[OLD]);
		double scaled_ms = side_ms(diff, OLD, change->scaled_new_samples);

		if (!change->samples[OLD] && !change->samples[NEW])
			continue;
		result_add(&table, NUMBER(verdict_is_significant(change->verdict)),
			   NUMBER(fabs(scaled_ms - old_ms)), NUMBER(change->samples[OLD]),
			   NUMBER(change->samples[NEW]), NUMBER(old_ms),
			   NUMBER(side_ms(diff, NEW, change->samples[NEW])), NUMBER(scaled_ms),
			   NUMBER(scaled_ms - old_ms),
			   NUMBER(old_ms ? scaled_ms / old_ms - 1 : NAN),
			   NUMBER(side_ms(diff, OLD, change->margin_samples)),
			   TEXT(verdict_names[change->verdict]),
			   TEXT(string_table_get(&diff->names, i)));
	}
	return table;
}

/* That of the function's own code, or else that of all it calls. */
static enum verdict verdict_of(const struct diff *diff, size_t name)
{
	enum verdict self = diff->self[name].verdict;

	return verdict_is_significant(self) ? self : diff->total[name].verdict;
}

static size_t count_verdicts(const struct diff *diff, enum verdict verdict)
{
	size_t count = 0;

	for (size_t i = 0; i < diff->names.strings.count; i++)
		count += verdict_of(diff, i) == verdict;
	return count;
}

static double cpu_ms(const struct diff *diff, int side)
{
	return side_ms(diff, side, diff->sides[side].tally.sum.measured);
}

static double duration_ms(const struct diff *diff, int side)
{
	const struct profile *profile = diff->sides[side].tally.profile;

	return ns_to_ms((double)profile->end_ns - profile->begin_ns);
}

static void put_summary(struct json_writer *json, const void *subject)
{
	const struct diff *diff = subject;

	for (int side = 0; side < SIDE_COUNT; side++) {
		json_begin_object(json, side == OLD ? "old" : "new");
		json_put_double(json, "duration_ms", duration_ms(diff, side));
		json_put_double(json, "interval_ms", side_ms(diff, side, 1));
		json_put_double(json, "samples", diff->sides[side].tally.sum.measured);
		json_put_double(json, "cpu_ms", cpu_ms(diff, side));
		json_end_object(json);
	}
	json_put_double(json, "scale", diff->scale);
	json_put_int(json, "slower", count_verdicts(diff, VERDICT_SLOWER));
	json_put_int(json, "faster", count_verdicts(diff, VERDICT_FASTER));
}

static void say_summary(const struct terminal *terminal, const void *subject)
{
	const struct diff *diff = subject;
	size_t slower = count_verdicts(diff, VERDICT_SLOWER);
	size_t faster = count_verdicts(diff, VERDICT_FASTER);

	for (int side = 0; side < SIDE_COUNT; side++)
		terminal_say(
			terminal, "%s: %s of CPU (%.0f samples) in %s, from %s",
			side == OLD ? "Old" : "New", number_text(CELL_MS, cpu_ms(diff, side)).text,
			diff->sides[side].tally.sum.measured,
			number_text(CELL_MS, duration_ms(diff, side)).text, diff->sides[side].path);
	terminal_say(
		terminal, "CPU time in all: %s.",
		number_text(CELL_CHANGE_SHARE, cpu_ms(diff, NEW) / cpu_ms(diff, OLD) - 1).text);
	if (!diff->options.is_absolute)
		terminal_say(terminal,
			     "New times are divided by %.3f, the factor common to most code; "
			     "--absolute leaves it in.",
			     diff->scale);
	if (slower || faster)
		terminal_say(terminal, "Functions that changed: %zu slower, %zu faster.", slower,
			     faster);
	else
		terminal_say(terminal, "No significant change in any function.");
}

struct error *diff_print(const struct diff *diff, const struct report_style *style)
{
	CLEANUP(result_vec_free) struct result_vec tables = { 0 };

	vec_push(&tables,
		 list_changes(RESULT_TABLE_INIT("self", "Changes in self time", change_columns),
			      diff, diff->self));
	vec_push(&tables,
		 list_changes(RESULT_TABLE_INIT("total", "Changes in total time", change_columns),
			      diff, diff->total));
	return print_report(style, (struct report_summary){ diff, say_summary, put_summary },
			    &tables);
}

struct error *diff_save_flame_graph(const struct diff *diff, const char *path)
{
	AUTO_FREE bool *is_significant = xcalloc(diff->names.strings.count, sizeof(bool));
	struct flame_difference difference = {
		.names = &diff->names,
		.is_significant = is_significant,
	};

	for (size_t i = 0; i < diff->names.strings.count; i++)
		is_significant[i] = verdict_is_significant(verdict_of(diff, i));
	for (int side = 0; side < SIDE_COUNT; side++)
		difference.sides[side] = (struct flame_side){
			.profile = diff->sides[side].tally.profile,
			.title = diff->sides[side].path,
			.name_of_func = diff->sides[side].name_of_func,
			.ms_per_sample = side_ms(diff, side, 1) / (side == NEW ? diff->scale : 1),
		};
	return flame_save_difference(&difference, path);
}
