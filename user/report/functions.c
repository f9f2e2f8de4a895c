#include "report/sections.h"

static const struct result_column function_columns[] = {
	COST_COLUMNS,
	{ "library", "Library", CELL_TEXT },
	{ "function", "Function", CELL_TEXT },
};

static const struct result_column line_columns[] = {
	COST_COLUMNS,
	{ "function", "Function", CELL_TEXT },
	{ "file", NULL, CELL_TEXT },
	{ "line", NULL, CELL_INTEGER },
	{ NULL, "Line", CELL_TEXT },
};

static const struct result_column label_columns[] = {
	COST_COLUMNS,
	{ "wait_ms", "Waiting", CELL_MS },
	{ "label", "Label", CELL_TEXT },
};

static const struct result_column neighbour_columns[] = {
	{ "total_samples", NULL, CELL_INTEGER, COLUMN_OF_TIME },
	{ "total_ms", "CPU", CELL_MS, COLUMN_MEASURED },
	{ "total_share", "%", CELL_SHARE },
	{ "wait_ms", "Waiting", CELL_MS },
	{ "library", "Library", CELL_TEXT },
	{ "function", "Function", CELL_TEXT },
};

/* Begins a row with the cells of COST_COLUMNS. Rows are sorted by `rank`. */
static void add_cost(struct result_table *table, const struct tally *tally, const struct cost *cost,
		     double rank)
{
	double self = cost->self.measured, total = cost->total.measured;

	result_add(table, NUMBER(rank), NUMBER(self), NUMBER(total),
		   NUMBER(weight_to_amount(tally->profile, self)),
		   NUMBER(share_of(self, tally->sum.measured)),
		   NUMBER(weight_to_amount(tally->profile, total)),
		   NUMBER(share_of(total, tally->sum.measured)));
}

static void add_function(struct result_table *table, const struct tally *tally,
			 const struct cost *cost, uint32_t function, bool by_total)
{
	add_cost(table, tally, cost, (by_total ? cost->total : cost->self).measured);
	result_add(table, TEXT(tally_function_library(tally, function)),
		   TEXT(tally_function_name(tally, function)));
}

static struct cost *function_costs(const struct tally *tally)
{
	return tally_groups(tally, tally->function_of_stack, tally->functions.count);
}

/* For each stack, its longest start that ends in a script's frame; or none. */
static uint32_t *nearest_scripts(const struct profile *profile)
{
	uint32_t *nearest = xcalloc(profile->stacks.count, sizeof(uint32_t));

	for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
		uint32_t parent = profile_stack(profile, stack)->parent;

		if (ends_in_script(profile, stack))
			nearest[stack] = stack;
		else
			nearest[stack] = parent == NO_INDEX ? NO_INDEX : nearest[parent];
	}
	return nearest;
}

struct holder {
	uint32_t function;
	const char *relation; /* NULL if there is no holder */
};

/*
 * Inlined code and an interpreter's say little by themselves. For each function, this is the one
 * into which it was inlined, or the script's that it ran for, during most of its self time.
 */
static struct holder *find_holders(const struct inquiry *inquiry, const struct cost *costs)
{
	struct holding {
		uint32_t function, holder;
		double weight;
	};
	const struct tally *tally = inquiry->tally;
	const struct profile *profile = tally->profile;
	CLEANUP(table_deinit) struct table holdings = TABLE_INIT(uint64_t, struct holding);
	AUTO_FREE uint32_t *outermost = xcalloc(profile->stacks.count, sizeof(uint32_t));
	AUTO_FREE uint32_t *scripts = nearest_scripts(profile);
	struct holder *holders = xcalloc(tally->functions.count, sizeof(*holders));

	for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
		uint32_t parent = profile_stack(profile, stack)->parent;
		const struct profile_frame *frame = profile_leaf(profile, stack);
		uint32_t function = tally->function_of_stack[stack];
		bool is_inlined = parent != NO_INDEX &&
				  (frame->inline_depth || frame->category == CATEGORY_LABEL);

		outermost[stack] = is_inlined ? outermost[parent] : function;
		struct holder holder = { outermost[stack], "inlined in" };

		if (scripts[stack] != NO_INDEX &&
		    origin_of_stack(&inquiry->origins, profile, stack).is_interpreter)
			holder = (struct holder){ tally->function_of_stack[scripts[stack]],
						  "under" };
		if (holder.function == function || !tally->stacks[stack].self.measured)
			continue;
		struct holding *holding =
			table_add(&holdings, &(struct holding){ function, holder.function }, NULL);

