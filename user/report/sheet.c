#include "report/sheet.h"

void sheet_deinit(struct sheet *sheet)
{
	vec_free(&sheet->cells);
	string_vec_free(&sheet->owned_texts);
}

void sheet_vec_free(struct sheet_vec *sheets)
{
	vec_for_each(sheet, sheets)
		sheet_deinit(sheet);
	vec_free(sheets);
}

struct sheet sheet_view(const struct sheet *sheet)
{
	struct sheet view = { sheet->key, sheet->title, sheet->columns, sheet->column_count };

	vec_append(&view.cells, sheet->cells.items, sheet->cells.count);
	return view;
}

const char *sheet_format(struct sheet *sheet, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vec_push(&sheet->owned_texts, xvasprintf(format, arguments));
	va_end(arguments);
	return *vec_last(&sheet->owned_texts);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct sheet *sheet = context;
	const union cell *a = left, *b = right;
	int order = 0;

	for (size_t i = 0; i < sheet->column_count && !order; i++)
		order = sheet->columns[i].kind == CELL_TEXT
				? strcmp(a[i].text ?: "", b[i].text ?: "")
				: COMPARE(b[i].number, a[i].number);
	return order;
}

void sheet_sort(struct sheet *sheet)
{
	if (sheet->cells.count)
		qsort_r(sheet->cells.items, sheet_row_count(sheet),
			sheet->column_count * sizeof(union cell), compare_rows, sheet);
}

/* Drops most of the rows that would sort after the first `row_limit`, of which there are more. */
static void drop_late_rows(struct sheet *sheet, size_t row_limit)
{
	size_t count = sheet_row_count(sheet), row_bytes = sheet->column_count * sizeof(union cell);
	size_t kept = 0;
	bool has_bar = false;

	for (size_t row = 0; row < count; row++) {
		if (has_bar && compare_rows(sheet_row(sheet, row), sheet_row(sheet, row_limit - 1),
					    sheet) >= 0)
			continue;
		memmove(sheet->cells.items + kept++ * sheet->column_count, sheet_row(sheet, row),
			row_bytes);
		if (kept < 2 * row_limit)
			continue;
		qsort_r(sheet->cells.items, kept, row_bytes, compare_rows, sheet);
		kept = row_limit;
		has_bar = true;
	}
	sheet->cells.count = kept * sheet->column_count;
}

void sheet_limit(struct sheet *sheet, size_t row_limit)
{
	size_t count = sheet_row_count(sheet);
	bool is_too_long = row_limit && count > row_limit;

	if (sheet->is_unsorted) {
		if (is_too_long)
			drop_late_rows(sheet, row_limit);
		sheet_sort(sheet);
		sheet->is_unsorted = false;
	}
	if (!is_too_long)
		return;
	sheet->omitted_rows += count - row_limit;
	sheet->cells.count = row_limit * sheet->column_count;
}
