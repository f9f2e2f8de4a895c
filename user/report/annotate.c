#include "report/sections.h"

#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "report/recorded_code.h"

enum {
	CONTEXT_ROWS = 3,
	LONGEST_INSTRUCTION = 15,
	SHORT_LISTING_ROWS = 40, /* is shown whole */
};

/* A listing's row begins with its weight, and shows times only if it has any. */
static const struct result_column source_columns[] = {
	{ "total_samples", NULL, CELL_INTEGER, COLUMN_OF_TIME },
	{ "total_ms", "Total", CELL_MS, COLUMN_MEASURED },
	{ "total_share", "%", CELL_SHARE },
	{ "self_ms", "Self", CELL_MS, COLUMN_MEASURED },
	{ "wait_ms", "Waiting", CELL_MS },
	{ "file", NULL, CELL_TEXT },
	{ "line", NULL, CELL_INTEGER },
	{ "text", NULL, CELL_TEXT },
	{ NULL, "Line", CELL_TEXT },
	{ NULL, "Source", CELL_TEXT },
};

static const struct result_column instruction_columns[] = {
	{ "total_samples", NULL, CELL_INTEGER, COLUMN_OF_TIME },
	{ "total_ms", "Total", CELL_MS, COLUMN_MEASURED },
	{ "total_share", "%", CELL_SHARE },
	{ "line", "Line", CELL_INTEGER },
	{ "library", NULL, CELL_TEXT },
	{ "address", "Address", CELL_TEXT },
	{ "text", "Instruction", CELL_TEXT },
};

/* A line of a source file, or an address in a symbol, that has samples. */
struct spot {
	uint32_t whole, position; /* the key */
	const struct profile_frame *frame;
	struct cost cost;
};

struct spot_vec VEC_OF(struct spot);

static int compare_spots(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	return COMPARE(a->whole, b->whole) ?: COMPARE(a->position, b->position);
}

static struct spot_vec find_spots(const struct tally *tally, const bool *is_chosen, bool by_line)
{
	const struct profile *profile = tally->profile;
	CLEANUP(table_deinit) struct table all = TABLE_INIT(uint64_t, struct spot);
	AUTO_FREE uint32_t *spot_of_stack = xcalloc(profile->stacks.count, sizeof(uint32_t));
	struct spot_vec spots = { 0 };

	for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
		const struct profile_frame *frame = profile_leaf(profile, stack);
		struct spot spot = { frame->symbol, frame->relative_address };

		if (by_line)
			spot = (struct spot){ profile_func(profile, frame->func)->source,
					      frame->line ?: NO_INDEX };
		spot_of_stack[stack] = NO_INDEX;
		if (!is_chosen[tally->function_of_stack[stack]] || spot.whole == NO_INDEX ||
		    spot.position == NO_INDEX)
			continue;
		spot_of_stack[stack] = table_intern(&all, &spot, NULL);
		((struct spot *)table_row(&all, spot_of_stack[stack]))->frame = frame;
	}
	AUTO_FREE struct cost *costs = tally_groups(tally, spot_of_stack, all.count);

	vec_append(&spots, all.rows, all.count);
	for (size_t i = 0; i < spots.count; i++)
		spots.items[i].cost = costs[i];
	vec_sort(&spots, compare_spots);
	return spots;
}

/* The rows of one file or symbol, and those of its spots that have no row yet. */
struct listing {
	const struct inquiry *inquiry;
	struct result_table *table;
	const struct spot *next, *end;
	const struct profile_symbol *symbol;
	/* An instruction's row waits for the next one, which tells where it ends. */
	const char *pending;
	uint64_t pending_address;
};

static union cell blank_if_0(const struct listing *listing, double number)
{
	return NUMBER(!number && !listing->inquiry->style->as_json ? NAN : number);
}

static union cell amount_cell(const struct listing *listing, double weight)
{
	return blank_if_0(listing, weight_to_amount(listing->inquiry->tally->profile, weight));
}