		holding->weight += tally->stacks[stack].self.measured;
		if (2 * holding->weight > costs[function].self.measured)
			holders[function] = holder;
	}
	return holders;
}

static struct result_table list_by_self(const struct tally *tally, const struct cost *costs,
					const struct holder *holders)
{
	struct result_table table =
		RESULT_TABLE_INIT("self", "Functions by self time", function_columns);

	for (uint32_t i = 0; i < tally->functions.count; i++) {
		if (!costs[i].self.measured)
			continue;
		add_function(&table, tally, &costs[i], i, false);
		if (holders && holders[i].relation)
			vec_last(&table.cells)->text =
				result_format(&table, "%s, %s %s", tally_function_name(tally, i),
					      holders[i].relation,
					      tally_function_name(tally, holders[i].function));
	}
	return table;
}

struct result_table functions_by_self(const struct tally *tally)
{
	AUTO_FREE struct cost *costs = function_costs(tally);

	return list_by_self(tally, costs, NULL);
}

struct result_table functions_with_holders(const struct inquiry *inquiry)
{
	AUTO_FREE struct cost *costs = function_costs(inquiry->tally);
	AUTO_FREE struct holder *holders =
		inquiry->style->as_json ? NULL : find_holders(inquiry, costs);

	return list_by_self(inquiry->tally, costs, holders);
}

struct result_table functions_by_total(const struct inquiry *inquiry)
{
	const struct tally *tally = inquiry->tally;
	struct result_table table =
		RESULT_TABLE_INIT("total", "Functions by total time", function_columns);
	AUTO_FREE struct cost *costs = function_costs(tally);

	for (uint32_t i = 0; i < tally->functions.count; i++) {
		if (is_left_out(inquiry, i))
			table.omitted_rows++;
		else if (costs[i].total.measured)
			add_function(&table, tally, &costs[i], i, true);
	}
	return table;
}

struct result_table chosen_functions(const struct tally *tally, const bool *is_chosen)
{
	struct result_table table = RESULT_TABLE_INIT("function", "Function", function_columns);
	AUTO_FREE struct cost *costs = function_costs(tally);

	for (uint32_t i = 0; i < tally->functions.count; i++)
		if (is_chosen[i])
			add_function(&table, tally, &costs[i], i, true);
	return table;
}

/* For each stack, its longest start that ends in a label, or in anything else; or none. */
static uint32_t *nearest_stacks(const struct tally *tally, bool of_labels)
{
	const struct profile *profile = tally->profile;
	uint32_t *nearest = xcalloc(profile->stacks.count, sizeof(uint32_t));

	for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
		uint32_t parent = profile_stack(profile, stack)->parent;

		if ((tally->category_of_stack[stack] == CATEGORY_LABEL) == of_labels)
			nearest[stack] = stack;
		else
			nearest[stack] = parent == NO_INDEX ? NO_INDEX : nearest[parent];
	}
	return nearest;
}

struct result_table time_by_label(const struct tally *tally)
{
	struct result_table table = RESULT_TABLE_INIT("labels", "Time by label", label_columns);
	AUTO_FREE uint32_t *labels = nearest_stacks(tally, true);

	for (uint32_t stack = 0; stack < tally->profile->stacks.count; stack++)
		if (labels[stack] != NO_INDEX)
			labels[stack] = tally->function_of_stack[labels[stack]];
	AUTO_FREE struct cost *costs = tally_groups(tally, labels, tally->functions.count);

	for (uint32_t i = 0; i < tally->functions.count; i++) {
		if (!costs[i].total.measured && !costs[i].total.wait)
			continue;
		add_cost(&table, tally, &costs[i], costs[i].self.measured);
		result_add(&table, NUMBER(weight_to_ms(tally->profile, costs[i].self.wait)),
			   TEXT(tally_function_name(tally, i)));
	}
	return table;
}

