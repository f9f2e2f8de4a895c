#include "report/trend_report.h"

#include <math.h>
#include <sys/param.h>

#include "base/date.h"
#include "base/units.h"
#include "report/choice.h"
#include "report/tally.h"
#include "report/turning_point.h"

#define NO_RECORDING_CELL "·"

enum {
	WIDEST_CHART = 60,
	NARROWEST_CHART = 12,
	CELLS_BESIDE_CHART = 50,
};

/* A row without a `group` is of all samples. One without a `value` is of those that lack the key.
 */
// clang-format off
#define LINE_COLUMNS \
	{ "group", NULL, CELL_TEXT }, \
	{ "value", NULL, CELL_TEXT }, \
	{ NULL, "Of", CELL_TEXT }
// clang-format on

static const struct result_column line_columns[] = {
	{ "total_ms", "Total", CELL_MS, COLUMN_MEASURED },
	{ NULL, "Peak/s", CELL_MS, COLUMN_MEASURED },
	{ NULL, "Over time", CELL_TEXT },
	LINE_COLUMNS,
};

static const struct result_column change_columns[] = {
	{ "start_unix_ms", NULL, CELL_INTEGER },
	{ NULL, "Since", CELL_TEXT },
	{ "kind", "It", CELL_TEXT },
	{ "before_ms", "From/s", CELL_MS, COLUMN_MEASURED },
	{ "after_ms", "To/s", CELL_MS, COLUMN_MEASURED },
	LINE_COLUMNS,
};

static const struct result_column step_columns[] = {
	{ "start_unix_ms", NULL, CELL_INTEGER },
	{ "recorded_ms", NULL, CELL_MS },
	{ "total_ms", NULL, CELL_MS, COLUMN_MEASURED },
	LINE_COLUMNS,
};

struct line {
	double total;
	const double *values;
	const char *group; /* NULL for all samples */
};

static double sum_of(const double *values, size_t count)
{
	double sum = 0;

	while (count--)
		sum += values[count];
	return sum;
}

static double amount_of(const struct trend *trend, double value)
{
	return trend->unit == UNIT_TIME ? ns_to_ms(value) : value;
}

static int64_t start_of(const struct trend *trend, size_t step)
{
	return trend->begin_unix_ns + (int64_t)step * trend->step_ns;
}

static void add_name(struct result_table *table, const struct trend *trend, struct line line)
{
	const char *value = line.group && *line.group ? line.group : NULL;

	result_add(table, TEXT(line.group ? trend->request.group_key : NULL), TEXT(value),
		   TEXT(value
				?: line.group ? "(none)"
					      : "(all)"));
}

