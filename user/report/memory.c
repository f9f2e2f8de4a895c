/* The section `memory`: which processes grew, and the code that took the memory. */
#include <float.h>
#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "model/markers.h"
#include "profile/heap.h"
#include "profile/intervals.h"
#include "report/sections.h"

enum amount {
	RETAINED,
	ALLOCATED,
	ALLOCATIONS,
	FAULTS,
	AMOUNT_COUNT
};

/* Each is none if it was not recorded. */
static void find_series(const struct profile *profile, uint32_t series[AMOUNT_COUNT])
{
	series[RETAINED] = profile_find_series(profile, SERIES_RETAINED);
	series[ALLOCATED] = profile_find_series(profile, SERIES_ALLOCATED);
	series[ALLOCATIONS] = profile_find_series(profile, SERIES_ALLOCATIONS);
	series[FAULTS] = profile_find_series(profile, "page-faults");
	if (series[FAULTS] == NO_INDEX)
		series[FAULTS] = profile_find_series(profile, "minor-faults");
}

/* AMOUNT_COUNT if the sample adds to none. */
static enum amount amount_of(const uint32_t *series, const struct profile_sample *sample)
{
	enum amount amount = 0;

	while (amount < AMOUNT_COUNT &&
	       (series[amount] != sample->series || sample->stack == NO_INDEX))
		amount++;
	return amount;
}

static union cell amount_cell(const uint32_t *series, const double *amounts, enum amount amount)
{
	return NUMBER(series[amount] == NO_INDEX ? NAN : amounts[amount]);
}

static const struct result_column process_columns[] = {
	{ NULL, NULL, CELL_INTEGER },
	{ "start_bytes", "Start", CELL_BYTES },
	{ "peak_bytes", "Peak", CELL_BYTES },
	{ "end_bytes", "End", CELL_BYTES },
	{ "growth_bytes", "Growth", CELL_CHANGE_BYTES },
	{ "allocated_bytes", "Allocated", CELL_BYTES },
	{ "retained_bytes", "Retained", CELL_BYTES },
	{ "pid", "PID", CELL_INTEGER },
	{ "process", NULL, CELL_TEXT },
	{ "killed", NULL, CELL_TEXT },
	{ NULL, "Process", CELL_TEXT },
};

struct footprint {
	const struct profile_counter *resident; /* may be NULL */
	double amounts[AMOUNT_COUNT + 1];
	const char *killed; /* by what; or NULL */
};

static void add_thread(const struct profile *profile, const struct profile_thread *thread,
		       const uint32_t *series, struct footprint *memory)
{
	vec_for_each(sample, &thread->samples)
		memory->amounts[amount_of(series, sample)] += (double)sample->value;
	vec_for_each(marker, &thread->markers) {
		if (!profile_string_is(profile, marker->name, PROCESS_EXIT_NAME))
			continue;
		const char *status = profile_string(profile, marker_text(profile, marker, NULL));

		if (status && text_starts_with(status, "killed"))
			memory->killed = status;
	}
}

static void add_process(struct result_table *table, const struct profile *profile,
			const struct profile_process *process, const uint32_t *series,
			const struct footprint *memory)
{
	const char *name = profile_string(profile, process->name);
	double start = NAN, peak = NAN, end = NAN;

	if (memory->resident) {
		vec_for_each(point, &memory->resident->points) {
			end = (double)point->level;
			start = isnan(start) ? end : start;
			peak = fmax(peak, end);
		}
	}
	/* What the out-of-memory killer chose comes first, then what grew most. */
	double rank = memory->killed && strstr(memory->killed, OOM_KILLER) ? DBL_MAX
		      : isnan(start) ? memory->amounts[RETAINED]
				     : end - start;

	result_add(
		table, NUMBER(rank), NUMBER(start), NUMBER(peak), NUMBER(end), NUMBER(end - start),
		amount_cell(series, memory->amounts, ALLOCATED),
		amount_cell(series, memory->amounts, RETAINED), NUMBER(process->pid.number),
		TEXT(name), TEXT(memory->killed),
		TEXT(memory->killed ? result_format(table, "%s, %s", name, memory->killed) : name));
}

struct result_table memory_by_process(const struct inquiry *inquiry)
{
	const struct profile *profile = inquiry->tally->profile;
	struct result_table table = RESULT_TABLE_INIT("memory", "Resident memory", process_columns);
	AUTO_FREE struct footprint *all = xcalloc(profile->processes.count, sizeof(*all));
	uint32_t series[AMOUNT_COUNT];

	find_series(profile, series);
	vec_for_each(counter, &profile->counters)
		if (counter->kind == COUNTER_MEMORY && counter->points.count)
			all[counter->process].resident = counter;
	vec_for_each(thread, &profile->threads)
		if (!thread->is_cpu_track)
			add_thread(profile, thread, series, &all[thread->process]);
	for (size_t i = 0; i < profile->processes.count; i++)
		if (all[i].resident || all[i].killed || all[i].amounts[ALLOCATED])
			add_process(&table, profile, &profile->processes.items[i], series, &all[i]);
	return table;
}

