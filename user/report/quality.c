#include "report/quality.h"

#include <math.h>

#include "base/text.h"

enum {
	FACT_ROW_LIMIT = 10
};

static const struct result_column break_columns[] = {
	[BREAK_CPU_SAMPLES] = { "cpu_samples", NULL, CELL_INTEGER, COLUMN_OF_TIME },
	[BREAK_WAIT_SAMPLES] = { "wait_samples", NULL, CELL_INTEGER },
	[BREAK_CPU_SHARE] = { "cpu_share", "Of CPU", CELL_SHARE, COLUMN_MEASURED },
	[BREAK_WAIT_SHARE] = { "wait_share", "Of waits", CELL_SHARE },
	[BREAK_REASON] = { "reason", "Reason", CELL_TEXT },
	[BREAK_LIBRARY] = { "library", "Library", CELL_TEXT },
	[BREAK_FUNCTION] = { "function", "Function", CELL_TEXT },
};

static const struct result_column unnamed_columns[] = {
	[UNNAMED_SELF_SHARE] = { "self_share", "Self", CELL_SHARE },
	[UNNAMED_TOTAL_SHARE] = { "total_share", "Total", CELL_SHARE },
	[UNNAMED_BUILD_ID] = { "build_id", "Build id", CELL_TEXT },
	[UNNAMED_LIBRARY] = { "library", "Library", CELL_TEXT },
};

struct break_place {
	uint32_t notice;   /* the function `[incomplete stack: REASON]` */
	uint32_t function; /* the outermost one that was found; may be none */
};

struct stack_break {
	struct break_place place;
	struct weight weight;
};

static void count_break(struct table *breaks, struct break_place place, struct weight weight)
{
	if (weight.measured || weight.wait)
		weight_add(&((struct stack_break *)table_add(breaks, &place, NULL))->weight,
			   weight);
}

/* Labels may stand on either side of the notice, and an Idle frame right after it. */
static void find_breaks(const struct tally *tally, struct table *breaks)
{
	const struct profile *profile = tally->profile;
	/* For each stack that has a notice and no code after it, the notice. */
	AUTO_FREE uint32_t *pending = xcalloc(profile->stacks.count, sizeof(uint32_t));

	for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
		uint32_t parent = profile_stack(profile, stack)->parent;
		uint32_t function = tally->function_of_stack[stack];
		uint8_t category = tally->category_of_stack[stack];
		uint32_t notice = parent == NO_INDEX ? NO_INDEX : pending[parent];
		bool is_code = category != CATEGORY_LABEL && category != CATEGORY_IDLE;

		if (tally->is_notice[function]) {
			notice = function;
		} else if (notice != NO_INDEX && is_code) {
			count_break(breaks, (struct break_place){ notice, function },
				    tally->stacks[stack].total);
			notice = NO_INDEX;
		}
		if (notice != NO_INDEX)
			count_break(breaks, (struct break_place){ notice, NO_INDEX },
				    tally->stacks[stack].self);
		pending[stack] = notice;
	}
}

static void list_breaks(struct quality *quality, const struct tally *tally)
{
	CLEANUP(table_deinit)
	struct table breaks = TABLE_INIT(struct break_place, struct stack_break);
	struct result_table *table = &quality->breaks;

	find_breaks(tally, &breaks);
	table_for_each(struct stack_break, each, &breaks) {
		const char *reason = tally_function_name(tally, each->place.notice) +
				     strlen(FRAME_INCOMPLETE_PREFIX);
		int length = strlen(reason) - text_ends_with(reason, "]");

		quality->complete.measured -= each->weight.measured;
		quality->complete.wait -= each->weight.wait;
		result_add(table, NUMBER(each->weight.measured), NUMBER(each->weight.wait),
			   NUMBER(share_of(each->weight.measured, tally->sum.measured)),
			   NUMBER(share_of(each->weight.wait, tally->sum.wait)),
			   TEXT(result_format(table, "%.*s", length, reason)),
			   TEXT(tally_function_library(tally, each->place.function)),
			   TEXT(tally_function_name(tally, each->place.function)));
	}
	result_sort(table, 0);
}

