#include "report/result_table.h"

void result_deinit(struct result_table *table)
{
	vec_free(&table->cells);
	string_vec_free(&table->owned_texts);
	free(table->owned_columns);
}

void result_vec_free(struct result_vec *tables)
{
	vec_for_each(table, tables)
		result_deinit(table);
	vec_free(tables);
}

struct result_table result_view(const struct result_table *table)
{
	struct result_table view = { table->key, table->title, table->columns,
				     table->column_count };

	vec_append(&view.cells, table->cells.items, table->cells.count);
	return view;
}

const char *result_format(struct result_table *table, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vec_push(&table->owned_texts, xvasprintf(format, arguments));
	va_end(arguments);
	return *vec_last(&table->owned_texts);
}

enum cell_kind amount_kind(enum measure_unit unit)
{
	return unit == UNIT_TIME ? CELL_MS : unit == UNIT_BYTES ? CELL_BYTES : CELL_INTEGER;
}

static const char *with_word(struct result_table *table, const char *text, const char *old_word,
			     const char *new_word)
{
	const char *at = text ? strcasestr(text, old_word) : NULL;

	return at ? result_format(table, "%.*s%s%s", (int)(at - text), text, new_word,
				  at + strlen(old_word))
		  : text;
}

static void follow_in_column(struct result_table *table, struct result_column *column,
			     struct measure_words measure)
{
	column->heading = with_word(table, column->heading, "CPU", measure.title);
	if (column->kind != CELL_MS && column->kind != CELL_CHANGE_MS)
		return;
	if (column->key)
		column->key =
			result_format(table, "%.*s%s", (int)(strlen(column->key) - strlen("ms")),
				      column->key, unit_key(measure.unit));
	if (column->kind == CELL_MS)
		column->kind = amount_kind(measure.unit);
	else
		column->kind = measure.unit == UNIT_BYTES ? CELL_CHANGE_BYTES : CELL_CHANGE_INTEGER;
}

void result_follow_measure(struct result_table *table, struct measure_words measure)
{
	const bool is_time = measure.unit == UNIT_TIME;
	bool is_measured = false;

	table->owned_columns = xcalloc(table->column_count, sizeof(*table->columns));
	for (size_t i = 0; i < table->column_count; i++) {
		struct result_column *column = &table->owned_columns[i];

		*column = table->columns[i];
		is_measured |= column->role == COLUMN_MEASURED;
		if (column->role == (is_time ? COLUMN_OF_OTHERS : COLUMN_OF_TIME))
			column->key = column->heading = NULL;
		else if (column->role != COLUMN_FIXED && !is_time)
			follow_in_column(table, column, measure);
	}
	table->columns = table->owned_columns;
	if (is_measured && !is_time)
		table->title = with_word(table, table->title, "time", measure.amount);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct result_table *table = context;
	const union cell *a = left, *b = right;
	int order = 0;

	for (size_t i = 0; i < table->column_count && !order; i++)
		order = table->columns[i].kind == CELL_TEXT
				? strcmp(a[i].text ?: "", b[i].text ?: "")
				: COMPARE(b[i].number, a[i].number);
	return order;
}

void result_sort(struct result_table *table, size_t row_limit)
{
	size_t count = result_row_count(table), kept = 0;
	size_t row_bytes = table->column_count * sizeof(union cell);
	bool has_bar = false; /* the last row that stays, of those sorted so far */

	if (table->is_arranged)
		return;
	row_limit = row_limit && row_limit < count ? row_limit : count;
	for (size_t row = 0; row < count; row++) {
		if (!has_bar || compare_rows(result_row(table, row),
					     result_row(table, row_limit - 1), table) < 0)
			memmove(table->cells.items + kept++ * table->column_count,
				result_row(table, row), row_bytes);
		if (kept < 2 * row_limit && row + 1 < count)
			continue;
		qsort_r(table->cells.items, kept, row_bytes, compare_rows, table);
		kept = row_limit;
		has_bar = true;
	}
	table->omitted_rows += count - kept;
	table->cells.count = kept * table->column_count;
}
