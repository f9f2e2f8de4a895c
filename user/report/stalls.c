#include "profile/stalls.h"

#include <sys/param.h>

#include "profile/intervals.h"
#include "report/events.h"

enum {
	/* Unless more are asked for. */
	STALL_LIMIT = 1000,
	SHOWN_CALLS = 3,
};

static const struct result_column stall_columns[] = {
	{ "duration_ms", "Time", CELL_MS }, { "start_ms", "Start", CELL_MS },
	{ "cpu_ms", "CPU", CELL_MS },	    { "wait_ms", "Waiting", CELL_MS },
	{ "pid", NULL, CELL_INTEGER },	    { "tid", NULL, CELL_INTEGER },
	{ "process", NULL, CELL_TEXT },	    { "thread", "Thread", CELL_TEXT },
	{ "marker", "Marker", CELL_TEXT },  { "note", NULL, CELL_TEXT },
	{ "stack", NULL, CELL_TEXT },	    { NULL, "Mostly in", CELL_TEXT },
};

/* A sample's part in one stall. Its calls are `calls[first]` and on, the outermost last. */
struct part {
	int64_t length_ns;
	size_t first, count;
};

struct contents {
	VEC(struct part) parts;
	struct u32_vec calls; /* stacks */
	int64_t ns[SERIES_OF_TIME_COUNT];
};

static void contents_deinit(struct contents *contents)
{
	vec_free(&contents->parts);
	vec_free(&contents->calls);
}

static struct contents find_contents(const struct tally *tally, const struct ranked_marker *stall)
{
	const struct sample_vec *samples = &stall->thread->samples;
	const int64_t start_ns = stall->marker->start_ns, end_ns = stall->marker->end_ns;
	struct contents contents = { 0 };

	for (size_t i = PARTITION_POINT(at, samples->count, samples->items[at].time_ns <= start_ns);
	     i < samples->count; i++) {
		const struct profile_sample *sample = &samples->items[i];
		int64_t from_ns = MAX(sample->time_ns - (int64_t)sample->value, start_ns);
		struct part part = { MIN(sample->time_ns, end_ns) - from_ns, contents.calls.count };

		if (!series_is_time(sample->series) || sample->stack == NO_INDEX)
			continue;
		if (from_ns >= end_ns)
			break;
		for (uint32_t stack = sample->stack; stack != NO_INDEX;
		     stack = profile_stack(tally->profile, stack)->parent)
			if (tally->category_of_stack[stack] != CATEGORY_KERNEL)
				vec_push(&contents.calls, stack);
		part.count = contents.calls.count - part.first;
		contents.ns[sample->series] += part.length_ns;
		vec_push(&contents.parts, part);
	}
	return contents;
}

static uint32_t next_call(const struct contents *contents, const struct part *part)
{
	return contents->calls.items[part->first + part->count - 1];
}

/* The longest path of calls that more than half of the time passes through. It uses up the parts.
 */
static struct u32_vec find_main_path(const struct tally *tally, struct contents *contents)
{
	const uint32_t *functions = tally->function_of_stack;
	struct u32_vec path = { 0 };

	for (;;) {
		uint32_t leader = NO_INDEX;
		int64_t lead_ns = 0, held_ns = 0;

		vec_keep(part, &contents->parts, part->count);
		/* Boyer and Moore's vote: if any call has a majority, it is the one left leading.
		 */
		vec_for_each(part, &contents->parts) {
			uint32_t call = next_call(contents, part);

			if (leader != NO_INDEX && functions[call] == functions[leader])
				lead_ns += part->length_ns;
			else if ((lead_ns -= part->length_ns) < 0 || leader == NO_INDEX)
				leader = call, lead_ns = -lead_ns;
		}
		vec_keep(part, &contents->parts,
			 functions[next_call(contents, part)] == functions[leader]);
		vec_for_each(part, &contents->parts) {
			held_ns += part->length_ns;
			part->count--;
		}
		if (2 * held_ns <= contents->ns[SERIES_CPU] + contents->ns[SERIES_WAIT])
			return path;
		vec_push(&path, leader);
	}
}