static void list_unnamed(struct result_table *table, const struct tally *tally)
{
	const struct profile *profile = tally->profile;
	const uint32_t no_library = profile->libs.count;
	AUTO_FREE bool *is_unnamed = xcalloc(tally->functions.count, sizeof(bool));
	AUTO_FREE uint32_t *libraries = xcalloc(profile->stacks.count, sizeof(uint32_t));

	for (uint32_t function = 0; function < tally->functions.count; function++)
		is_unnamed[function] = is_made_up_name(tally_function_name(tally, function));
	for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
		uint32_t lib = profile_leaf(profile, stack)->lib;

		if (!is_unnamed[tally->function_of_stack[stack]])
			libraries[stack] = NO_INDEX;
		else
			libraries[stack] = lib == NO_INDEX ? no_library : lib;
	}
	AUTO_FREE struct cost *costs = tally_groups(tally, libraries, no_library + 1);

	for (uint32_t i = 0; i <= no_library; i++) {
		const struct profile_lib *lib = i == no_library ? NULL : profile_lib(profile, i);

		if (costs[i].total.measured)
			result_add(
				table,
				NUMBER(share_of(costs[i].self.measured, tally->sum.measured)),
				NUMBER(share_of(costs[i].total.measured, tally->sum.measured)),
				TEXT(lib ? profile_string(profile, lib->code_id) : NULL),
				TEXT(lib ? profile_string(profile, lib->name) : UNNAMED_NO_FILE));
	}
	result_sort(table, 0);
}

void quality_init(struct quality *quality, const struct tally *tally)
{
	*quality = (struct quality){
		.complete = tally->sum,
		.breaks = RESULT_TABLE_INIT("breaks", "Where stacks broke", break_columns),
		.unnamed = RESULT_TABLE_INIT("unnamed", "Code without symbols", unnamed_columns),
	};
	list_breaks(quality, tally);
	list_unnamed(&quality->unnamed, tally);
}

void quality_deinit(struct quality *quality)
{
	result_deinit(&quality->breaks);
	result_deinit(&quality->unnamed);
}

double fact_number(const struct profile *profile, const char *section, const char *label)
{
	vec_for_each(fact, &profile->facts)
		if (fact->text == NO_INDEX &&
		    strcmp(profile_string(profile, fact->section), section) == 0 &&
		    strcmp(profile_string(profile, fact->label), label) == 0)
			return fact->number;
	return NAN;
}

static void add_count(struct profile *profile, const char *label, double count)
{
	profile_add_number_fact(profile, QUALITY_SECTION, label, "integer", count);
}

static void add_share(struct profile *profile, const char *label, double share)
{
	if (isfinite(share))
		profile_add_number_fact(profile, QUALITY_SECTION, label, "percentage", share);
}

static void add_reason_facts(struct profile *profile, const struct result_table *breaks)
{
	CLEANUP(string_table_deinit) struct string_table reasons = { 0 };
	AUTO_FREE double *samples = xcalloc(result_row_count(breaks), sizeof(double));

	for (size_t i = 0; i < result_row_count(breaks); i++) {
		const union cell *row = result_row(breaks, i);

		samples[string_table_intern(&reasons, row[BREAK_REASON].text)] +=
			row[BREAK_CPU_SAMPLES].number + row[BREAK_WAIT_SAMPLES].number;
	}
	for (size_t i = 0; i < reasons.strings.count; i++) {
		AUTO_FREE char *label = xasprintf("Incomplete: %s", string_table_get(&reasons, i));

		add_count(profile, label, samples[i]);
	}
}

static void add_place_facts(struct profile *profile, const struct result_table *breaks)
{
	for (size_t i = 0; i < result_row_count(breaks) && i < FACT_ROW_LIMIT; i++) {
		const union cell *row = result_row(breaks, i);
		AUTO_FREE char *label =
			xasprintf("Broke in %s (%s): %s", row[BREAK_FUNCTION].text ?: "no function",
				  row[BREAK_LIBRARY].text ?: "no file", row[BREAK_REASON].text);

		add_count(profile, label,
			  row[BREAK_CPU_SAMPLES].number + row[BREAK_WAIT_SAMPLES].number);
	}
}

void quality_add_facts(struct profile *profile)
{
	CLEANUP(tally_deinit) struct tally tally;
	CLEANUP(quality_deinit) struct quality quality;

	tally_init(&tally, profile);
	quality_init(&quality, &tally);
	add_count(profile, "Samples on a CPU", tally.sum.measured);
	add_count(profile, "Samples off the CPU", tally.sum.wait);
	add_share(profile, "Complete stacks on a CPU",
		  share_of(quality.complete.measured, tally.sum.measured));
	add_share(profile, "Complete stacks off the CPU",
		  share_of(quality.complete.wait, tally.sum.wait));
	add_reason_facts(profile, &quality.breaks);
	add_place_facts(profile, &quality.breaks);
	for (size_t i = 0; i < result_row_count(&quality.unnamed) && i < FACT_ROW_LIMIT; i++) {
		const union cell *row = result_row(&quality.unnamed, i);
		AUTO_FREE char *label = xasprintf("Without symbols: %s", row[UNNAMED_LIBRARY].text);

		if (row[UNNAMED_SELF_SHARE].number > 0)
			add_share(profile, label, row[UNNAMED_SELF_SHARE].number);
	}
}
