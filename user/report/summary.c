#include "report/summary.h"

#include <math.h>

#include "base/text.h"
#include "profile/attributes.h"
#include "profile/measure.h"
#include "profile/totals.h"
#include "report/events.h"
#include "report/heap_quality.h"

/* Flaws that touch less of the profile than this are left to `report`. */
#define NOTABLE_BREAK_SHARE 0.001
#define NOTABLE_UNNAMED_SHARE 0.01
#define BYTES_PER_MIB (1024.0 * 1024)

enum {
	FUNCTION_LIMIT = 5,
	FLAW_LIMIT = 3,
};

static const char *plural(size_t count, const char *ending)
{
	return count == 1 ? "" : ending;
}

struct seam {
	uint64_t pid;
	int64_t time_ns;
};

double summary_sample_count(const struct tally *tally)
{
	if (series_is_time(tally->profile->measure))
		return tally->sum.measured;
	AUTO_FREE struct series_total *totals = total_each_series(tally->profile);

	return totals[tally->profile->measure].samples;
}

static void print_samples(const struct terminal *terminal, const struct tally *tally)
{
	const struct profile *profile = tally->profile;
	CLEANUP(table_deinit) struct table ends = TABLE_INIT(struct seam, struct seam);
	AUTO_FREE bool *is_counted = xcalloc(profile->processes.count, sizeof(bool));
	size_t threads = 0, processes = 0;

	vec_for_each(process, &profile->processes)
		if (process->end_ns != NO_TIME)
			table_add(&ends, &(struct seam){ process->pid.number, process->end_ns },
				  NULL);
	vec_for_each(thread, &profile->threads) {
		const struct profile_process *process = &profile->processes.items[thread->process];

		if (thread->is_cpu_track)
			continue;
		/* An exec begins new tracks, but neither a new process nor a new thread. */
		bool is_exec =
			!is_counted[thread->process] && process->start_ns != process->end_ns &&
			table_find(&ends, &(struct seam){ process->pid.number, process->start_ns });

		threads += !is_exec;
		processes += !is_exec && !is_counted[thread->process];
		is_counted[thread->process] = true;
	}
	AUTO_FREE char *amount = amount_phrase(profile_measure_words(profile),
					       weight_to_amount(profile, tally->sum.measured));
	double samples = summary_sample_count(tally);
	struct number_text length =
		number_text(CELL_MS, ns_to_ms((double)profile->end_ns - profile->begin_ns));

	if (profile_fact_text(profile, "Recording", FACT_BRIEF_TASKS))
		terminal_say(terminal,
			     "%.0f sample%s (%s) in %s. Brief processes and threads of one name "
			     "share a row, with the id 0.",
			     samples, plural(samples, "s"), amount, length.text);
	else
		terminal_say(terminal,
			     "%.0f sample%s (%s) in %s, from %zu thread%s of %zu process%s.",
			     samples, plural(samples, "s"), amount, length.text, threads,
			     plural(threads, "s"), processes, plural(processes, "es"));
}

static void print_other_measures(const struct terminal *terminal, const struct profile *profile)
{
	CLEANUP(string_vec_free) struct string_vec parts = { 0 };

	if (profile->series.count == SERIES_OF_TIME_COUNT)
		return;
	AUTO_FREE struct series_total *totals = total_each_series(profile);

	for (uint32_t i = SERIES_OF_TIME_COUNT; i < profile->series.count; i++)
		if (i != profile->measure && !series_is_hidden(profile, i))
			vec_push(&parts, xasprintf("%s (%s)",
						   profile_string(profile,
								  profile_series(profile, i)->name),
						   amount_text(profile_series_unit(profile, i),
							       totals[i].value)
							   .text));
	AUTO_FREE char *list = string_vec_join(&parts, ", ");

	if (parts.count)
		terminal_say(terminal, "Also recorded, for --measure: %s.", list);
}