/* All of the path, or only its last few calls in the code that is most the user's own. */
static const char *spell_path(struct result_table *table, const struct inquiry *inquiry,
			      const struct u32_vec *path, bool is_whole)
{
	const struct tally *tally = inquiry->tally;
	CLEANUP(string_vec_free) struct string_vec names = { 0 };
	int best_rank = 0;

	vec_for_each(stack, path) {
		struct func_origin origin =
			origin_of_stack(&inquiry->origins, tally->profile, *stack);
		int rank = origin.is_unnamed ? 0 : 2 * origin.origin + origin.is_script;

		if (!is_whole && rank < best_rank)
			continue;
		if (!is_whole && rank > best_rank)
			string_vec_free(&names);
		best_rank = rank;
		vec_push(&names,
			 xstrdup(tally_function_name(tally, tally->function_of_stack[*stack])));
	}
	size_t skipped = is_whole ? 0 : names.count - MIN(names.count, SHOWN_CALLS);

	if (!names.count)
		return NULL;
	struct string_vec shown = { .items = names.items + skipped,
				    .count = names.count - skipped };

	vec_push(&table->owned_texts, string_vec_join(&shown, is_whole ? ";" : " > "));
	return *vec_last(&table->owned_texts);
}

static void add_stall(struct result_table *table, const struct inquiry *inquiry,
		      const struct ranked_marker *stall)
{
	const struct profile *profile = inquiry->tally->profile;
	const struct profile_process *process = &profile->processes.items[stall->thread->process];
	const struct profile_marker *marker = stall->marker;
	const char *note = profile_string(profile, marker_text(profile, marker, NULL));
	CLEANUP(contents_deinit) struct contents contents = find_contents(inquiry->tally, stall);
	CLEANUP(vec_free) struct u32_vec path = find_main_path(inquiry->tally, &contents);
	const char *place = spell_path(table, inquiry, &path, false)
				    ?: contents.calls.count ? "no one place"
							    : "no sample";

	result_add(table, NUMBER(ns_to_ms((double)marker->end_ns - marker->start_ns)),
		   NUMBER(ns_to_ms((double)marker->start_ns - profile->begin_ns)),
		   NUMBER(ns_to_ms(contents.ns[SERIES_CPU])),
		   NUMBER(ns_to_ms(contents.ns[SERIES_WAIT])), NUMBER(process->pid.number),
		   NUMBER(stall->thread->tid.number), TEXT(profile_string(profile, process->name)),
		   TEXT(profile_string(profile, stall->thread->name)),
		   TEXT(result_format(table, STALL_MARKER "#%zu", result_row_count(table) + 1)),
		   TEXT(note), TEXT(spell_path(table, inquiry, &path, true)),
		   TEXT(note ? result_format(table, "%s (%s)", place, note) : place));
}

static bool was_watching(const struct profile *profile)
{
	const char *setting =
		profile_fact_text(profile, SETTINGS_SECTION, "sampling.responsiveness");

	return setting && strcmp(setting, "true") == 0;
}

/* Longest first. */
static struct ranked_marker_vec rank_stalls(const struct profile *profile)
{
	struct ranked_marker_vec ranked = { 0 };

	if (was_watching(profile))
		ranked = profile_rank_intervals(profile);
	vec_keep(each, &ranked, marker_is_stall(profile, each->marker));
	return ranked;
}

struct result_table longest_stalls(const struct inquiry *inquiry)
{
	struct result_table table =
		RESULT_TABLE_INIT("stalls", "Stalls of event loops", stall_columns);
	CLEANUP(vec_free) struct ranked_marker_vec ranked = rank_stalls(inquiry->tally->profile);

	for (size_t i = 0; i < MIN(ranked.count, inquiry->style->row_limit ?: STALL_LIMIT); i++)
		add_stall(&table, inquiry, &ranked.items[i]);
	table.is_arranged = true;
	table.omitted_rows = ranked.count - result_row_count(&table);
	if (ranked.count)
		table.note = "`--marker '" STALL_MARKER "#1'` reports on the longest alone.";
	return table;
}

void say_stalls(const struct terminal *terminal, const struct profile *profile)
{
	CLEANUP(vec_free) struct ranked_marker_vec ranked = rank_stalls(profile);

	if (ranked.count)
		terminal_say(terminal, "Stalls of event loops: %zu; the longest took %s, in %s.",
			     ranked.count,
			     number_text(CELL_MS, ns_to_ms((double)ranked.items->marker->end_ns -
							   ranked.items->marker->start_ns))
				     .text,
			     profile_string(profile, ranked.items->thread->name));
	else if (was_watching(profile))
		terminal_say(terminal, "Stalls of event loops: none.");
}