static const struct result_column site_columns[] = {
	{ "retained_bytes", "Retained", CELL_BYTES },
	{ "allocated_bytes", "Allocated", CELL_BYTES },
	{ "allocations", "Allocations", CELL_INTEGER },
	{ "page_faults", "Page faults", CELL_INTEGER },
	{ "process", "Process", CELL_TEXT },
	{ "function", NULL, CELL_TEXT },
	{ "file", NULL, CELL_TEXT },
	{ "line", NULL, CELL_INTEGER },
	{ "caller", NULL, CELL_TEXT },
	{ NULL, "Place", CELL_TEXT },
};

struct site {
	struct site_key {
		string_id process;
		uint32_t func, line;
		uint32_t caller; /* a function of the tally, or none */
	} key;
	double amounts[AMOUNT_COUNT];
};

/* By their names, functions such as xmalloc() only pass a request on. */
static bool is_wrapper(const char *name)
{
	AUTO_FREE char *bare = xstrndup(name, strcspn(name + !!*name, "<(") + !!*name);

	return strcasestr(bare, "alloc") || strcasestr(bare, "strdup") ||
	       strstr(bare, "operator new");
}

/* For each stack, its part that ends in the innermost of the code most likely to be the user's. */
static uint32_t *find_places(const struct inquiry *inquiry)
{
	const struct tally *tally = inquiry->tally;
	const struct profile *profile = tally->profile;
	uint32_t *places = xcalloc(profile->stacks.count, sizeof(*places));
	AUTO_FREE int *ranks = xcalloc(profile->funcs.count, sizeof(*ranks));

	for (uint32_t func = 0; func < profile->funcs.count; func++) {
		struct func_origin origin = inquiry->origins.funcs[func];

		/* Rather a library's named function than a bare address in the program. */
		if (!is_wrapper(profile_string(profile, profile_func(profile, func)->name)))
			ranks[func] =
				origin.is_unnamed ? 1 + !!origin.origin : 1 + 2 * origin.origin;
	}
	for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
		uint32_t parent = profile_stack(profile, stack)->parent;
		uint8_t category = tally->category_of_stack[stack];
		bool is_code = category != CATEGORY_LABEL && category != CATEGORY_KERNEL;

		places[stack] = stack;
		if (parent != NO_INDEX &&
		    (!is_code || (!tally->is_notice[tally->function_of_stack[places[parent]]] &&
				  ranks[profile_leaf(profile, stack)->func] <
					  ranks[profile_leaf(profile, places[parent])->func])))
			places[stack] = places[parent];
	}
	return places;
}

static struct site_key site_of(const struct tally *tally, const struct profile_thread *thread,
			       uint32_t place)
{
	const struct profile *profile = tally->profile;
	const struct profile_frame *frame = profile_leaf(profile, place);
	uint32_t parent = profile_stack(profile, place)->parent;

	return (struct site_key){ profile->processes.items[thread->process].name, frame->func,
				  frame->line,
				  parent == NO_INDEX ? NO_INDEX
						     : tally->function_of_stack[parent] };
}

static void add_site(struct result_table *table, const struct tally *tally, const uint32_t *series,
		     const struct site *site)
{
	const struct profile *profile = tally->profile;
	const struct profile_func *func = profile_func(profile, site->key.func);
	const char *name = profile_string(profile, func->name);
	const char *caller = tally_function_name(tally, site->key.caller);
	const char *file =
		func->source == NO_INDEX
			? NULL
			: profile_string(profile, profile_source(profile, func->source)->filename);
	AUTO_FREE char *line = file && site->key.line
				       ? xasprintf(" (%s:%u)", basename(file), site->key.line)
				       : NULL;

	result_add(table, amount_cell(series, site->amounts, RETAINED),
		   amount_cell(series, site->amounts, ALLOCATED),
		   amount_cell(series, site->amounts, ALLOCATIONS),
		   amount_cell(series, site->amounts, FAULTS),
		   TEXT(profile_string(profile, site->key.process)), TEXT(name), TEXT(file),
		   NUMBER(site->key.line ? (double)site->key.line : NAN), TEXT(caller),
		   TEXT(result_format(table, "%s%s%s%s", name, line ?: "", caller ? ", from " : "",
				      caller ?: "")));
}

struct result_table memory_by_site(const struct inquiry *inquiry)
{
	const struct profile *profile = inquiry->tally->profile;
	struct result_table table =
		RESULT_TABLE_INIT("memory_sites", "Where memory was taken", site_columns);
	CLEANUP(table_deinit) struct table sites = TABLE_INIT(struct site_key, struct site);
	uint32_t series[AMOUNT_COUNT];

	find_series(profile, series);
	if ((series[RETAINED] & series[ALLOCATED] & series[FAULTS]) == NO_INDEX)
		return table;
	AUTO_FREE uint32_t *places = find_places(inquiry);

	vec_for_each(thread, &profile->threads)
		vec_for_each(sample, &thread->samples) {
			enum amount amount = amount_of(series, sample);

			if (amount == AMOUNT_COUNT || thread->is_cpu_track)
				continue;
			struct site_key key =
				site_of(inquiry->tally, thread, places[sample->stack]);

			((struct site *)table_add(&sites, &key, NULL))->amounts[amount] +=
				(double)sample->value;
		}
	table_for_each(struct site, site, &sites)
		add_site(&table, inquiry->tally, series, site);
	return table;
}