static void begin_row(struct listing *listing, double weight)
{
	union cell amount = amount_cell(listing, weight);

	result_add(listing->table, NUMBER(weight), amount,
		   isnan(amount.number)
			   ? amount
			   : NUMBER(share_of(weight, listing->inquiry->tally->sum.measured)));
}

static char *without_tabs(const char *text)
{
	struct byte_vec wide = { 0 };

	for (; *text; text++)
		vec_append(&wide, *text == '\t' ? "    " : text, *text == '\t' ? 4 : 1);
	vec_push(&wide, '\0');
	return (char *)wide.items;
}

static void add_line(struct listing *listing, const char *file, uint32_t line, const char *text)
{
	struct result_table *table = listing->table;
	bool is_spot = listing->next < listing->end && listing->next->position == line;
	struct cost cost = is_spot ? listing->next++->cost : (struct cost){ 0 };

	begin_row(listing, cost.total.measured);
	vec_push(&table->owned_texts, without_tabs(text ?: "-"));
	const char *shown = *vec_last(&table->owned_texts);

	result_add(table, amount_cell(listing, cost.self.measured),
		   blank_if_0(listing,
			      weight_to_ms(listing->inquiry->tally->profile, cost.total.wait)),
		   TEXT(file), NUMBER(line), TEXT(text ? result_format(table, "%s", text) : NULL),
		   TEXT(result_format(table, "%s:%u", basename(file), line)), TEXT(shown));
}

/* From the function's first line to the one after its last spot. Spots get rows in any case. */
static struct error *list_source(struct listing *listing)
{
	const struct profile *profile = listing->inquiry->tally->profile;
	const struct spot *spot = listing->next;
	const char *file = profile_string(profile, profile_source(profile, spot->whole)->filename);
	uint32_t first = MIN(profile_func(profile, spot->frame->func)->line ?: spot->position,
			     spot->position);
	uint64_t last = (uint64_t)listing->end[-1].position + 1;
	AUTO_FREE char *text = NULL;
	struct error *error = recorded_source_of(
		profile, spot->frame, listing->inquiry->style->symbol_directories, &text);
	char *rest = text;

	for (uint32_t line = 1; rest && *rest && line <= last; line++) {
		char *row = strsep(&rest, "\n");

		if (text_ends_with(row, "\r"))
			row[strlen(row) - 1] = '\0';
		if (line >= first)
			add_line(listing, file, line, row);
	}
	if (!error && listing->next < listing->end)
		error = error_new("%s is shorter than it was when the program was built", file);
	while (listing->next < listing->end)
		add_line(listing, file, listing->next->position, NULL);
	return error;
}

/* A caller's address lies within its call, so an instruction takes all spots before `end`. */
static void flush_instruction(struct listing *listing, uint64_t end)
{
	const struct profile *profile = listing->inquiry->tally->profile;
	double weight = 0, line = NAN;

	for (; listing->next < listing->end && listing->next->position < end; listing->next++) {
		weight += listing->next->cost.total.measured;
		line = listing->next->frame->line ?: __builtin_nan("");
	}
	begin_row(listing, weight);
	result_add(
		listing->table, NUMBER(line),
		TEXT(profile_string(profile, profile_lib(profile, listing->symbol->lib)->name)),
		TEXT(result_format(listing->table, "0x%jx", (uintmax_t)listing->pending_address)),
		TEXT(listing->pending));
}

static void take_instruction(void *context, size_t offset, const char *text)
{
	struct listing *listing = context;
	uint64_t address = listing->symbol->relative_address + offset;

	if (listing->pending)
		flush_instruction(listing, address);
	listing->pending = result_format(listing->table, "%s", text);
	listing->pending_address = address;
}