/* A label between two functions does not hide the call. */
static struct result_table list_neighbours(struct result_table table, const struct tally *tally,
					   const bool *is_chosen, bool callers)
{
	const struct profile *profile = tally->profile;
	AUTO_FREE uint32_t *code = nearest_stacks(tally, false);
	AUTO_FREE uint32_t *neighbours = xcalloc(profile->stacks.count, sizeof(uint32_t));

	for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
		uint32_t parent = profile_stack(profile, stack)->parent;

		neighbours[stack] = NO_INDEX;
		if (code[stack] != stack || parent == NO_INDEX || code[parent] == NO_INDEX)
			continue;
		uint32_t caller = tally->function_of_stack[code[parent]];
		uint32_t callee = tally->function_of_stack[stack];

		if (is_chosen[callers ? callee : caller])
			neighbours[stack] = callers ? caller : callee;
	}
	AUTO_FREE struct cost *costs = tally_groups(tally, neighbours, tally->functions.count);

	for (uint32_t i = 0; i < tally->functions.count; i++) {
		struct weight total = costs[i].total;

		if (total.measured || total.wait)
			result_add(&table, NUMBER(total.measured),
				   NUMBER(weight_to_amount(profile, total.measured)),
				   NUMBER(share_of(total.measured, tally->sum.measured)),
				   NUMBER(weight_to_ms(profile, total.wait)),
				   TEXT(tally_function_library(tally, i)),
				   TEXT(tally_function_name(tally, i)));
	}
	return table;
}

struct result_table callers_of(const struct tally *tally, const bool *is_chosen)
{
	return list_neighbours(RESULT_TABLE_INIT("callers", "Callers", neighbour_columns), tally,
			       is_chosen, true);
}

struct result_table callees_of(const struct tally *tally, const bool *is_chosen)
{
	return list_neighbours(RESULT_TABLE_INIT("callees", "Callees", neighbour_columns), tally,
			       is_chosen, false);
}

struct line {
	uint32_t function;
	uint32_t source;
	uint32_t number;
};

/* Adds the lines that are wanted, and gives each stack's. */
static uint32_t *find_lines(const struct tally *tally, const bool *is_chosen, struct table *lines)
{
	const struct profile *profile = tally->profile;
	uint32_t *line_of_stack = xcalloc(profile->stacks.count, sizeof(uint32_t));
	AUTO_FREE uint32_t *first_stack_plus_one = xcalloc(profile->frames.count, sizeof(uint32_t));

	for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
		uint32_t *first = &first_stack_plus_one[profile_stack(profile, stack)->frame];

		if (*first) {
			line_of_stack[stack] = line_of_stack[*first - 1];
			continue;
		}
		const struct profile_frame *frame = profile_leaf(profile, stack);
		struct line line = { tally->function_of_stack[stack],
				     profile_func(profile, frame->func)->source, frame->line };
		bool is_wanted = line.source != NO_INDEX && line.number &&
				 (!is_chosen || is_chosen[line.function]);

		line_of_stack[stack] = is_wanted ? table_intern(lines, &line, NULL) : NO_INDEX;
		*first = stack + 1;
	}
	return line_of_stack;
}

/* Most of a script's time is in the native code that it calls, so its lines are ranked with that.
 */
static struct cost *costs_of_script_lines(const struct tally *tally, const uint32_t *line_of_stack,
					  uint32_t line_count)
{
	AUTO_FREE uint32_t *lines = nearest_scripts(tally->profile);

	for (uint32_t stack = 0; stack < tally->profile->stacks.count; stack++)
		if (lines[stack] != NO_INDEX)
			lines[stack] = line_of_stack[lines[stack]];
	return tally_groups(tally, lines, line_count);
}

struct result_table hot_lines(const struct tally *tally, const bool *is_chosen)
{
	const struct profile *profile = tally->profile;
	struct result_table table = RESULT_TABLE_INIT("lines", "Hot lines", line_columns);
	CLEANUP(table_deinit) struct table lines = TABLE_INIT(struct line, struct line);
	AUTO_FREE uint32_t *line_of_stack = find_lines(tally, is_chosen, &lines);
	AUTO_FREE struct cost *costs = tally_groups(tally, line_of_stack, lines.count);
	AUTO_FREE struct cost *with_native =
		costs_of_script_lines(tally, line_of_stack, lines.count);

	for (uint32_t i = 0; i < lines.count; i++) {
		const struct line *line = table_row(&lines, i);
		const char *file =
			profile_string(profile, profile_source(profile, line->source)->filename);
		double rank = is_chosen ? costs[i].total.measured
					: with_native[i].self.measured ?: costs[i].self.measured;

		if (!rank)
			continue;
		if (!is_chosen && rank > costs[i].self.measured)
			table.note =
				"A script's line is ranked with the native code that it calls.";
		add_cost(&table, tally, &costs[i], rank);
		result_add(&table, TEXT(tally_function_name(tally, line->function)), TEXT(file),
			   NUMBER(line->number),
			   TEXT(result_format(&table, "%s:%u", file, line->number)));
	}
	return table;
}
