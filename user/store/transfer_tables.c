/* The half of a transfer that a pack's windows share; see transfer.h. */
#include "base/text.h"
#include "store/transfer.h"

_Static_assert(sizeof(struct profile_lib) == 28 && sizeof(struct profile_symbol) == 16 &&
		       sizeof(struct profile_func) == 20 && sizeof(struct profile_frame) == 28,
	       "a pack has to hold every member");

/* A copy of the row to write, or zeros to read into. */
#define ROW(transfer, type, row)                                        \
	((transfer)->columns->is_reading ? (struct profile_##type){ 0 } \
					 : *profile_##type((transfer)->profile, row))

/* What is read must be a new row, or later numbers would mean other rows. */
static void keep(struct transfer *transfer, struct table *table, const void *key, uint32_t row)
{
	if (transfer->columns->is_reading && !transfer->columns->failed)
		columns_check(transfer->columns, table_intern(table, key, NULL) == row);
}

/* A row of a table, or none. */
static uint32_t pass_row(struct transfer *transfer, enum column column, uint32_t row,
			 const struct table *table)
{
	return transfer_below(transfer, column, (uint32_t)(row + 1), table->count + 1ULL) - 1;
}

/* The same where rows are first used in their order. `*next` is the first that is not yet. */
static uint32_t pass_next_row(struct transfer *transfer, enum column column, uint32_t row,
			      const struct table *table, uint32_t *next)
{
	uint64_t code = column_number(transfer->columns, column,
				      row == *next ? 0 : (uint32_t)(row + 1) + 1ULL);

	row = code ? code - 2 : (*next)++;
	return columns_check(transfer->columns, row == NO_INDEX || row < table->count) ? row
										       : NO_INDEX;
}

static void pass_categories(struct transfer *transfer)
{
	struct profile *profile = transfer->profile;
	struct columns *columns = transfer->columns;

	transfer_each(i, transfer, COLUMN_MISCELLANY, profile->categories.count) {
		struct profile_category category = columns->is_reading
							   ? (struct profile_category){ 0 }
							   : profile->categories.items[i];
		string_id name = transfer_name(transfer, COLUMN_MISCELLANY, category.name);
		string_id color = transfer_name(transfer, COLUMN_MISCELLANY, category.color);

		columns_check(columns, profile_add_category(profile, profile_string(profile, name),
							    profile_string(profile, color)) == i);
		transfer_each(k, transfer, COLUMN_MISCELLANY, category.subcategories.count) {
			name = transfer_name(transfer, COLUMN_MISCELLANY,
					     columns->is_reading ? 0
								 : category.subcategories.items[k]);
			columns_check(columns,
				      profile_add_subcategory(profile, i,
							      profile_string(profile, name)) == k);
		}
	}
}

static void pass_libs(struct transfer *transfer)
{
	transfer_each(i, transfer, COLUMN_MISCELLANY, transfer->profile->libs.count) {
		struct profile_lib lib = ROW(transfer, lib, i);
		string_id *texts[] = { &lib.path, &lib.debug_path, &lib.arch, &lib.code_id,
				       &lib.breakpad_id };

		lib.name = transfer_name(transfer, COLUMN_MISCELLANY, lib.name);
		for (size_t k = 0; k < ARRAY_SIZE(texts); k++)
			*texts[k] =
				transfer_string(transfer, COLUMN_MISCELLANY, *texts[k], NO_INDEX);
		lib.link_address =
			column_number(transfer->columns, COLUMN_MISCELLANY, lib.link_address);
		keep(transfer, &transfer->profile->libs, &lib, i);
	}
}

static void pass_sources(struct transfer *transfer)
{
	struct columns *columns = transfer->columns;
	struct table *sources = &transfer->profile->sources;

	transfer_each(i, transfer, COLUMN_MISCELLANY, sources->count) {
		struct profile_source source = ROW(transfer, source, i);

		source.filename = transfer_name(transfer, COLUMN_MISCELLANY, source.filename);
		keep(transfer, sources, &source.filename, i);
		if (!column_number(columns, COLUMN_MISCELLANY, !!source.content))
			continue;
		const char *content = column_text(columns, COLUMN_NAME_TEXT, source.content);

		if (columns->is_reading && !columns->failed)
			((struct profile_source *)table_row(sources, i))->content =
				text_repaired(content, strlen(content));
	}
}

static void pass_funcs(struct transfer *transfer)
{
	struct profile *profile = transfer->profile;

	transfer_each(i, transfer, COLUMN_MISCELLANY, profile->funcs.count) {
		struct profile_func func = ROW(transfer, func, i);

		func.name = transfer_name(transfer, COLUMN_FUNC_NAME, func.name);
		func.lib = pass_row(transfer, COLUMN_FUNC_LIB, func.lib, &profile->libs);
		func.source =
			pass_row(transfer, COLUMN_FUNC_SOURCE, func.source, &profile->sources);
		func.line = column_number(transfer->columns, COLUMN_FUNC_LINE, func.line);
		func.flags = column_number(transfer->columns, COLUMN_FUNC_SOURCE, func.flags);
		keep(transfer, &profile->funcs, &func, i);
	}
}

static void pass_symbols(struct transfer *transfer)
{
	struct profile *profile = transfer->profile;
	struct columns *columns = transfer->columns;

	transfer_each(i, transfer, COLUMN_MISCELLANY, profile->symbols.count) {
		struct profile_symbol symbol = ROW(transfer, symbol, i);

		symbol.lib = transfer_below(transfer, COLUMN_SYMBOL_LIB, symbol.lib,
					    profile->libs.count);
		symbol.name = transfer_name(transfer, COLUMN_SYMBOL_NAME, symbol.name);
		symbol.relative_address =
			column_wide(columns, COLUMN_SYMBOL_ADDRESS, symbol.relative_address);
		symbol.size_bytes = column_number(columns, COLUMN_SYMBOL_SIZE, symbol.size_bytes);
		keep(transfer, &profile->symbols, &symbol, i);
	}
}

static void pass_frames(struct transfer *transfer)
{
	struct profile *profile = transfer->profile;
	struct columns *columns = transfer->columns;
	uint32_t next_func = 0, next_symbol = 0;

	transfer_each(i, transfer, COLUMN_MISCELLANY, profile->frames.count) {
		struct profile_frame frame = ROW(transfer, frame, i);

		frame.func = pass_next_row(transfer, COLUMN_FRAME_FUNC, frame.func, &profile->funcs,
					   &next_func);
		frame.symbol = pass_next_row(transfer, COLUMN_FRAME_SYMBOL, frame.symbol,
					     &profile->symbols, &next_symbol);
		if (!columns_check(columns, frame.func != NO_INDEX))
			return;
		uint32_t lib = profile_func(profile, frame.func)->lib;
		uint32_t address =
			frame.symbol == NO_INDEX
				? NO_INDEX
				: profile_symbol(profile, frame.symbol)->relative_address;

		frame.lib = column_near(columns, COLUMN_FRAME_KIND, frame.lib, lib, 1);
		frame.relative_address = column_number(columns, COLUMN_FRAME_ADDRESS,
						       frame.relative_address - address) +
					 address;
		frame.line = column_number(columns, COLUMN_FRAME_LINE, frame.line);
		frame.column = column_number(columns, COLUMN_FRAME_LINE, frame.column);
		frame.category = transfer_below(transfer, COLUMN_FRAME_KIND, frame.category,
						profile->categories.count);
		frame.subcategory = transfer_below(
			transfer, COLUMN_FRAME_KIND, frame.subcategory,
			profile->categories.items[frame.category].subcategories.count);
		frame.inline_depth = column_number(columns, COLUMN_FRAME_KIND, frame.inline_depth);
		columns_check(columns, frame.lib == NO_INDEX || frame.lib < profile->libs.count);
		keep(transfer, &profile->frames, &frame, i);
	}
}

/* A frame has few callees, so a stack names its frame by its place among those of its parent's. */
struct callee {
	uint32_t caller_plus_one, frame; /* the key */
	uint32_t place_plus_one;
};

struct stack_coder {
	struct transfer *transfer;
	struct u32_vec *callees; /* by the caller's frame plus one */
	struct table places;	 /* of struct callee, for writing */
	uint32_t next_frame;
};

static uint32_t caller_plus_one(const struct profile *profile, uint32_t parent)
{
	return parent == NO_INDEX ? 0 : profile_stack(profile, parent)->frame + 1;
}

/* 0 for a new callee. */
static uint32_t find_place_plus_one(struct stack_coder *coder, struct profile_stack stack)
{
	struct callee key = { caller_plus_one(coder->transfer->profile, stack.parent),
			      stack.frame };
	struct callee *callee = table_add(&coder->places, &key, NULL);
	uint32_t place_plus_one = callee->place_plus_one;

	if (!place_plus_one)
		callee->place_plus_one = coder->callees[key.caller_plus_one].count + 1;
	return place_plus_one;
}

static struct profile_stack pass_stack(struct stack_coder *coder, uint32_t row)
{
	struct columns *columns = coder->transfer->columns;
	const struct profile *profile = coder->transfer->profile;
	struct profile_stack stack = ROW(coder->transfer, stack, row);
	uint64_t code =
		column_number(columns, COLUMN_STACK_CALLEE,
			      columns->is_reading ? 0
						  : 2ULL * find_place_plus_one(coder, stack) +
							    (stack.parent != row - 1));

	stack.parent =
		(code & 1 ? column_wide(columns, COLUMN_STACK_PARENT, stack.parent + 1) : row) - 1;
	if (!columns_check(columns, stack.parent == NO_INDEX || stack.parent < row))
		return stack;
	struct u32_vec *callees = &coder->callees[caller_plus_one(profile, stack.parent)];

	if (code / 2) {
		if (columns_check(columns, code / 2 <= callees->count))
			stack.frame = callees->items[code / 2 - 1];
		return stack;
	}
	if (column_number(columns, COLUMN_STACK_FRAME, stack.frame != coder->next_frame))
		stack.frame = column_wide(columns, COLUMN_STACK_FRAME, stack.frame);
	else
		stack.frame = coder->next_frame++;
	columns_check(columns, stack.frame < profile->frames.count);
	vec_push(callees, stack.frame);
	return stack;
}

static void pass_stacks(struct transfer *transfer)
{
	struct profile *profile = transfer->profile;
	struct stack_coder coder = { transfer,
				     xcalloc(profile->frames.count + 1ULL, sizeof(struct u32_vec)),
				     TABLE_INIT(uint64_t, struct callee) };

	transfer_each(i, transfer, COLUMN_MISCELLANY, profile->stacks.count) {
		struct profile_stack stack = pass_stack(&coder, i);

		if (transfer->columns->is_reading && !transfer->columns->failed)
			table_append(&profile->stacks, &stack);
	}
	for (uint32_t i = 0; i <= profile->frames.count; i++)
		vec_free(&coder.callees[i]);
	free(coder.callees);
	table_deinit(&coder.places);
}

void transfer_tables(struct columns *columns, struct profile *profile)
{
	CLEANUP(transfer_deinit) struct transfer transfer;

	transfer_init(&transfer, columns, profile, COLUMN_NAME_TEXT);
	pass_categories(&transfer);
	pass_libs(&transfer);
	pass_sources(&transfer);
	pass_funcs(&transfer);
	pass_symbols(&transfer);
	pass_frames(&transfer);
	pass_stacks(&transfer);
}