static void add_chart(struct result_table *table, const struct trend *trend, struct line line,
		      size_t width)
{
	static const char *const bars[] = { "_", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	const size_t steps_in_cell = howmany(trend->step_count, width);
	const size_t tallest = ARRAY_SIZE(bars) - 1;
	CLEANUP(vec_free) VEC(double) rates = { 0 };
	const char *chart = "";
	double peak = 0;

	for (size_t step = 0; step < trend->step_count; step += steps_in_cell) {
		size_t count = MIN(steps_in_cell, trend->step_count - step);

		vec_push(&rates, share_of(sum_of(line.values + step, count),
					  sum_of(trend->recorded_ns + step, count)));
		peak = fmax(peak, *vec_last(&rates));
	}
	vec_for_each(rate, &rates)
		chart = result_format(table, "%s%s", chart,
				      isnan(*rate) ? NO_RECORDING_CELL
				      : *rate > 0
					      ? bars[MAX(lround(*rate / peak * (double)tallest), 1)]
					      : bars[0]);
	result_add(table, NUMBER(amount_of(trend, line.total)),
		   NUMBER(amount_of(trend, peak * NS_PER_SECOND)), TEXT(chart));
	add_name(table, trend, line);
}

static void add_change(struct result_table *table, const struct trend *trend, struct line line)
{
	static const char *const kinds[2][2] = { { "dropped", "jumped" }, { "sank", "grew" } };
	struct turning_point point;

	if (!find_turning_point(trend, line.values, &point))
		return;
	int64_t unix_ns = start_of(trend, point.step);
	AUTO_FREE char *date = spell_date(unix_ns);
	/* A clock's seconds are too coarse for the steps of a short profile. */
	const char *when =
		trend->step_ns >= NS_PER_SECOND
			? result_format(table, "%s", date)
			: result_format(
				  table, "%s in",
				  number_text(CELL_MS, ns_to_ms(unix_ns - trend->begin_unix_ns))
					  .text);

	result_add(table, NUMBER(ns_to_whole_ms(unix_ns)), TEXT(when),
		   TEXT(kinds[point.is_gradual][point.after > point.before]),
		   NUMBER(amount_of(trend, point.before * NS_PER_SECOND)),
		   NUMBER(amount_of(trend, point.after * NS_PER_SECOND)));
	add_name(table, trend, line);
}

static void add_steps(struct result_table *table, const struct trend *trend, struct line line)
{
	for (size_t step = 0; step < trend->step_count; step++) {
		double recorded_ns = trend->recorded_ns[step];

		result_add(table, NUMBER(ns_to_whole_ms(start_of(trend, step))),
			   NUMBER(ns_to_ms(recorded_ns)),
			   NUMBER(recorded_ns || line.values[step]
					  ? amount_of(trend, line.values[step])
					  : NAN));
		add_name(table, trend, line);
	}
}

static const char *function_of(const struct trend *trend)
{
	const struct string_vec *names = &trend->functions.strings;

	return names->count == 1 ? names->items[0] : trend->request.function;
}

static double unrecorded_ns(const struct trend *trend)
{
	return fmax((double)(trend->range.end_ns - trend->range.start_ns) -
			    sum_of(trend->recorded_ns, trend->step_count),
		    0);
}

static void say_summary(const struct terminal *terminal, const void *subject)
{
	const struct trend *trend = subject;
	const char *function = function_of(trend);
	AUTO_FREE char *from = spell_date(trend->range.start_ns);
	AUTO_FREE char *to = spell_date(trend->range.end_ns),
		       *step = spell_duration(trend->step_ns);

	terminal_say(terminal, "The trend of %s%s%s%s, from %s to %s, in steps of %s.",
		     trend->amount, function ? " in " : "", function ?: "",
		     function ? " and what it calls" : "", from, to, step);
	if (function && !trend->functions.strings.count)
		terminal_say(terminal, "No function of that time has '%s' in its name.", function);
	if (unrecorded_ns(trend) >= NS_PER_SECOND)
		terminal_say(terminal,
			     "Nothing was recorded for %s of it. The charts show that as "
			     "'" NO_RECORDING_CELL "', and zero as '_'.",
			     number_text(CELL_MS, ns_to_ms(unrecorded_ns(trend))).text);
}

static void put_summary(struct json_writer *json, const void *subject)
{
	const struct trend *trend = subject;

	json_put_string(json, "measure", trend->measure);
	json_put_string(json, "function", function_of(trend));
	json_put_ms(json, "start_unix_ms", trend->range.start_ns);
	json_put_ms(json, "duration_ms", trend->range.end_ns - trend->range.start_ns);
	json_put_ms(json, "step_ms", trend->step_ns);
	json_put_double(json, "unrecorded_ms", ns_to_ms(unrecorded_ns(trend)));
}

static int compare_lines(const void *a, const void *b)
{
	const struct line *left = a, *right = b;

	return COMPARE(right->total, left->total) ?: strcmp(left->group, right->group);
}

static size_t chart_width(const struct terminal *terminal)
{
	size_t width = MAX(terminal->width, NARROWEST_CHART + CELLS_BESIDE_CHART);

	return terminal->width ? MIN(width - CELLS_BESIDE_CHART, WIDEST_CHART) : WIDEST_CHART;
}

struct error *trend_print(const struct trend *trend, const struct report_style *style)
{
	struct result_table charts = RESULT_TABLE_INIT("trend_totals", "Trend", line_columns);
	struct result_table changes = RESULT_TABLE_INIT("trend_changes", "Changes", change_columns);
	struct result_table steps = RESULT_TABLE_INIT("trend", "Steps", step_columns);
	CLEANUP(result_vec_free) struct result_vec tables = { 0 };
	CLEANUP(vec_free) VEC(struct line) lines = { 0 };

	if (trend->functions.strings.count)
		TRY(check_one_function(&trend->functions.strings, trend->request.function));
	for (uint32_t group = 0; group < trend->groups.strings.count; group++)
		vec_push(&lines, (struct line){ sum_of(trend_line(trend, group), trend->step_count),
						trend_line(trend, group),
						string_table_get(&trend->groups, group) });
	vec_sort(&lines, compare_lines);
	if (style->row_limit && lines.count > style->row_limit) {
		charts.omitted_rows = lines.count - style->row_limit;
		lines.count = style->row_limit;
	}
	vec_splice(&lines, 0, 0, 1);
	lines.items[0] = (struct line){ sum_of(trend->all, trend->step_count), trend->all };
	vec_for_each(line, &lines) {
		add_chart(&charts, trend, *line, chart_width(&style->terminal));
		add_change(&changes, trend, *line);
		if (style->as_json)
			add_steps(&steps, trend, *line);
	}
	charts.is_arranged = changes.is_arranged = steps.is_arranged = true;
	changes.note = changes.cells.count ? NULL : "none stands out from the usual ups and downs.";
	vec_push(&tables, charts);
	vec_push(&tables, changes);
	vec_push(&tables, steps);
	return print_report(style,
			    (struct report_summary){
				    trend,
				    say_summary,
				    put_summary,
				    { trend->measure, trend->amount, trend->amount, trend->unit } },
			    &tables);
}