static struct error *list_instructions(struct listing *listing)
{
	const struct profile *profile = listing->inquiry->tally->profile;
	const struct profile_symbol *symbol = profile_symbol(profile, listing->next->whole);
	uint64_t start = symbol->relative_address;
	uint64_t end = MAX(start + symbol->size_bytes, listing->end[-1].position + UINT64_C(1));
	CLEANUP(object_unrefp) struct object *object = NULL;

	if (symbol->lib == NO_INDEX || listing->next->position < start)
		return error_new("the profile does not tell where the code of %s lies",
				 profile_string(profile, symbol->name));
	listing->symbol = symbol;
	TRY(recorded_lib_open(profile, profile_lib(profile, symbol->lib),
			      listing->inquiry->style->symbol_directories, NEED_CODE, &object));
	TRY(recorded_code_list(object, start, end, take_instruction, listing));
	if (listing->pending)
		flush_instruction(listing,
				  MIN(end, listing->pending_address + LONGEST_INSTRUCTION));
	return listing->next < listing->end ? error_new("the code of %s is too long to list whole",
							profile_string(profile, symbol->name))
					    : NULL;
}

/* Of a long listing, keeps the `limit` heaviest rows and those around them. */
static void keep_hottest(struct result_table *table, size_t limit)
{
	static const struct result_column columns[] = { { .kind = CELL_INTEGER },
							{ .kind = CELL_INTEGER } };
	CLEANUP(result_deinit) struct result_table hottest = RESULT_TABLE_INIT(NULL, NULL, columns);
	size_t count = result_row_count(table), kept = 0, width = table->column_count;
	AUTO_FREE bool *is_kept = xcalloc(count + 2 * (size_t)CONTEXT_ROWS, sizeof(bool));

	for (size_t row = 0; row < count; row++)
		if (result_row(table, row)->number)
			result_add(&hottest, *result_row(table, row), NUMBER(row));
	if (!limit || count <= SHORT_LISTING_ROWS || !hottest.cells.count)
		return;
	result_sort(&hottest, limit);
	for (size_t i = 0; i < result_row_count(&hottest); i++)
		memset(is_kept + (size_t)result_row(&hottest, i)[1].number, true,
		       2 * CONTEXT_ROWS + 1);
	for (size_t row = 0; row < count; row++)
		if (is_kept[row + CONTEXT_ROWS])
			memmove(table->cells.items + kept++ * width, result_row(table, row),
				width * sizeof(union cell));
	table->cells.count = kept * width;
	table->omitted_rows = count - kept;
}

static struct result_table annotate(struct result_table table, const struct inquiry *inquiry,
				    const bool *is_chosen, bool by_line)
{
	CLEANUP(vec_free) struct spot_vec spots = find_spots(inquiry->tally, is_chosen, by_line);
	CLEANUP(error_destroyp) struct error *error = NULL;

	for (size_t first = 0, end = 0; first < spots.count; first = end) {
		while (end < spots.count && spots.items[end].whole == spots.items[first].whole)
			end++;
		struct listing listing = { inquiry, &table, spots.items + first,
					   spots.items + end };

		error_keep_first(&error,
				 by_line ? list_source(&listing) : list_instructions(&listing));
	}
	if (error)
		table.note = result_format(&table, "%s.", error->message);
	else if (!spots.count)
		table.note =
			by_line ? "the profile has no lines for this function; build it with -g."
				: "the profile has no machine code for this function.";
	keep_hottest(&table, inquiry->style->row_limit);
	table.is_arranged = true;
	return table;
}

struct result_table annotated_source(const struct inquiry *inquiry, const bool *is_chosen)
{
	return annotate(RESULT_TABLE_INIT("source", "Source", source_columns), inquiry, is_chosen,
			true);
}

struct result_table annotated_instructions(const struct inquiry *inquiry, const bool *is_chosen)
{
	return annotate(RESULT_TABLE_INIT("instructions", "Instructions", instruction_columns),
			inquiry, is_chosen, false);
}