static void print_completeness(const struct terminal *terminal, struct weight complete,
			       const struct tally *tally)
{
	struct weight all = tally->sum;
	struct number_text cpu = number_text(CELL_SHARE, share_of(complete.measured, all.measured));
	struct number_text wait = number_text(CELL_SHARE, share_of(complete.wait, all.wait));

	if (all.measured && all.wait && tally->profile->measure == SERIES_CPU &&
	    tally->profile->waits != WAITS_ADDED)
		terminal_say(terminal, "Complete stacks: %s on a CPU, %s of waits.", cpu.text,
			     wait.text);
	else if (all.measured)
		terminal_say(terminal, "Complete stacks: %s.", cpu.text);
	else if (all.wait)
		terminal_say(terminal, "Complete stacks: %s of waits.", wait.text);
}

static void print_losses(const struct terminal *terminal, const struct profile *profile)
{
	/* Another recorder's profile does not say. */
	double samples = fact_number(profile, QUALITY_SECTION, QUALITY_LOST_SAMPLES);
	double lost_ms = fact_number(profile, QUALITY_SECTION, QUALITY_LOST_TIME);
	double events = fact_number(profile, QUALITY_SECTION, QUALITY_LOST_EVENTS);
	double unmarked = fact_number(profile, QUALITY_SECTION, QUALITY_WAITS_WITHOUT_MARKERS);
	double lacking = fact_number(profile, QUALITY_SECTION, QUALITY_DROPPED_ATTRIBUTES);

	if (lost_ms > 0)
		terminal_say(terminal, "Lost: %.0f samples (%s of CPU) and %.0f other events.",
			     samples, number_text(CELL_MS, lost_ms).text, fmax(events, 0));
	else if (samples > 0 || events > 0)
		terminal_say(terminal, "Lost: %.0f samples and %.0f other events.",
			     fmax(samples, 0), fmax(events, 0));
	else if (samples == 0 && !profile->gaps.count)
		terminal_say(terminal, "Lost: nothing.");
	if (profile->gaps.count)
		terminal_say(terminal, "Lost: %s in which nothing was recorded, in %zu gap%s.",
			     number_text(CELL_MS, unrecorded_ms(profile)).text, profile->gaps.count,
			     plural(profile->gaps.count, "s"));
	if (unmarked > 0)
		terminal_say(terminal,
			     "%.0f waits came too fast to get markers; their time still counts.",
			     unmarked);
	if (lacking > 0)
		terminal_say(terminal,
			     "%.0f samples lack an attribute that could not be read or was beyond "
			     "the limits; their time still counts.",
			     lacking);
}

/* `label` is that of a difference between the samples and the kernel's account. */
static void print_difference(const struct terminal *terminal, const struct profile *profile,
			     const char *label, const char *more_or_less)
{
	double ms = fact_number(profile, QUALITY_SECTION, label), most_ms = 0;
	AUTO_FREE char *prefix = xasprintf("%s: ", label);
	const char *name = NULL;

	vec_for_each(fact, &profile->facts) {
		const char *text = profile_string(profile, fact->label);

		if (text_starts_with(text, prefix) && fact->number > most_ms) {
			most_ms = fact->number;
			name = text + strlen(prefix);
		}
	}
	if (name)
		terminal_say(terminal,
			     "The kernel counted %s %s CPU time than the samples show, %s in %s.",
			     number_text(CELL_MS, ms).text, more_or_less,
			     most_ms < ms ? "the largest part" : "all", name);
}

void summary_print_totals(const struct terminal *terminal, const struct tally *tally,
			  const struct quality *quality)
{
	double cpu_ms = fact_number(tally->profile, COST_SECTION, "CPU time");
	double peak_bytes = fact_number(tally->profile, COST_SECTION, "Peak memory");

	print_samples(terminal, tally);
	print_other_measures(terminal, tally->profile);
	print_completeness(terminal, quality->complete, tally);
	print_losses(terminal, tally->profile);
	heap_quality_print(terminal, tally->profile);
	say_event_flaws(terminal, tally->profile);
	say_stalls(terminal, tally->profile);
	say_energy(terminal, tally->profile);
	print_difference(terminal, tally->profile, QUALITY_UNSAMPLED_TIME, "more");
	print_difference(terminal, tally->profile, QUALITY_OVERSAMPLED_TIME, "less");
	if (isfinite(cpu_ms) && isfinite(peak_bytes))
		terminal_say(terminal, "The profiler used %s of CPU and %.0f MiB.",
			     number_text(CELL_MS, cpu_ms).text, peak_bytes / BYTES_PER_MIB);
}

