#include "report/survey_report.h"

#include <math.h>

#include "base/clock.h"
#include "base/date.h"
#include "base/text.h"
#include "report/tally.h"

// clang-format off
#define SPAN_COLUMNS \
	{ "start_unix_ms", NULL, CELL_INTEGER }, \
	{ NULL, "From", CELL_TEXT }, \
	{ "duration_ms", "For", CELL_MS }
// clang-format on

static const struct result_column gap_columns[] = { SPAN_COLUMNS };

static const struct result_column trigger_columns[] = {
	SPAN_COLUMNS,
	{ "cause", "Cause", CELL_TEXT },
	{ "path", "Profile", CELL_TEXT },
};

/* Begins a row if the span reaches into the range, and yields whether it does. */
static bool add_span(struct result_table *table, struct span span, struct span range)
{
	if (span.end_ns <= range.start_ns || span.start_ns >= range.end_ns)
		return false;
	AUTO_FREE char *date = spell_date(span.start_ns);

	result_add(table, NUMBER(ns_to_whole_ms(span.start_ns)),
		   TEXT(result_format(table, "%s", date)),
		   NUMBER(ns_to_ms(span.end_ns - span.start_ns)));
	return true;
}

static void say_summary(const struct terminal *terminal, const void *subject)
{
	const struct store_survey *survey = subject;
	AUTO_FREE char *from = spell_date(survey->span.start_ns);
	AUTO_FREE char *to = spell_date(survey->span.end_ns);

	if (!survey->span.end_ns)
		terminal_say(terminal, "The store holds no windows.");
	else
		terminal_say(terminal, "The store reaches from %s to %s, and takes %s.", from, to,
			     number_text(CELL_BYTES, survey->size_bytes).text);
}

static void put_summary(struct json_writer *json, const void *subject)
{
	const struct store_survey *survey = subject;

	json_put_double(json, "start_unix_ms",
			survey->span.end_ns ? (double)ns_to_whole_ms(survey->span.start_ns) : NAN);
	json_put_ms(json, "duration_ms", survey->span.end_ns - survey->span.start_ns);
	json_put_int(json, "size_bytes", survey->size_bytes);
}

struct error *survey_print(const struct store_survey *survey, struct span unix_range,
			   const struct report_style *style)
{
	struct result_table triggers = RESULT_TABLE_INIT("triggers", "Triggers", trigger_columns);
	struct result_table gaps = RESULT_TABLE_INIT("gaps", "Gaps", gap_columns);
	CLEANUP(result_vec_free) struct result_vec tables = { 0 };

	vec_for_each(trigger, &survey->triggers) {
		AUTO_FREE char *path = text_repaired(trigger->path, strlen(trigger->path));

		if (add_span(&triggers, trigger->span, unix_range))
			result_add(&triggers, TEXT(trigger->cause),
				   TEXT(result_format(&triggers, "%s", path)));
	}
	vec_for_each(gap, &survey->gaps)
		add_span(&gaps, *gap, unix_range);
	triggers.note = triggers.cells.count ? NULL : "none.";
	gaps.note = gaps.cells.count ? NULL : "none.";
	vec_push(&tables, triggers);
	vec_push(&tables, gaps);
	return print_report(style, (struct report_summary){ survey, say_summary, put_summary },
			    &tables);
}
