#include "report/result_table.h"

void result_deinit(struct result_table *table)
{
	vec_free(&table->cells);
	string_vec_free(&table->owned_texts);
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

void result_sort(struct result_table *table)
{
	if (table->cells.count)
		qsort_r(table->cells.items, result_row_count(table),
			table->column_count * sizeof(union cell), compare_rows, table);
}

/* Drops most of the rows that would sort after the first `row_limit`, of which there are more. */
static void drop_late_rows(struct result_table *table, size_t row_limit)
{
	size_t count = result_row_count(table),
	       row_bytes = table->column_count * sizeof(union cell);
	size_t kept = 0;
	bool has_bar = false;

	for (size_t row = 0; row < count; row++) {
		if (has_bar && compare_rows(result_row(table, row),
					    result_row(table, row_limit - 1), table) >= 0)
			continue;
		memmove(table->cells.items + kept++ * table->column_count, result_row(table, row),
			row_bytes);
		if (kept < 2 * row_limit)
			continue;
		qsort_r(table->cells.items, kept, row_bytes, compare_rows, table);
		kept = row_limit;
		has_bar = true;
	}
	table->cells.count = kept * table->column_count;
}

void result_limit(struct result_table *table, size_t row_limit)
{
	size_t count = result_row_count(table);
	bool is_too_long = row_limit && count > row_limit;

	if (table->is_unsorted) {
		if (is_too_long)
			drop_late_rows(table, row_limit);
		result_sort(table);
		table->is_unsorted = false;
	}
	if (!is_too_long)
		return;
	table->omitted_rows += count - row_limit;
	table->cells.count = row_limit * table->column_count;
}