bool fact_is_advice(const struct profile *profile, const struct profile_fact *fact)
{
	return fact->text != NO_INDEX &&
	       strcmp(profile_string(profile, fact->section), ADVICE_SECTION) == 0;
}

static bool is_notable_unnamed(const union cell *row)
{
	return row[UNNAMED_SELF_SHARE].number >= NOTABLE_UNNAMED_SHARE;
}

static bool is_notable_break(const union cell *row)
{
	return row[BREAK_CPU_SHARE].number >= NOTABLE_BREAK_SHARE ||
	       row[BREAK_WAIT_SHARE].number >= NOTABLE_BREAK_SHARE;
}

static const char *symbol_remedy(const union cell *row)
{
	if (strcmp(row[UNNAMED_LIBRARY].text, UNNAMED_NO_FILE) == 0)
		return "have its runtime write /tmp/perf-PID.map";
	if (strcmp(row[UNNAMED_LIBRARY].text, "[kernel.kallsyms]") == 0)
		return "record with CAP_SYSLOG, and with kernel.kptr_restrict below 2";
	if (!row[UNNAMED_BUILD_ID].text)
		return "record a build that is not stripped";
	return "install its debug package, or record with --symbol-dir DIR or --debuginfod";
}

void summary_print_advice(const struct terminal *terminal, const struct profile *profile,
			  const struct quality *quality)
{
	CLEANUP(string_vec_free) struct string_vec lines = { 0 };

	for (size_t i = 0; i < result_row_count(&quality->unnamed) && i < FLAW_LIMIT; i++) {
		const union cell *row = result_row(&quality->unnamed, i);

		if (is_notable_unnamed(row))
			vec_push(&lines, xasprintf("To name the code in %s, %s.",
						   row[UNNAMED_LIBRARY].text, symbol_remedy(row)));
	}
	vec_for_each(fact, &profile->facts)
		if (fact_is_advice(profile, fact))
			vec_push(&lines, xstrdup(profile_string(profile, fact->text)));
	if (lines.count)
		fputc('\n', terminal->out);
	vec_for_each(line, &lines)
		terminal_say(terminal, "%s", *line);
}

static void print_flaws(const struct terminal *terminal, const struct result_table *all,
			bool (*is_notable)(const union cell *))
{
	CLEANUP(result_deinit)
	struct result_table shown = { all->key, all->title, all->columns, all->column_count };

	for (size_t i = 0; i < result_row_count(all) && result_row_count(&shown) < FLAW_LIMIT; i++)
		if (is_notable(result_row(all, i)))
			vec_append(&shown.cells, result_row(all, i), all->column_count);
	shown.omitted_rows = result_row_count(all) - result_row_count(&shown);
	terminal_print_table(terminal, &shown);
}

void summary_print(FILE *out, const struct profile *profile)
{
	struct terminal terminal = terminal_at(out);
	CLEANUP(tally_deinit) struct tally tally;
	CLEANUP(quality_deinit) struct quality quality;

	tally_init(&tally, profile);
	quality_init(&quality, &tally);
	CLEANUP(result_deinit) struct result_table functions = functions_by_self(&tally);

	functions.title = "Hottest functions";
	result_follow_measure(&functions, profile_measure_words(profile));
	result_sort(&functions, FUNCTION_LIMIT);
	summary_print_totals(&terminal, &tally, &quality);
	terminal_print_table(&terminal, &functions);
	print_flaws(&terminal, &quality.breaks, is_notable_break);
	print_flaws(&terminal, &quality.unnamed, is_notable_unnamed);
	summary_print_advice(&terminal, profile, &quality);
}
